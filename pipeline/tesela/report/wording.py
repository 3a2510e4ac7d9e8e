"""Figures, names and paths as the report writes them."""

import math
import re
from collections.abc import Iterable

from tesela.assessment.results import Figure, Interval
from tesela.errors import some
from tesela.legend import whole_number
from tesela.model.history import Entry

GREY = "#808080"
_LONGEST_NAME = 48


def figure(value: Figure, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:z,.{digits}f}"


def span(interval: Interval) -> str:
    return "\N{EN DASH}".join(map(figure, interval)) if interval else "unknown"


def percent(share: Figure) -> str:
    """A share that is neither none nor all is not rounded to either."""
    if share is None:
        return "n/a"
    text = f"{100 * share:z.1f}"
    if 1e-12 < share < 1 - 1e-12:
        text = {"0.0": "<0.1", "100.0": ">99.9"}.get(text, text)
    return f"{text}\N{NO-BREAK SPACE}%"


def amount(value: Figure) -> str:
    """A count or an area: whole numbers if large, or else three significant digits."""
    if value is None:
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def measure(value: Figure, within: float = 0) -> str:
    """A quantity in any units: four significant digits, of itself or of what it varies `within`."""
    if value is None:
        return "n/a"
    further = int(math.log10(max(abs(value) / within, 1))) if within else 0
    return (
        f"{value:,.0f}" if 1000 <= (within or abs(value)) < 1e12 else f"{value:z,.{4 + further}g}"
    )


def short(name: str, longest: int = _LONGEST_NAME) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    tail = longest // 3
    return name if len(name) <= longest else f"{name[: longest - tail - 1]}…{name[-tail:]}"


def called(name: str) -> str:
    """A class in a sentence, where a bare code would read as a number."""
    return short(name) if whole_number(name) is None else f"class {short(name)}"


def names(classes: Iterable[str]) -> str:
    return some(map(short, classes))


def colour(text: str | None) -> str:
    return text if text and re.fullmatch(r"#[0-9a-fA-F]{6}", text) else GREY


def described(entry: Entry) -> str:
    """What sets one candidate of a search apart from the others."""
    changes = entry.changes
    features, windows, values = (changes.get(key) for key in ("features", "windows", "set"))
    words = [str(word) for word in features] if isinstance(features, list) else []
    words += ["ratios"] * ("expression" in changes)
    if isinstance(windows, list) and "context" in words:
        words[words.index("context")] = f"context to {windows[-1]}"
    words += [f"smoothing {side}"] if (side := changes.get("smooth_probabilities")) else []
    pairs = values.items() if isinstance(values, dict) else ()
    shown = [f"{key}={value}" for key, value in pairs if not words or key == "max_depth"]
    return ", ".join(words + shown) or "the defaults"
