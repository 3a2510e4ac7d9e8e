"""The picture frame that a map and its image share, and the values of a scene under any pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from affine import Affine
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.scene.bands import Band
from tesela.scene.files import RasterFile
from tesela.scene.grid import Grid
from tesela.scene.locating import pixels_at
from tesela.scene.scene import Scene
from tesela.tiles import map_tiles

_SIDE = 840
_NARROWEST = 0.1  # the cosine of a latitude, at the poles
_TILE_PIXELS, _THINNED_TILE_PIXELS = 2**22, 2**14
_BAND_BYTES = 9


def canvas_of(grid: Grid) -> Grid:
    """A small grid over a map, north up, whose pixels are square on the ground."""
    west, south, east, north = grid.bounds
    across, down = east - west, north - south
    if grid.crs and grid.crs.is_geographic:
        across *= max(np.cos((north + south) / 2 * grid.crs.units_factor[1]), _NARROWEST)
    if not grid.crs and grid.transform.is_identity:  # a plain picture has its first row on top
        south, north = north, south
    height, width = (max(round(_SIDE * side / max(across, down)), 1) for side in (down, across))
    transform = Affine((east - west) / width, 0, west, 0, (south - north) / height, north)
    return Grid(grid.crs, transform, height, width)


def stored_values(
    scene: Scene,
    bands: Sequence[int],
    grid: Grid,
    pixels: np.ndarray,
    budget: Budget,
    overviews: bool = False,
) -> np.ndarray:
    """(bands, ...) of a scene under (2, ...) rows and columns of any grid; NaN for no data."""
    y, x = pixels.reshape(2, -1) + 0.5
    spots, rows, columns = pixels_at(grid, x, y, scene.grid)
    seen = np.full((len(bands), pixels[0].size), np.nan)
    if not len(spots):
        return seen.reshape(len(bands), *pixels.shape[1:])
    step, block = 1, (512, 512)
    if overviews and all(_can_thin(scene.bands[i]) for i in bands):
        step = max(int(np.sqrt(np.ptp(rows) * np.ptp(columns) / len(spots))), 1)
        block = scene.bands[bands[0]].source.block
        scene, bands = _thinned(scene, bands, step), range(len(bands))
    pixel_bytes = max(_BAND_BYTES * len(scene.bands) // step**2, 1)
    most = max(_TILE_PIXELS, _THINNED_TILE_PIXELS * step**2)
    height, width = budget.tile_shape(scene.grid.shape, block, pixel_bytes, most)

    def read(near: np.ndarray) -> np.ndarray:
        down, along = rows[near], columns[near]
        top, left = int(down.min()), int(along.min())
        window = Window(left, top, int(along.max()) + 1 - left, int(down.max()) + 1 - top)
        part = scene.read(window)
        index = (
            (down - top) * part.valid.shape[0] // window.height,
            (along - left) * part.valid.shape[1] // window.width,
        )
        values = [part.raw[i][index] for i in bands]
        return np.where(part.valid[index], values, np.nan)

    tile = rows // height * scene.grid.width + columns // width
    order = np.argsort(tile, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(tile[order])) + 1)
    seen[:, spots[order]] = np.hstack(map_tiles(read, groups, budget))
    return seen.reshape(len(bands), *pixels.shape[1:])


def _can_thin(band: Band) -> bool:
    return type(band.source) is RasterFile and not band.source.whole


def _thinned(scene: Scene, bands: Sequence[int], step: int) -> Scene:
    """These bands alone, of one pixel in `step` each way."""
    chosen = [scene.bands[i] for i in bands]
    files = {id(b.source): replace(cast(RasterFile, b.source), step=step) for b in chosen}
    return Scene(scene.grid, tuple(replace(b, source=files[id(b.source)]) for b in chosen))
