"""Read settings from a YAML file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from tesela import limits
from tesela.errors import SettingsError
from tesela.parameters import tidy_key
from tesela.settings import Settings
from tesela.settings.kinds import Trait, as_mapping

_NOT_A_PLAIN_PATH = re.compile(r"[\w+]{2,}:")  # a URL, or a GDAL name such as NETCDF:"a.nc":red


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would quietly keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := tidy_key(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{name}' is given twice", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def load_settings(path: str | os.PathLike[str], overrides: Mapping[str, Any]) -> Settings:
    """The file's settings, overridden. Pairs such as `set` add to the file's own."""
    path = Path(path).expanduser()
    values = _read(path)
    if overrides.get("algorithm", values.get("algorithm")) != values.get("algorithm"):
        values.pop("set", None)  # those are another algorithm's parameters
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
    try:
        if path.stat().st_size > limits.CONFIG_BYTES:
            raise SettingsError(
                f"{path} is over {limits.CONFIG_BYTES:,} bytes, so it is no config."
            )
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except OSError as error:
        raise SettingsError(f"Cannot read the config {path}: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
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
    if not isinstance(value, str) or _NOT_A_PLAIN_PATH.match(value):
        return value
    folder = os.sep if value.endswith("/") else ""
    return os.path.normpath(config.parent.resolve() / os.path.expanduser(value)) + folder
