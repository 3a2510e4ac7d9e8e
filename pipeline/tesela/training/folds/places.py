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
    x, y = np.empty((2, len(marks.row)))
    on_earth = all(
        grid.crs and (grid.crs.is_projected or grid.crs.is_geographic) for grid in samples.grids
    )

    def placed(grid: Grid, column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        east, north = moved(grid.transform, column + 0.5, row + 0.5)
        return (
            tuple(np.array(transform(grid.crs, "EPSG:4326", east, north)))
            if on_earth
            else (east, north)
        )

    for index in np.unique(samples.scene):
        own = samples.scene == index
        x[own], y[own] = placed(samples.grids[index], marks.column[own], marks.row[own])
    step = np.array(placed(first, np.zeros(2), np.arange(2)))
    if on_earth:  # a sinusoidal projection about the first scene
        x, step[0] = (
            ((lon - step[0, 0] + 180) % 360 - 180) * np.cos(np.radians(lat))
            for lon, lat in ((x, y), step.copy())
        )
    pixel = np.hypot(*np.diff(step).ravel())
    row, column = (((axis - axis.min()) / pixel).round().astype(np.int64) for axis in (-y, x))
    place = np.unique(row * (column.max() + 1) + column, return_inverse=True)[1]
    groups = marks.group.max() + 1
    joined = components(groups + place.max() + 1, marks.group, groups + place)
    return Marks(row, column, marks.code, joined[marks.group])
