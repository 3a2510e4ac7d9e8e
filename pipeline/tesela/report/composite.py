"""Which bands show an image best."""

import re
from collections.abc import Sequence
from datetime import datetime

from tesela.scene.bands import Band

_COMPOSITES = (
    (("red", "green", "blue"), "True colour"),
    (("nir", "red", "green"), "False colour"),
    (("swir1", "nir", "red"), "False colour"),
    (("b4", "b3", "b2"), "True colour if the sensor is Sentinel-2 or Landsat 8 or 9"),
)


def composite_of(bands: Sequence[Band], date: datetime | None) -> tuple[list[int], str]:
    """The bands to show as red, green and blue, or one to show in grey, and a caption."""
    candidates = [i for i, band in enumerate(bands) if band.date == date]
    known = {word: i for i in reversed(candidates) for word in _words(bands[i])}
    known |= {role: i for i in reversed(candidates) if (role := bands[i].role)}
    chosen, kind = next(
        (([known[w] for w in words], kind) for words, kind in _COMPOSITES if {*words} <= {*known}),
        _by_position(candidates),
    )
    names = ", ".join(_label(bands[i], i) for i in chosen)
    return chosen, f"{kind} ({names})" + (f", on {date:%Y-%m-%d}" if date else "")


def _words(band: Band) -> list[str]:
    """'B04' and 'SR_B4' both hold 'b4'."""
    text = re.sub(r"(?<=b)0", "", (band.name or band.file_tag or "").casefold())
    return [] if "edge" in text else re.findall(r"[^\W_]+", text)


def _by_position(bands: list[int]) -> tuple[list[int], str]:
    if len(bands) < 3:
        return bands[:1], "One band in grey"
    kind = "Three bands as red, green and blue"
    if len(bands) == 3:
        return bands, kind
    if len(bands) <= 13:  # multispectral bands mostly start at blue
        return bands[2::-1], kind
    return [bands[len(bands) * quarter // 4] for quarter in (3, 2, 1)], kind


def _label(band: Band, index: int) -> str:
    return band.name or (band.file_tag or "").lstrip(":") or f"band {index + 1}"
