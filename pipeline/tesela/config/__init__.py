"""Read settings from a YAML file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tesela.config.yaml_file import read_yaml
from tesela.errors import SettingsError
from tesela.parameters import tidy_key
from tesela.paths import is_plain_path
from tesela.redaction import HIDDEN
from tesela.settings import Settings
from tesela.settings.kinds import Trait, as_mapping


def load_settings(path: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Settings:
    """The file's settings, overridden. Pairs such as `set` add to the file's own."""
    path = Path(path).expanduser()
    values = _read(path)
    if overrides.get("algorithm", values.get("algorithm")) != values.get("algorithm"):
        for key in ("set", "search", "space"):  # those are for another algorithm's parameters
            values.pop(key, None)
    if "labels" in overrides:
        values.pop("scenes", None)
    for key in values:
        if key in overrides and isinstance(values.get(key), dict):
            overrides = {**overrides, key: values[key] | as_mapping(overrides[key])}
    settings = Settings.of(**values | dict(overrides))
    for output in (settings.model, *settings.outputs("classify")):
        if output and os.path.exists(output) and output.samefile(path):
            raise SettingsError(f"The output {output} is the config itself. Rename it.")
    return settings


def _read(path: Path) -> dict[str, Any]:
    """The file's keys and values, with its paths taken as relative to the file."""
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise SettingsError(f"{path} must hold lines of the form 'key: value'.")
    return _tidy(content, path)


def _tidy(content: dict[Any, Any], path: Path) -> dict[str, Any]:
    values = {tidy_key(key): value for key, value in content.items() if value is not None}
    if isinstance(scenes := values.get("scenes"), list):
        values["scenes"] = [
            _tidy(s, path) if isinstance(s, dict) and "scenes" not in s else s for s in scenes
        ]
    return values | {
        key: _beside(path, values[key]) for key in Settings.keys_with(Trait.PATH) if key in values
    }


def _beside(config: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(config, item) if isinstance(item, str) else item for item in value]
    if isinstance(value, str) and HIDDEN in value:
        raise SettingsError(
            f"In {config}, {value} lacks its signature or password. Put that in place of {HIDDEN}."
        )
    if not isinstance(value, str) or not is_plain_path(value):
        return value
    folder = os.sep if value.endswith(("/", os.sep)) else ""
    return os.path.normpath(config.parent.resolve() / os.path.expanduser(value)) + folder
