"""Which pixels of a grid a model was trained on."""

from collections.abc import Iterable, Iterator

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.errors import CRSError

from tesela.errors import ImageError
from tesela.mapping.origin import DOMAIN
from tesela.model.footprint import Footprint, TrainingGrid
from tesela.scene.grid import Grid
from tesela.scene.locating import locate_if_possible, pixels_at

_MOST_SUBDIVISIONS = 4
_BATCH = 2**16  # training pixels placed at a time


def trained_pixels(footprints: Iterable[Footprint], grid: Grid) -> np.ndarray:
    """As sorted, flat indices."""
    parts = [part for each in footprints if len(each.gaps) for part in _on_grid(each, grid)]
    return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))


def _on_grid(footprint: Footprint, grid: Grid) -> Iterator[np.ndarray]:
    """A pixel is cut into parts where the grid's are smaller."""
    (rows, columns), own = footprint.pixels, _grid_of(footprint.grid)
    parts = _subdivisions(own, rows[0], columns[0], grid)
    right, down = (np.indices((parts, parts)).reshape(2, -1, 1) + 0.5) / parts
    for batch in (slice(start, start + _BATCH) for start in range(0, len(rows), _BATCH)):
        x, y = (columns[batch] + right).ravel(), (rows[batch] + down).ravel()
        _, row, column = pixels_at(own, x, y, grid)
        yield np.unique(row * grid.width + column)


def _subdivisions(own: Grid, row: int, column: int, grid: Grid) -> int:
    x, y = locate_if_possible(own, column + np.arange(2), np.full(2, row), grid)
    side = np.nan_to_num(np.hypot(x[1] - x[0], y[1] - y[0]))
    return int(np.clip(np.ceil(side - 0.01), 1, _MOST_SUBDIVISIONS))


def _grid_of(own: TrainingGrid) -> Grid:
    try:
        crs = CRS.from_wkt(own.crs) if own.crs else None
    except CRSError:
        raise ImageError(f"A CRS in the map's {DOMAIN} metadata is damaged.") from None
    return Grid(crs, Affine(*own.transform), 1, own.width)
