"""Put the parts on one grid, as views that do their work when a window is read."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from tesela.scene.bands import Band
from tesela.scene.cells import Cells
from tesela.scene.files import RasterFile
from tesela.scene.grid import Grid
from tesela.scene.grouping import clustered, grouped
from tesela.scene.locating import pixel_span
from tesela.scene.parts import Mosaic, Part, finest, native
from tesela.scene.scene import Scene
from tesela.scene.views.masked import Masked, masked
from tesela.scene.views.mosaic import Mosaicked, mosaicked
from tesela.scene.views.resampled import Resampled, resampled


def assembled(mosaic: Mosaic, grid: Grid, method: str) -> list[Band]:
    scenes = [Scene(grid, tuple(_on_grid(part, grid, method))) for part in mosaic]
    return mosaicked(scenes, [part.grid for part in mosaic])


def is_view(band: Band) -> bool:
    """A view has applied its bands' nodata, so changing that afterwards does nothing."""
    return isinstance(band.source, Masked | Mosaicked | Resampled)


def _on_grid(part: Part, grid: Grid, method: str) -> list[Band]:
    """A part is masked on its own grid, so that clouds take no part in any interpolation."""
    if not part.masks:
        return _aligned(part.bands, grid, method, moves=False)
    is_finer = not part.grid.matches(grid) and max(pixel_span(grid, part.grid)) < 0.99
    own = finest(part.bands) if is_finer else part.grid
    moves = not own.matches(grid)
    bands = _aligned([replace(band, masked=True) for band in part.bands], own, method, moves)
    layers = _aligned([mask.band for mask in part.masks], own, method, moves)
    masks = [replace(mask, band=band) for mask, band in zip(part.masks, layers, strict=True)]
    return resampled(Scene(own, tuple(masked(Scene(own, tuple(bands)), masks))), grid, method)


def _aligned(bands: Sequence[Band], grid: Grid, method: str, moves: bool) -> list[Band]:
    """`moves` if the bands will be resampled again, so that no tile will match their blocks."""
    found = list(bands)
    by_grid = grouped(bands, lambda band: id(native(band))).values()  # comparing grids is slow
    for same in clustered(by_grid, lambda a, b: native(bands[a[0]]).matches(native(bands[b[0]]))):
        places = sorted(chain.from_iterable(same))
        own = native(bands[places[0]])
        kept = _in_cells([bands[place] for place in places], moves or not own.matches(grid))
        for place, band in zip(places, resampled(Scene(own, kept), grid, method), strict=True):
            found[place] = band
    return found


def _in_cells(bands: list[Band], straddles: bool) -> tuple[Band, ...]:
    """Keep a file's blocks where tiles will cut across them, or where they are slow to read."""
    cells = {
        id(band.source): Cells(band.source, native(band), band.source.is_slow)
        for band in bands
        if isinstance(band.source, RasterFile) and (straddles or band.source.is_slow)
    }
    return tuple(replace(band, source=cells.get(id(band.source), band.source)) for band in bands)
