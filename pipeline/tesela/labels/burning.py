"""Find the pixels under labelled geometries."""

import threading

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize
from rasterio.windows import Window
from shapely import GeometryType

from tesela.labels.marks import Marks
from tesela.scene.grid import Grid

_NOTHING = -1
_SLIVER_PIXELS = 2**22  # a polygon that spans more is taken to cover some pixel's centre
_SMALL = 8  # pixels across; testing so few centres is quicker than a call to rasterize()
_RASTERIZING = threading.Lock()  # rasterize() changes the process's warning filters


class Shapes:
    """Geometries in pixel coordinates, cut to the grid.

    A polygon labels the pixels whose centres it covers, and a line those along it. Where these
    disagree, the pixel is left out. A polygon that covers no centre labels the pixel that it lies
    in, unless a larger one does. Every point is a sample of its own.
    """

    def __init__(
        self, geometries: np.ndarray, code: np.ndarray, feature: np.ndarray, grid: Grid
    ) -> None:
        parts, owner = _parts_on(geometries, grid)
        self.outside = len(geometries) - len(np.unique(owner))
        is_polygon = shapely.get_type_id(parts) == GeometryType.POLYGON
        self._is_point = shapely.get_type_id(parts) == GeometryType.POINT
        self._is_tiny = is_polygon.copy()
        self._is_tiny[is_polygon] = ~_covers_a_centre(parts[is_polygon])
        self._is_tiny &= ~np.isin(owner, owner[~self._is_tiny])
        self.tiny = len(np.unique(owner[self._is_tiny]))
        parts[self._is_tiny] = shapely.point_on_surface(parts[self._is_tiny])
        self._parts, self._code, self.feature = parts, code[owner], feature[owner]
        self._tree = shapely.STRtree(parts)

    def touched(self, windows: list[Window]) -> list[Window]:
        hits = self._tree.query([box_of(window) for window in windows], "intersects")[0]
        return [windows[index] for index in np.unique(hits)]

    def burn(self, window: Window) -> tuple[Marks, int]:
        """The window's marks, and the count of its pixels on which classes disagree."""
        near = np.sort(self._tree.query(box_of(window)))
        points, areas = near[self._is_point[near]], near[~self._is_point[near]]
        x, y = np.floor(shapely.get_coordinates(self._parts[points])).astype(np.int64).T
        inside = (x >= window.col_off) & (x < window.col_off + window.width)
        inside &= (y >= window.row_off) & (y < window.row_off + window.height)
        rows, columns, part, conflicts = self._burn_areas(areas, window)
        part = np.append(points[inside], part)
        rows, columns = np.append(y[inside], rows), np.append(x[inside], columns)
        return Marks(rows, columns, self._code[part], part.astype(np.int32)), conflicts

    def _burn_areas(
        self, areas: np.ndarray, window: Window
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        """Burn with the highest class on top, then with the lowest: overlaps differ."""
        if not len(areas):
            return areas, areas, areas, 0
        code, is_large = self._code[areas].astype(np.int64), ~self._is_tiny[areas]
        orders = (areas[np.lexsort((rank, is_large))] for rank in (code, -code))
        top, bottom = (burn_parts(self._parts[order], order, window) for order in orders)
        rows, columns = np.nonzero(top != _NOTHING)
        part = top[rows, columns]
        agreed = self._code[part] == self._code[bottom[rows, columns]]
        rows, columns = rows[agreed] + window.row_off, columns[agreed] + window.col_off
        return rows, columns, part[agreed], int((~agreed).sum())


def _parts_on(geometries: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The single polygons, lines and points that lie on the grid, and the geometry of each."""
    frame = shapely.box(0, 0, grid.width, grid.height)
    shapely.prepare(frame)
    parts, owner = geometries.copy(), np.arange(len(geometries))
    across = ~shapely.contains_properly(frame, parts)
    parts[across] = shapely.intersection(parts[across], frame)
    for _ in range(2):  # a collection may hold multi-part geometries
        parts, index = shapely.get_parts(parts, return_index=True)
        owner = owner[index]
    west, north, _, _ = shapely.bounds(parts).T
    kept = (west < grid.width) & (north < grid.height)
    # Cutting leaves a line or a point where a polygon only touches the frame.
    kept &= ~across[owner] | (
        shapely.get_dimensions(parts) == shapely.get_dimensions(geometries)[owner]
    )
    return parts[kept], owner[kept]


def _covers_a_centre(polygons: np.ndarray) -> np.ndarray:
    x, y = np.floor(shapely.get_coordinates(shapely.point_on_surface(polygons))).T + 0.5
    covers: np.ndarray = shapely.contains_xy(polygons, x, y)
    unsure = np.flatnonzero(~covers)
    covers[unsure], misses = _try_each_centre(polygons[unsure])
    for index in unsure[~covers[unsure] & ~misses]:
        left, top, right, bottom = map(int, polygons[index].bounds)
        window = Window(left, top, right - left + 1, bottom - top + 1)
        size = window.width * window.height
        covers[index] = size > _SLIVER_PIXELS or (
            size > 1 and (burn_parts(polygons[[index]], np.ones(1), window) != _NOTHING).any()
        )
    return covers


def _try_each_centre(polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which polygons surely hold a centre, and which are small and touch none."""
    bounds = shapely.bounds(polygons)
    first = np.ceil(bounds[:, :2] - 0.5) + 0.5
    holds, misses = np.zeros(len(polygons), bool), (bounds[:, 2:] < first + _SMALL).all(axis=1)
    for step in np.ndindex(_SMALL, _SMALL):
        near = np.flatnonzero(~holds & (first + step <= bounds[:, 2:]).all(axis=1))
        x, y = (first[near] + step).T
        holds[near] = shapely.contains_xy(polygons[near], x, y)
        misses[near] &= ~shapely.intersects_xy(polygons[near], x, y)
    return holds, misses


def burn_parts(parts: np.ndarray, values: np.ndarray, window: Window) -> np.ndarray:
    """The value of the last part that lies on each pixel, or else -1."""
    with _RASTERIZING:
        burnt: np.ndarray = rasterize(
            zip(parts, values.tolist(), strict=True),
            (window.height, window.width),
            fill=_NOTHING,
            transform=Affine.translation(window.col_off, window.row_off),
            dtype="int32",
        )
    return burnt


def box_of(window: Window) -> shapely.Polygon:
    left, top = window.col_off, window.row_off
    return shapely.box(left, top, left + window.width, top + window.height)
