"""The true ground area of pixels, in any CRS."""

import numpy as np
from rasterio.windows import Window

from tesela.scene.grid import Grid, moved

_LATTICE_METRES = 20_000  # areas are interpolated over this much ground, to a part in a million
_NUDGE = 0.05  # pixels
_ALIKE = 1e-4


class PixelAreas:
    """Hectares on the CRS's ellipsoid; or 1 for every pixel, if the grid is not on the Earth."""

    def __init__(self, grid: Grid) -> None:
        import pyproj

        crs = pyproj.CRS(grid.crs.to_wkt()) if grid.crs else None
        self._transform, self.in_hectares = grid.transform, bool(crs and crs.geodetic_crs)
        if crs and crs.geodetic_crs:
            self._to_degrees = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
            self._radians = crs.geodetic_crs.axis_info[0].unit_conversion_factor
            self._geod = crs.get_geod()
            spread = np.linspace(0.1, 0.9, 5)
            self.typical = np.nanmedian(self._at(spread * grid.width, spread * grid.height))
            self.in_hectares = bool(self.typical > 0)
        if self.in_hectares:
            self._step = int(np.clip(_LATTICE_METRES / np.sqrt(self.typical * 1e4), 1, 512))

    def of(self, window: Window) -> np.ndarray:
        """Each pixel's area, or one number where they are all alike."""
        if not self.in_hectares:
            return np.array(1.0)
        rows, columns = (
            np.linspace(0, length - 1, -(-(length - 1) // self._step) + 1)
            for length in (window.height, window.width)
        )
        lattice = self._at(columns + window.col_off + 0.5, rows[:, None] + window.row_off + 0.5)
        lattice = np.nan_to_num(lattice, nan=self.typical)  # beyond the projection's edge
        if np.ptp(lattice) < _ALIKE * lattice.min():
            return np.array(lattice.mean())
        if np.ptp(lattice, axis=1).max() < _ALIKE * lattice.min():  # as in degrees, or Mercator
            by_row = _stretched(lattice.mean(axis=1, keepdims=True), window.height)
            return np.broadcast_to(by_row, (window.height, window.width))
        return _stretched(_stretched(lattice.T, window.width).T, window.height)

    def _at(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        """The parallelogram that a pixel's two sides span in space."""
        with np.errstate(invalid="ignore"):
            across = self._in_space(column + _NUDGE, row) - self._in_space(column - _NUDGE, row)
            down = self._in_space(column, row + _NUDGE) - self._in_space(column, row - _NUDGE)
        return np.asarray(np.linalg.norm(np.cross(across, down), axis=-1) / (2 * _NUDGE) ** 2 / 1e4)

    def _in_space(self, column: np.ndarray, row: np.ndarray) -> np.ndarray:
        angles = self._to_degrees.transform(*moved(self._transform, column, row))
        longitude, latitude = np.multiply(angles, self._radians)
        assert self._geod
        normal = self._geod.a / np.sqrt(1 - self._geod.es * np.sin(latitude) ** 2)
        ring, height = normal * np.cos(latitude), normal * (1 - self._geod.es) * np.sin(latitude)
        return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), height], axis=-1)


def _stretched(values: np.ndarray, length: int) -> np.ndarray:
    """Interpolate evenly spaced rows to `length` rows."""
    place = np.linspace(0, len(values) - 1, length)
    below = place.astype(int)
    rise = np.diff(values, axis=0, append=values[-1:])
    return np.asarray(values[below] + rise[below] * (place - below)[:, None])
