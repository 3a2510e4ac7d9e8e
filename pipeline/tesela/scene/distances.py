"""The distance over the ground from each pixel to the nearest geometry, in any CRS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyproj
import shapely
from rasterio.crs import CRS
from rasterio.windows import Window
from scipy.spatial import KDTree

from tesela.errors import ImageError
from tesela.scene.bands import Layers, Source
from tesela.scene.grid import Grid, moved
from tesela.scene.locating import transformer

_DEGREES = CRS.from_epsg(4326)
_SPACE = CRS.from_epsg(4978)
_MEAN_RADIUS = 6_371_008.8
_MOST_SEGMENTS = 2_000_000  # made by cutting; past it they grow longer than a pixel
_CANDIDATES = 4  # the segments, nearest by their middles, that are measured exactly
_PIXELS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Distances:
    """Lines are cut into segments a pixel long, and searched in space, where no map distorts."""

    middles: KDTree
    halves: np.ndarray  # from each segment's middle to its end; nothing, for a point
    grid: Grid
    inside: Source  # not 0 within a polygon
    block = (1, 1)

    @classmethod
    def to(cls, shapes: np.ndarray, crs: pyproj.CRS, grid: Grid, inside: Source) -> "Distances":
        is_area = shapely.get_dimensions(shapes) == 2
        lines = np.concatenate([shapes[~is_area], shapely.get_rings(shapes[is_area])])
        unit = crs.axis_info[0].unit_conversion_factor * (_MEAN_RADIUS if crs.is_geographic else 1)
        pair = _centres(grid, Window(grid.width // 2, grid.height // 2, 2, 1))
        if not np.isfinite(pair).all():
            raise ImageError(
                f"--distance cannot place the image ({grid}) on the Earth. If PROJ cannot reach "
                "its datum grids, set PROJ_NETWORK=OFF."
            )
        pixel = np.linalg.norm(pair[1] - pair[0]) / unit
        step = np.fmax(pixel, shapely.length(lines).sum() / _MOST_SEGMENTS)
        xy, line = shapely.get_coordinates(shapely.segmentize(lines, step), return_index=True)
        starts = _in_space(xy[:, 0], xy[:, 1], CRS.from_user_input(crs))
        goes_on = np.append(line[1:] == line[:-1], False)
        halves = np.where(goes_on[:, np.newaxis], np.roll(starts, -1, axis=0) - starts, 0) / 2
        known = np.isfinite(starts + halves).all(axis=1)
        if not known.any():
            raise ImageError(f"The geometries for --distance do not fit their CRS, {crs.name}.")
        middles = KDTree((starts + halves)[known], 32, compact_nodes=False, balanced_tree=False)
        return cls(middles, halves[known], grid, inside)

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        points = _centres(self.grid, window)
        outside = self.inside.read([0], window)[0][0] == 0
        is_known = np.isfinite(points).all(axis=1)
        metres = np.where(is_known, 0, np.nan).astype(np.float32)
        wanted = np.flatnonzero(is_known & outside.ravel())
        for start in range(0, len(wanted), _PIXELS_AT_ONCE):
            batch = wanted[start : start + _PIXELS_AT_ONCE]
            metres[batch] = self._nearest(points[batch])
        return [metres.reshape(outside.shape)], None

    def _nearest(self, points: np.ndarray) -> np.ndarray:
        _, near = self.middles.query(points, range(1, min(_CANDIDATES, self.middles.n) + 1))
        away, half = points[:, np.newaxis] - self.middles.data[near], self.halves[near]
        along = (_dot(away, half) / np.maximum(_dot(half, half), 1e-30)).clip(-1, 1)
        away -= along[..., np.newaxis] * half
        chord = np.sqrt(_dot(away, away).min(axis=1))
        return np.asarray(2 * _MEAN_RADIUS * np.arcsin(np.minimum(chord / (2 * _MEAN_RADIUS), 1)))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2])


def _centres(grid: Grid, window: Window) -> np.ndarray:
    rows, columns = np.mgrid[window.toslices()].reshape(2, -1) + 0.5
    return _in_space(*moved(grid.transform, columns, rows), grid.crs)


def _in_space(x: np.ndarray, y: np.ndarray, crs: CRS) -> np.ndarray:
    """Points on the ellipsoid, in metres from the Earth's centre."""
    longitude, latitude = transformer(crs, _DEGREES).transform(x, y)
    return np.column_stack(transformer(_DEGREES, _SPACE).transform(longitude, latitude, 0 * x))
