"""A scene: bands on one grid, and the rule for which of its pixels are data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from statistics import mode
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from tesela.scene.bands import Band, Validity
from tesela.scene.grid import Grid
from tesela.scene.grouping import grouped
from tesela.scene.strips import whole_files
from tesela.shown import Shown

if TYPE_CHECKING:
    import xarray as xr

_BANDS_TO_DETECT_FILL = 3  # with fewer, real pixels are too often 0 in all of them


@dataclass(frozen=True)
class Pixels:
    """A window of a scene."""

    raw: list[np.ndarray]  # each band's stored values
    band_valid: list[Validity]  # each band's own valid, clear pixels; None for all
    fill: np.ndarray | None  # pixels taken for undeclared fill
    valid: np.ndarray  # in every undated band, on some date of each series, and not fill


@dataclass(frozen=True)
class Scene(Shown):
    grid: Grid
    bands: tuple[Band, ...]
    paths: tuple[str, ...] = ()

    @property
    def block(self) -> tuple[int, int]:
        """The rows and columns that a tile should be a multiple of."""
        rows, columns = zip(*(band.source.block for band in self.bands), strict=True)
        return max(rows), max(columns)

    @property
    def scaling(self) -> list[tuple[float, float]]:
        return [(band.scale, band.offset) for band in self.bands]

    @property
    def pixel_bytes(self) -> int:
        """The memory that reading takes for each pixel."""
        return sum(band.dtype.itemsize + 1 for band in self.bands) + 4

    @property
    def held_bytes(self) -> int:
        """The memory of the files that are kept whole."""
        return sum(file.size for file in whole_files(band.source for band in self.bands))

    def to_xarray(self) -> "xr.Dataset":
        """A lazy float32 variable for each band or series: scaled, and NaN where not valid."""
        from tesela.notebook.dataset import as_dataset

        return as_dataset(self)

    def __repr__(self) -> str:
        return f"<Scene of {len(self.bands):,} bands: {self.grid}>"

    def occupied(self, windows: Sequence[Window]) -> list[Window]:
        """The windows, less those that the sources know to hold no valid pixel.

        A source may have a method `unwritten`, which marks the windows where it stores nothing.
        All those read alike, so one pixel tells whether that is nodata. Elevation and vectors
        cannot make a pixel valid, and need not be asked.
        """
        image = self.only(
            place
            for place, band in enumerate(self.bands)
            if band.may_have_fill or band.date or (band.is_imagery and band.native)
        )
        empty = np.ones(len(windows), bool)
        for source in {id(band.source): band.source for band in image.bands}.values():
            empty &= source.unwritten(windows) if hasattr(source, "unwritten") else False
        first = next(compress(windows, empty), None)
        if first is None or not image.bands or image.corner(first).valid.any():
            return list(windows)
        return list(compress(windows, ~empty))

    def corner(self, window: Window) -> Pixels:
        """The window's first pixel alone."""
        return self.read(Window(window.col_off, window.row_off, 1, 1))

    def only(self, layers: Iterable[int]) -> "Scene":
        return replace(self, bands=tuple(self.bands[layer] for layer in layers))

    def read(self, window: Window) -> Pixels:
        raw, band_valid, fill = self.read_bands(window)
        needed = [None if fill is None else ~fill]
        for name, places in grouped(self.bands, lambda band: band.date and band.name).items():
            masks = [band_valid[place] for place in places]
            needed += masks if name is None else [_any_of(masks)]
        valid = all_of(needed)
        return Pixels(
            raw, band_valid, fill, np.ones(raw[0].shape, bool) if valid is None else valid
        )

    def read_bands(self, window: Window) -> tuple[list[np.ndarray], list[Validity], Validity]:
        """Each band's values and validity, and the undeclared fill of the undated ones."""
        stored: dict[int, tuple[np.ndarray, Validity]] = {}
        fill = None
        for places in grouped(self.bands, lambda band: id(band.source)).values():
            found = _from_one_source([self.bands[place] for place in places], window)
            stored |= dict(zip(places, found, strict=True))
        raw, valid = map(list, zip(*(stored[place] for place in sorted(stored)), strict=True))
        for date, places in grouped(self.bands, lambda band: band.date).items():
            filled = _fill([raw[place] for place in places if self.bands[place].may_have_fill])
            if date is None:
                fill = filled
            elif filled is not None:
                for place in places:
                    valid[place] = all_of([valid[place], ~filled])
        return raw, valid, fill

    def read_layers(self, window: Window) -> tuple[list[np.ndarray], list[Validity]]:
        """As a view gives them: fill counts against each band that may have it."""
        raw, valid, fill = self.read_bands(window)
        if fill is None or not fill.any():
            return raw, valid
        return raw, [
            all_of([mask, ~fill]) if band.may_have_fill and not band.date else mask
            for band, mask in zip(self.bands, valid, strict=True)
        ]


def all_of(masks: Iterable[Validity]) -> Validity:
    """Bands often share a mask, and most windows lie clear of nodata: neither costs a new array."""
    present = list({id(mask): mask for mask in masks if mask is not None}.values())
    if len(present) > 1:
        present = [mask for mask in present if not mask.all()] or present[:1]
    return reduce(np.logical_and, present) if present else None


def _any_of(masks: list[Validity]) -> Validity:
    present = [mask for mask in masks if mask is not None]
    return reduce(np.logical_or, present) if len(present) == len(masks) else None


def _from_one_source(bands: list[Band], window: Window) -> list[tuple[np.ndarray, Validity]]:
    layers, masks = bands[0].source.read([band.layer for band in bands], window)
    if isinstance(masks, list):
        return list(zip(layers, masks, strict=True))
    raw = [np.abs(layer) if layer.dtype.kind == "c" else layer for layer in layers]
    return [
        (layer, all_of([band.usable(layer), masks])) for band, layer in zip(bands, raw, strict=True)
    ]


def _fill(raw: list[np.ndarray]) -> np.ndarray | None:
    """Pixels that are 0, or the maximum, in all the bands of the commonest type.

    A layer of another type, such as elevation, is not part of the image that was filled.
    """
    kind = mode(layer.dtype for layer in raw) if raw else np.dtype(bool)
    layers = [layer for layer in raw if layer.dtype == kind]
    if len(layers) < _BANDS_TO_DETECT_FILL:
        layers = raw
    if len(layers) < _BANDS_TO_DETECT_FILL:
        return None
    fill: np.ndarray = reduce(np.logical_and, (layer == 0 for layer in layers))
    if all(layer.dtype.kind in "iu" for layer in layers):
        fill |= reduce(np.logical_and, (layer == np.iinfo(layer.dtype).max for layer in layers))
    return fill
