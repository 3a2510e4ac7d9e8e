"""Where the pixels of one grid lie in another. No answer depends on the window asked for."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.windows import Window

from tesela.errors import ImageError
from tesela.scene.grid import Grid, moved

Places = tuple[np.ndarray, np.ndarray]  # columns and rows, with a pixel's centre at one half

_STEP = 16  # pixels between the points that are projected; those between are interpolated
_TOLERANCE = 1e-3  # pixels
_DECIMALS = 6  # so that a centre on the very edge of a pixel always falls to the same side
_PROBES = (np.arange(48) + 0.5) / 48


def locate(grid: Grid, columns: Any, rows: Any, other: Grid) -> Places:
    """Places in `grid` as places in `other`; NaN beyond the reach of its projection."""
    x, y = moved(grid.transform, np.asarray(columns, float), np.asarray(rows, float))
    if grid.crs != other.crs:
        x, y = transformer(grid.crs, other.crs).transform(x, y)
        x, y = np.where(np.isfinite(x) & np.isfinite(y), (x, y), np.nan)
    if other.crs and other.crs.is_geographic:
        west, _, east, _ = other.bounds
        x = x - 360 * np.round((x - (west + east) / 2) / 360)
    return moved(~other.transform, x, y)


def locate_if_possible(grid: Grid, columns: Any, rows: Any, other: Grid) -> Places:
    """A grid without a CRS shares the other's. All is NaN if no way leads between the two."""
    grid = grid if grid.crs and other.crs else replace(grid, crs=other.crs)
    try:
        return locate(grid, columns, rows, other)
    except ImageError:
        return np.full(np.shape(columns), np.nan), np.full(np.shape(rows), np.nan)


@lru_cache(64)
def transformer(source: CRS, target: CRS) -> Any:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source.to_wkt(), target.to_wkt(), always_xy=True)
    except ProjError:
        raise ImageError(f"No way leads from {source} to {target}. Check both CRSs.") from None


def centres(grid: Grid, window: Window, other: Grid) -> Places:
    """The window's pixel centres in `other`: one row and one column, if the grids share axes."""
    rows, columns = (np.arange(*ends, dtype=int) for ends in window.toranges())
    if grid.shares_axes(other):
        x = locate(grid, columns[np.newaxis] + 0.5, 0, other)[0]
        y = locate(grid, 0, rows[:, np.newaxis] + 0.5, other)[1]
    else:
        x, y = _interpolated(grid, columns, rows, other)
    return x.round(_DECIMALS), y.round(_DECIMALS)


def _interpolated(grid: Grid, columns: np.ndarray, rows: np.ndarray, other: Grid) -> np.ndarray:
    """The lattice is fixed to the grid. Where it could pick the wrong pixel, each is projected."""
    (across, right), (down, lower) = np.divmod(columns, _STEP), np.divmod(rows, _STEP)
    xs = np.arange(across[0], across[-1] + 2) * _STEP + 0.5
    ys = np.arange(down[0], down[-1] + 2)[:, np.newaxis] * _STEP + 0.5
    across, down = across - across[0], down - down[0]
    lattice = np.array(locate(grid, xs, ys, other))
    along = lattice[..., across] + np.diff(lattice)[..., across] * (right / _STEP)
    places = along[:, down] + np.diff(along, axis=1)[:, down] * (lower / _STEP)[:, np.newaxis]

    tops = np.array(locate(grid, xs[:-1] + _STEP / 2, ys[:-1], other))
    sides = np.array(locate(grid, xs[:-1], ys[:-1] + _STEP / 2, other))
    corner = lattice[:, :-1, :-1]
    bend = np.abs(tops - (corner + lattice[:, :-1, 1:]) / 2)
    bend += np.abs(sides - (corner + lattice[:, 1:, :-1]) / 2)
    twist = np.abs(np.diff(np.diff(lattice), axis=1))  # large where a cell's far corner wraps
    is_smooth = ((bend < _TOLERANCE) & (twist < 1)).all(axis=0)
    is_clear = (np.abs(places - places.round()) > 2 * _TOLERANCE).all(axis=0)
    row, column = np.nonzero(~(is_smooth[down][:, across] & is_clear))
    places[:, row, column] = locate(grid, columns[column] + 0.5, rows[row] + 0.5, other)
    return np.asarray(places)


def inside(places: Places, grid: Grid) -> np.ndarray:
    columns, rows = places
    return np.asarray(
        ((columns >= 0) & (columns < grid.width)) & ((rows >= 0) & (rows < grid.height))
    )


def pixels_at(grid: Grid, columns: Any, rows: Any, other: Grid) -> tuple[np.ndarray, ...]:
    """Which of these places lie on `other`, and the rows and columns of its pixels there."""
    x, y = locate_if_possible(grid, columns, rows, other)
    spots = np.flatnonzero(inside((x, y), other))
    return spots, y[spots].astype(np.int64), x[spots].astype(np.int64)


@lru_cache(4096)
def coverage(grid: Grid, other: Grid) -> float:
    """Roughly the share of `grid` that `other` covers."""
    if grid.matches(other):
        return 1.0
    places = locate(grid, _PROBES * grid.width, _PROBES[:, np.newaxis] * grid.height, other)
    return float(inside(places, other).mean())


def overlap(one: Grid, other: Grid) -> float:
    """The share of the smaller that the larger covers."""
    return max(coverage(one, other), coverage(other, one))


def extent_in(grid: Grid, other: Grid) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of `grid`, in the pixels of `other`."""
    spread = np.linspace(0, 1, 65)
    x, y = locate(grid, spread * grid.width, spread[:, np.newaxis] * grid.height, other)
    if np.isnan(x).all():
        raise ImageError(f"The grid of {grid} lies beyond the reach of {other.crs}. Check the CRS.")
    return np.nanmin(x), np.nanmin(y), np.nanmax(x), np.nanmax(y)


def pixel_span(grid: Grid, other: Grid) -> tuple[float, float]:
    """How many pixels of `other` one in the middle of `grid` spans, down and across."""
    x, y = locate(
        grid, grid.width / 2 + np.array([0, 0, 1]), grid.height / 2 + np.array([0, 1, 0]), other
    )
    down, across = np.nan_to_num(np.hypot(x[1:] - x[0], y[1:] - y[0]), nan=1)
    return down, across
