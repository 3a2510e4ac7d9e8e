"""Look up how a result is tabled or drawn."""

from collections.abc import Callable, Mapping
from typing import Any

from tesela.errors import SettingsError, nearest

Kinds = Mapping[type, Mapping[str, Callable[..., Any]]]  # each type's first is its main one


def chosen(kinds: Kinds, result: object, kind: str | None) -> Callable[..., Any]:
    name = type(result).__name__
    own = next((own for cls, own in kinds.items() if isinstance(result, cls)), None)
    if own is None:
        raise SettingsError(f"Tesela draws scenes, models, maps and assessments, not this {name}.")
    if kind is not None and kind not in own:
        raise SettingsError(f"This {name} has no '{kind}'. {nearest(str(kind), own)}")
    return own[kind or next(iter(own))]
