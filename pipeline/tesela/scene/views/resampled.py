"""Bands on another grid than their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from tesela.scene.bands import Band, Validity
from tesela.scene.grid import Grid
from tesela.scene.grouping import grouped
from tesela.scene.locating import centres, inside, pixel_span
from tesela.scene.scene import Scene, all_of
from tesela.scene.views.kernels import Bilinear, Nearest, averaged

_MOST_PLACES = 2**18  # at a time, where each has its own coordinates and weights
_MOST_SOURCE_PIXELS = 2**22
_MANY_BANDS = 3

Layers = tuple[list[np.ndarray], list[Validity]]


def resampled(scene: Scene, grid: Grid, method: str) -> list[Band]:
    """Codes are never interpolated. By `auto`, nor is imagery whose pixels only split."""
    if scene.grid.matches(grid):
        return list(scene.bands)
    bands, splits = list(scene.bands), grid.nests_in(scene.grid)
    only_shifts = splits and scene.grid.nests_in(grid)

    def is_smooth(band: Band) -> bool:
        repeats = method == "nearest" or (method == "auto" and splits and band.is_imagery)
        return not (band.categorical or only_shifts or repeats)

    for smooth, places in grouped(scene.bands, is_smooth).items():
        view = _smooth(scene.only(places), grid) if smooth else _nearest(scene.only(places), grid)
        for layer, place in enumerate(places):
            band = replace(bands[place], source=view, layer=layer)
            bands[place] = (
                replace(band, dtype=np.dtype("f4"), may_have_fill=False) if smooth else band
            )
    return bands


def _nearest(scene: Scene, grid: Grid) -> "Resampled":
    """Values stay as they are, so fill is still found later, among the bands of every grid."""
    bands = tuple(replace(band, may_have_fill=False) for band in scene.bands)
    return Resampled(replace(scene, bands=bands), grid, Nearest)


def _smooth(scene: Scene, grid: Grid) -> "Resampled":
    down, across = (max(round(span), 1) for span in pixel_span(grid, scene.grid))
    fine = grid.subdivided(down, across)
    is_same = fine.nests_in(scene.grid) and scene.grid.nests_in(fine)
    return Resampled(scene, fine, Nearest if is_same else Bilinear, (down, across))


@dataclass(frozen=True, eq=False)
class Resampled:
    scene: Scene
    points: Grid  # where the scene is sampled
    kernel: type[Nearest]
    samples: tuple[int, int] | None = None  # the rows and columns of points that a pixel averages

    @property
    def block(self) -> tuple[int, int]:
        """Blocks are kept between reads, but a square tile's strips of many bands are too large."""
        in_strips = self.scene.block[1] >= self.scene.grid.width
        is_wide = in_strips and len(self.scene.bands) >= _MANY_BANDS
        return 1, self.points.width // (self.samples or (1, 1))[1] if is_wide else 1

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        scene, (down, across) = self.scene.only(layers), self.samples or (1, 1)
        left, top, width, height = map(int, window.flatten())
        points = Window(left * across, top * down, width * across, height * down)
        is_light = not self.samples and self.points.shares_axes(scene.grid)
        if not is_light and points.width * points.height > _MOST_PLACES and width * height > 1:
            return self._read_halves(layers, window)
        places = centres(self.points, points, scene.grid)
        covered = inside(places, scene.grid)
        if not covered.any():
            dtypes = ["f4" if self.samples else band.dtype for band in scene.bands]
            nothing = np.zeros((height, width), bool)
            return [np.zeros(nothing.shape, dtype) for dtype in dtypes], [nothing] * len(layers)
        kernel = self.kernel(places, covered, scene.grid)
        reach = kernel.window.width * kernel.window.height
        if reach > max(_MOST_SOURCE_PIXELS, 2 * width * height) and width * height > 1:
            return self._read_halves(layers, window)

        raw, valid, bounds = [], [], None if covered.all() else covered
        for layer, mask in zip(*scene.read_layers(kernel.window), strict=True):
            mask = None if mask is None or mask.all() else mask
            values = kernel.sample(layer, mask)
            mask = all_of([bounds, None if mask is None else kernel.nearest(mask)])
            if self.samples:
                values, mask = averaged(values, mask, down, across)
            raw.append(values)
            valid.append(mask)
        return raw, valid

    def _read_halves(self, layers: Sequence[int], window: Window) -> Layers:
        left, top, width, height = map(int, window.flatten())
        if height >= width:
            axis, cut = 0, height // 2
            halves = Window(left, top, width, cut), Window(left, top + cut, width, height - cut)
        else:
            axis, cut = 1, width // 2
            halves = Window(left, top, cut, height), Window(left + cut, top, width - cut, height)
        raws, masks = zip(*(self.read(layers, half) for half in halves), strict=True)
        shapes = [raw[0].shape for raw in raws]
        valid = [_joined(pair, shapes, axis) for pair in zip(*masks, strict=True)]
        return [np.concatenate(pair, axis) for pair in zip(*raws, strict=True)], valid


def _joined(masks: Sequence[Validity], shapes: list[tuple[int, ...]], axis: int) -> Validity:
    if all(mask is None for mask in masks):
        return None
    pairs = zip(masks, shapes, strict=True)
    return np.concatenate([np.ones(shape, bool) if m is None else m for m, shape in pairs], axis)
