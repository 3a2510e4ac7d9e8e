"""Where the samples of several scenes lie with respect to each other."""

import numpy as np
from rasterio.warp import transform

from tesela.labels.marks import Marks
from tesela.sampling.samples import Samples
from tesela.scene.grid import Grid, moved
from tesela.training.folds.linking import components


def on_one_plane(samples: Samples) -> Marks:
    """Marks whose rows and columns say how near they lie, whichever scene they are of.

    One place in two scenes must fall in one fold, so polygons there become one group.
    """
    marks, first = samples.marks, samples.grids[0]
    if len(samples.grids) == 1:
        return marks
    on_earth = all(
        grid.crs and (grid.crs.is_projected or grid.crs.is_geographic) for grid in samples.grids
    )

    def centres(grid: Grid, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        east, north = moved(grid.transform, column + 0.5, row + 0.5)
        if on_earth:
            return np.array(transform(grid.crs, "EPSG:4326", east, north))
        return np.array([east, north])

    points = np.empty((2, len(marks.row)))
    for index in np.unique(samples.scene):
        own = samples.scene == index
        points[:, own] = centres(samples.grids[index], marks.column[own], marks.row[own])
    step = centres(first, np.zeros(2), np.arange(2))  # a pixel, and the one below it
    if on_earth:
        points, step = _sinusoidal(points, step[0, 0]), _sinusoidal(step, step[0, 0])
    (x, y), pixel = points, np.hypot(*np.diff(step).ravel())
    row, column = (((axis - axis.min()) / pixel).round().astype(np.int64) for axis in (-y, x))
    place = np.unique(row * (column.max() + 1) + column, return_inverse=True)[1]
    groups = marks.group.max() + 1
    joined = components(groups + place.max() + 1, marks.group, groups + place)
    return Marks(row, column, marks.code, joined[marks.group])


def _sinusoidal(points: np.ndarray, meridian: float) -> np.ndarray:
    longitude, latitude = points
    east = (longitude - meridian + 180) % 360 - 180
    return np.array([east * np.cos(np.radians(latitude)), latitude])
