"""The kinds of value that settings take, each in the ways that people write it."""

import os
import re
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from tesela.errors import SettingsError
from tesela.parameters import lower_case


class Trait(Enum):
    PATH = "in a config, it is relative to the config"
    REPEATED = "its flag is given once for each item"


def _path(value: Any) -> Any:
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | os.PathLike) else value


def comma_separated(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else _listed(value)


def _odd(side: int) -> int:
    if side % 2 == 0:
        raise ValueError("A window is centred on its pixel, so its side must be odd")
    return side


def as_mapping(value: Any) -> Any:
    """A mapping, from one or from a list of KEY=VALUE."""
    if not isinstance(value, list | tuple):
        return value
    for item in value:
        if "=" not in str(item):
            raise SettingsError(f"'{item}' is not of the form KEY=VALUE.")
    pairs = (item.split("=", 1) for item in value)
    return {key.strip(): text.strip() for key, text in pairs}


def _crosswalk(value: Any) -> Any:
    """`41: Forest` translates one class, and `Forest: [41, 42]` or `41,42=Forest` several."""
    if not isinstance(pairs := as_mapping(value), dict):
        return pairs
    crosswalk: dict[str, str] = {}
    for key, item in pairs.items():
        olds, new = (item, key) if isinstance(item, list | tuple) else ([key], item)
        if re.fullmatch(r"[\d\s-]+(,[\d\s-]+)+", str(olds[0] if olds else "")):
            olds = str(olds[0]).split(",")
        for old in (str(each).strip() for each in olds):
            if isinstance(new, bool | dict | None) or not str(new).strip():
                raise SettingsError(f"A crosswalk must lead from {old} to a code or a quoted name.")
            if crosswalk.setdefault(old, str(new).strip()) != str(new).strip():
                raise SettingsError(
                    f"A crosswalk leads from {old} to both {crosswalk[old]} and {new}."
                )
    return crosswalk


_PATH, _LISTED = BeforeValidator(_path), BeforeValidator(_listed)
Lower = BeforeValidator(lower_case)
Pairs = BeforeValidator(as_mapping)
Commas = BeforeValidator(comma_separated)
Odd = AfterValidator(_odd)

File = Annotated[Path | None, _PATH, Trait.PATH]
Source = Annotated[str | None, _PATH, Trait.PATH]  # text, since GDAL also opens what is no file
Sources = Annotated[list[Annotated[str, _PATH]], _LISTED, Trait.PATH, Trait.REPEATED]
Words = Annotated[list[str], Commas]
Numbers = Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], Commas]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Crosswalk = Annotated[dict[str, str], BeforeValidator(_crosswalk)]
