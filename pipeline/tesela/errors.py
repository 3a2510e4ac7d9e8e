"""Every error that a user can cause. Each message gives the cause, the value and the remedy."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from tesela.redaction import redact_chain


class TeselaError(Exception):
    """A mistake in what Tesela was given, as opposed to a bug in Tesela."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        redact_chain(self)
        redact_chain(sys.exception())  # which becomes this one's context


class SettingsError(TeselaError, ValueError):
    """A flag, keyword or config entry is unknown or out of range."""


class ImageError(TeselaError, ValueError):
    """An image or map cannot be read, or does not suit the model."""


class LabelError(TeselaError, ValueError):
    """Labels cannot be read, or give no usable samples."""


class ModelError(TeselaError, ValueError):
    """A model file is damaged, or a model cannot be represented."""


class DeviceError(TeselaError, RuntimeError):
    """A GPU was asked for and cannot do the work."""


class ClusterError(TeselaError, RuntimeError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class ScenesError(TeselaError):
    """Some of many scenes could not be mapped. The others were."""

    faults: dict[str, str]  # by image
    maps: dict[str, Any]  # the summary of each other image's map


class OutputError(TeselaError, OSError):
    """An output cannot be written without harming something."""


def some(values: Iterable[object], most: int = 8) -> str:
    """The first few values, for a message."""
    items = [str(value) for value in values]
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the closest choice, or lists them all if none is close."""
    by_key = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_key, n=1)
    if close:
        return f"Did you mean '{by_key[close[0]]}'?"
    return f"Choose from: {some(by_key.values(), 40)}." if by_key else "There is none to choose."
