"""Which inputs show the same ground, and which of their bands correspond."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tesela.errors import ImageError, some
from tesela.legend import name_key
from tesela.scene.bands import Band
from tesela.scene.files import file_tags
from tesela.scene.grid import Grid
from tesela.scene.grouping import clustered
from tesela.scene.parts import Part, finest, native

log = logging.getLogger(__name__)


def by_place(files: Sequence[Part]) -> list[list[Part]]:
    """The files that have each extent, whatever the size of their pixels."""
    return clustered(files, lambda one, other: _same_extent(one.grid, other.grid))


def _same_extent(one: Grid, other: Grid) -> bool:
    """Crops of 10 m and 60 m bands to one area end up to a coarse pixel apart."""
    sizes = one.pixel_size, other.pixel_size
    slack = max(sizes) * (1 if max(sizes) > 1.2 * min(sizes) else 1e-3)
    gaps = (abs(a - b) for a, b in zip(one.bounds, other.bounds, strict=True))
    return one.matches(other) or (one.crs == other.crs and max(gaps) <= slack)


def stacked(files: Sequence[Part]) -> Part:
    """On the grid of the first file; or of the finest, where each band has its own."""
    if len(files) == 1:
        return files[0]
    singles = [file.bands[0] for file in files if len(file.bands) == 1]
    return replace(
        files[0],
        label=some(files, 2),
        grid=finest(singles) if len(files[0].bands) == 1 else files[0].grid,
        bands=tuple(band for file in files for band in file.bands),
        paths=tuple(path for file in files for path in file.paths),
    )


def retagged(files: Sequence[Part]) -> list[Part]:
    """Tags that set these files apart from each other only, as in an image of its own."""
    return [
        replace(file, bands=tuple(_tagged(band, tag) for band in file.bands))
        for file, tag in zip(files, file_tags([file.label for file in files]), strict=True)
    ]


def _tagged(band: Band, tag: str) -> Band:
    _, colon, layer = (band.file_tag or "").partition(":")
    return band if band.file_tag is None else replace(band, file_tag=tag + colon + layer)


def are_alike(one: Part, other: Part) -> bool:
    """Whether they could be two pieces of one image."""
    if len(one.bands) != len(other.bands):
        return False
    mine, theirs = ([_identity(band) for band in part.bands] for part in (one, other))
    if all(mine) and all(theirs):
        return sorted(mine) == sorted(theirs)
    a, b = one.bands[0], other.bands[0]
    ratio = native(a).pixel_size / native(b).pixel_size
    same_kind = (a.dtype, a.is_imagery) == (b.dtype, b.is_imagery)
    return len(one.bands) > 1 or (same_kind and 0.8 < ratio < 1.25)


def corresponding(parts: Sequence[Part]) -> list[Part]:
    """Each part with its bands in the order of the first, and under its names."""
    first = parts[0]
    if first.is_product:
        return _in_common(parts)
    matched = []
    for part in parts:
        if len(part.bands) != len(first.bands) or (
            _is_named(first, part) and not are_alike(first, part)
        ):
            raise ImageError(
                f"{part} has other bands than {first}: {some(part.bands, 4)}, against "
                f"{some(first.bands, 4)}. The pieces of a mosaic, and dates, need the same."
            )
        bands = part.bands
        for key in (lambda band: band.file_tag, _identity):  # the last that fits counts
            found = {key(band): band for band in part.bands}
            if len(found) == len(bands) and found.keys() == set(map(key, first.bands)):
                bands = tuple(found[key(band)] for band in first.bands)
        pairs = zip(bands, first.bands, strict=True)
        bands = tuple(
            replace(b, name=lead.name, role=lead.role, date=lead.date) for b, lead in pairs
        )
        matched.append(replace(part, bands=bands))
    return matched


def _in_common(products: Sequence[Part]) -> list[Part]:
    named = [{band.name: band for band in part.bands} for part in products]
    names = [name for name in named[0] if all(name in each for each in named)]
    if not names:
        raise ImageError(f"{some(products, 4)} have no band in common. Leave some out.")
    if lost := dict.fromkeys(name for each in named for name in each if name not in names):
        log.warning(
            f"Only some of the products have {some(lost)}, so none is used. "
            "Check that they are of one sensor and processing level."
        )
    return [
        replace(part, bands=tuple(bands[name] for name in names))
        for part, bands in zip(products, named, strict=True)
    ]


def _is_named(*parts: Part) -> bool:
    """A lone band's name may tell its date, or its file, rather than what it measures."""
    return all(_identity(band) for part in parts for band in part.bands) and len(parts[0].bands) > 1


def _identity(band: Band) -> str:
    return str(band.date) if band.date else band.role or name_key(band.name or "")
