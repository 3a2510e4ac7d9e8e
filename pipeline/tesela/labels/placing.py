"""Move geometries from their own CRS into a grid's pixel coordinates."""

from functools import partial

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from tesela.errors import ImageError
from tesela.labels.marks import no_overlap
from tesela.scene.grid import Grid, moved
from tesela.scene.locating import locate, transformer

_LONGITUDE_LATITUDE = CRS.from_epsg(4326)
_HALF_A_TURN = 181  # degrees, with room for rounding
_HALF_THE_EQUATOR = 2e7  # metres


def place(
    geometries: np.ndarray, crs: CRS | None, grid: Grid, path: str
) -> tuple[np.ndarray, list[str]]:
    """The geometries in (column, row) coordinates, and notes for the user.

    Without a CRS they are taken to be in the grid's, or else in degrees, whichever lands on it.
    """
    if crs:
        guesses = {"": crs}
    else:
        guesses = {"the image's CRS": grid.crs, "longitude and latitude": _LONGITUDE_LATITUDE}
    for guess, source in guesses.items():
        placed = in_pixels(geometries, source, grid)
        if _touches(placed, grid):
            return placed, [f"{path} has no CRS; it fits {guess}."] if guess and grid.crs else []
    hint = _hint(geometries, crs or _LONGITUDE_LATITUDE, grid)
    raise no_overlap(path, tuple(shapely.total_bounds(geometries)), crs, grid, hint)


def in_pixels(geometries: np.ndarray, crs: CRS | None, grid: Grid) -> np.ndarray:
    """A geometry that cannot be projected becomes None. Without a CRS, it is in the grid's."""

    def move(points: np.ndarray, turn: int | None = None) -> np.ndarray:
        x, y = points.T
        if crs and grid.crs and crs != grid.crs:
            x, y = transformer(crs, grid.crs).transform(x, y)
        if grid.crs and grid.crs.is_geographic:
            x = _longitudes_near(x, grid) if turn is None else x + turn
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.column_stack(moved(~grid.transform, x, y)), nan=np.inf)

    try:
        placed = shapely.transform(geometries, move)
    except ImageError:  # no way leads from one CRS to the other
        return np.full(len(geometries), None)
    bounds = shapely.bounds(placed)
    placed[~(np.abs(bounds) < 1e15).all(axis=1)] = None
    if grid.crs:
        placed[_torn(geometries, crs or grid.crs, bounds, grid)] = None
    if grid.crs and grid.crs.is_geographic and grid.bounds[2] - grid.bounds[0] > _HALF_A_TURN:
        turned = [shapely.transform(geometries, partial(move, turn=t)) for t in (0, -360, 360)]
        _join_across_the_seam(placed, np.array(turned), grid)
    return placed


def _join_across_the_seam(placed: np.ndarray, turned: np.ndarray, grid: Grid) -> None:
    """What runs off one end of a world map comes in at the other, as its copy a turn away does."""
    left, _, right, _ = shapely.bounds(turned[0]).T
    with np.errstate(invalid="ignore"):
        is_narrow = (right - left) * abs(grid.transform.a) <= _HALF_A_TURN
    past = np.flatnonzero(is_narrow & ((left < 0) | (right > grid.width)))
    copies = shapely.make_valid(turned[:, past], method="structure")
    lands = shapely.intersects(copies, shapely.box(0, 0, grid.width, grid.height))
    joined = shapely.union_all(np.where(lands, copies, None), axis=0)
    placed[past[lands.any(axis=0)]] = joined[lands.any(axis=0)]


def _longitudes_near(x: np.ndarray, grid: Grid) -> np.ndarray:
    """Either the grid or the geometries may count on past 180 degrees."""
    west, _, east, _ = grid.bounds
    if max(-west, east) <= 180 and not _HALF_A_TURN < x.max(initial=0) <= 360:
        return x
    away = x - (west + east) / 2
    return np.where(np.abs(away) > _HALF_A_TURN, x - np.copysign(360, away), x)


def _torn(geometries: np.ndarray, crs: CRS, placed_bounds: np.ndarray, grid: Grid) -> np.ndarray:
    """The indices of those that lie elsewhere, but across the seam of the grid's projection.

    Their halves land at opposite ends of the map, and so seem to enclose all that lies between.
    """
    assert grid.crs
    half = 180 if grid.crs.is_geographic else _HALF_THE_EQUATOR / grid.crs.units_factor[1]
    with np.errstate(invalid="ignore", over="ignore"):
        sides = placed_bounds[:, 2:] - placed_bounds[:, :2]
    vast = np.flatnonzero((sides > half / grid.pixel_size).any(axis=1))
    if not len(vast):
        return vast
    columns, rows = np.meshgrid(np.linspace(0, grid.width, 17), np.linspace(0, grid.height, 17))
    x, y = locate(grid, columns.ravel(), rows.ravel(), Grid(crs, Affine.identity(), 1, 1))
    boxes = shapely.envelope(geometries[vast])[:, np.newaxis]
    return vast[~shapely.intersects_xy(boxes, x, y).any(axis=1)]


def _touches(placed: np.ndarray, grid: Grid) -> bool:
    frame = shapely.box(0, 0, grid.width, grid.height)
    return bool(shapely.intersects(shapely.envelope(placed), frame).any())


def _hint(geometries: np.ndarray, crs: CRS, grid: Grid) -> str:
    swapped = shapely.transform(geometries, lambda points: points[:, ::-1])
    if _touches(in_pixels(swapped, crs, grid), grid):
        return "They would overlap with x and y swapped: x must be the longitude or easting."
    if grid.crs and _touches(in_pixels(geometries, grid.crs, grid), grid):
        return (
            "Their numbers fit the image's CRS. If that is what they are in, "
            "name it with --labels-crs or --reference-crs."
        )
    return ""
