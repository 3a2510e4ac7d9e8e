"""Pydantic's faults in plain words."""

import os

from pydantic import ValidationError


def explain(error: ValidationError) -> str:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").rstrip(".")
    if first["type"] == "string_pattern_mismatch":
        reason = "A colour is written as '#1f5fbf', and in YAML it needs its quotes"
    reason += "" if reason.endswith("?") else "."
    given = first["input"]
    is_plain = isinstance(given, str | int | float | list | dict | os.PathLike | None)
    if not is_plain and first["type"] in ("path_type", "string_type") and hasattr(given, "shape"):
        reason = "Save it as a file, and give that. For a map, tesela.classify writes one."
    shown = f"{given!r:.200}" if is_plain else f"a {type(given).__name__}"
    return f"'{first['loc'][0]}' cannot be {shown}. {reason}" if first["loc"] else reason
