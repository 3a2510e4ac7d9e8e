"""Labels given as a raster of classes."""

from collections.abc import Sequence

import numpy as np
from rasterio._err import CPLE_BaseError
from rasterio.warp import transform_bounds
from rasterio.windows import Window, intersect

from tesela.labels.marks import Marks, no_overlap
from tesela.legend import require_codes
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import Grid

_MARGIN = 0.02  # of the labels' extent, for edges that curve in the other CRS
_NOWHERE = Window(-2, -2, 1, 1)


class RasterLabels:
    design, is_suggested = None, False

    def __init__(self, classes: ClassMap, grid: Grid, ignore: Sequence[str]) -> None:
        self.path, self.legend = classes.path, classes.legend
        self.expected_codes: list[int] = []
        self.conflicts: dict[Window, int] = {}
        self._classes, self._grid = classes, grid
        self._ignored = classes.legend.find_all(ignore)
        try:
            self._reach = _reach(classes.grid, grid)
        except CPLE_BaseError:  # no way leads from one CRS to the other
            self._reach = _NOWHERE
        if not self.windows(grid.shape):
            raise no_overlap(self.path, classes.grid.bounds, classes.grid.crs, grid)

    @property
    def block(self) -> tuple[int, int]:
        """The rows and columns of the grid that are decoded together."""
        return self._classes.scene.block if self._classes.grid.matches(self._grid) else (1, 1)

    def windows(self, shape: tuple[int, int]) -> list[Window]:
        return [window for window in self._grid.windows(shape) if intersect(window, self._reach)]

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The window's codes, and which of its pixels are labelled."""
        codes, valid = self._classes.read_on(self._grid, window)
        return codes, valid & ~np.isin(codes, self._ignored) if self._ignored else valid

    def marks(self, window: Window) -> Marks:
        codes, labelled = self.read(window)
        rows, columns = np.nonzero(labelled)
        found = codes[labelled]
        require_codes(np.unique(found), self.path)
        code = found.astype(np.int32)
        return Marks(rows + window.row_off, columns + window.col_off, code, code)

    def feature_of(self, group: np.ndarray) -> np.ndarray:
        return group

    def notes(self) -> list[str]:
        if self._classes.grid.crs or not self._grid.crs:
            return []
        return [f"{self.path} has no CRS, so it is taken to share the image's."]


def _reach(labels: Grid, grid: Grid) -> Window:
    """A window of `grid` that holds all of `labels`."""
    whole = Window(0, 0, grid.width, grid.height)
    west, south, east, north = labels.bounds
    if labels.crs and grid.crs and labels.crs != grid.crs:
        image = transform_bounds(grid.crs, labels.crs, *grid.bounds)
        if image[0] > image[2] or (360 >= east > 180 >= image[2] and labels.crs.is_geographic):
            return whole  # across the antimeridian
        west, south = max(west, image[0]), max(south, image[1])
        east, north = min(east, image[2]), min(north, image[3])
        if west >= east or south >= north:
            return _NOWHERE
        west, south, east, north = transform_bounds(labels.crs, grid.crs, west, south, east, north)
    corners = np.array([~grid.transform @ (x, y) for x in (west, east) for y in (south, north)])
    if not np.isfinite(corners).all() or west > east:
        return whole
    size = np.ptp(corners, axis=0)
    return Window(*(corners.min(axis=0) - size * _MARGIN), *(size * (1 + 2 * _MARGIN)))
