"""Make a command's flags from the settings model, so that each default and help is written once."""

import io
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, redirect_stdout
from inspect import Parameter, Signature
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from tesela.cli.topics import ByTopic
from tesela.parameters import Strict
from tesela.settings import Settings
from tesela.settings.kinds import Trait

USUAL_CONFIG = "tesela.yaml"
_ALIASES = {
    "reference_field": ["--field"],
    "reference_layer": ["--layer"],
    "colours": ["--colors"],
    "map_nodata": ["--nodata"],
}
_CONFIG_HELP = "A YAML file of settings. Flags override it."
_SWITCHES = {
    "json": "Print the result as JSON, and nothing else on standard output.",
    "quiet": "Print no progress and no summary. Warnings and errors stay.",
}


def keys_of(group: type[Strict], but: str = "") -> tuple[str, ...]:
    """The keys of one group of settings, less those that `but` lists."""
    return tuple(key for key in group.model_fields if key not in but.split())


def add_command(
    app: typer.Typer,
    action: Callable[[Settings], object],
    arguments: Sequence[str],
    flags: Sequence[str],
    output: str | None = None,
    switches: Sequence[str] = tuple(_SWITCHES),
) -> None:
    """`arguments`, `flags` and `output` (-o) name the settings that `action` is called with."""
    parameters = [_parameter(key, is_argument=True) for key in arguments]
    parameters += [_parameter(output, "-o", "--output")] if output else []
    parameters += [_parameter(key) for key in flags]
    parameters += [_parameter("config")] if "config" not in arguments else []
    parameters += map(_switch, switches)

    def call(json: bool = False, quiet: bool = False, **given: Any) -> None:
        if quiet:
            logging.getLogger("tesela").setLevel(logging.WARNING)
        given = {key: value for key, value in given.items() if value not in (None, [], ())}
        with redirect_stdout(io.StringIO()) if json or quiet else nullcontext():
            result = action(_settings(given))
        if json:
            from tesela.cli.json_output import as_json

            print(as_json(result))

    call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    needs_words = "config" not in arguments
    app.command(action.__name__, cls=ByTopic, help=action.__doc__, no_args_is_help=needs_words)(
        call
    )


def _switch(name: str) -> Parameter:
    info = typer.Option(False, f"--{name}", help=_SWITCHES[name])
    return Parameter(name, Parameter.KEYWORD_ONLY, default=info, annotation=bool)


def _parameter(key: str, *names: str, is_argument: bool = False) -> Parameter:
    """A flag that passes its text on, for the settings model to validate."""
    field = Settings.model_fields.get(key)
    about = field.description if field else _CONFIG_HELP
    flag = "--" + key.replace("_", "-")
    kind: Any = (
        list[str]
        if field and (Trait.REPEATED in field.metadata or get_origin(field.annotation) is dict)
        else str
    )
    if is_argument:
        info = typer.Argument(None if field else USUAL_CONFIG, help=about, show_default=not field)
    elif field and field.annotation is bool:
        kind = bool
        info = typer.Option(None, f"{flag}/--no-{flag[2:]}", help=about, show_default=False)
    else:
        default = field.default if field else None
        if default or default == 0:
            shown = ",".join(map(str, default)) if isinstance(default, list) else default
            about = f"{about}  [default: {shown}]"
        kinds = list(_kinds(field.annotation)) if field else []
        choices = [each for each in kinds if isinstance(each, str)]
        spellings = names or (*_ALIASES.get(key, ()), flag)
        info = typer.Option(
            None,
            *spellings,
            help=about,
            show_default=False,
            metavar=_placeholder(key, kinds),
            autocompletion=(lambda: choices) if choices else None,
        )
    return Parameter(key, Parameter.KEYWORD_ONLY, default=info, annotation=kind | None)


def _kinds(annotation: Any) -> Iterator[Any]:
    """The types and the fixed words that a setting may be."""
    if get_origin(annotation) in (Annotated, Literal, Union, UnionType):
        for part in get_args(annotation):
            yield from _kinds(part)
    else:
        yield annotation


def _placeholder(key: str, kinds: list[Any]) -> str:
    if int in kinds or float in kinds:
        return "NUMBER"
    return "LAYERS" if key.endswith("_of") else key.split("_")[-1].upper()


def _settings(given: dict[str, Any]) -> Settings:
    if "suggest" in given and "map" in given:  # `sample` then takes an image in place of a map
        given["image"] = [given.pop("map"), *given.get("image", ())]
    if "suggest" in given and "map_nodata" in given:
        given["nodata"] = given.pop("map_nodata")
    if "config" not in given:
        return Settings.of(**given)
    from tesela.config import load_settings

    return load_settings(given.pop("config"), given)
