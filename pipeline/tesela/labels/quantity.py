"""Labels that measure a quantity. They are all of one class, and each mark has its value."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np
from rasterio.windows import Window

from tesela.errors import SettingsError
from tesela.labels.marks import Labels, Marks
from tesela.labels.raster import RasterLabels
from tesela.legend import LandClass, Legend, tidy_name
from tesela.paths import file_name
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import Grid

_USUAL_FILL = (-999, -9999, -32768, 65535)
_HUGE = 1e30  # the ends of float32 are fill too


class _Quantity(LandClass):
    def __str__(self) -> str:
        return self.name


def legend_of(quantity: str) -> Legend:
    return Legend((_Quantity(0, tidy_name(quantity) or "value"),))


def measures_quantity(labels: Labels) -> bool:
    return any(isinstance(entry, _Quantity) for entry in labels.legend.classes)


def ignored_values(words: Sequence[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        raise SettingsError(
            f"In a regression, --ignore takes numbers such as -9999, not {','.join(words)}."
        ) from None


def unscaled(raster: ClassMap, stored: np.ndarray) -> np.ndarray:
    """Stored numbers as the float64 values that the file says they stand for."""
    band = raster.scene.bands[0]
    return np.asarray(stored.astype(np.float64) * band.scale + band.offset)


def on_fill(extremes: Sequence[float], path: str, flag: str = "--ignore") -> Iterator[str]:
    for value in extremes:
        if value in _USUAL_FILL or abs(value) > _HUGE:
            yield f"{path} holds {value:.17g}. If that means no data, add {flag}={value:.17g}."


class RasterValues(RasterLabels):
    """Values to ignore are as stored, like nodata."""

    def __init__(self, raster: ClassMap, grid: Grid, ignore: Sequence[str]) -> None:
        super().__init__(raster, grid, ())
        self._unwanted, band = ignored_values(ignore), raster.scene.bands[0]
        if band.dtype.kind == "f":
            self._unwanted = np.array(self._unwanted, band.dtype).tolist()
        self.legend = legend_of(band.name or PurePosixPath(file_name(raster.path)).stem)

    def marks(self, window: Window) -> Marks:
        stored, labelled = self.read(window)
        rows, columns = np.nonzero(labelled & ~np.isin(stored, self._unwanted))
        zeros = np.zeros(len(rows), np.int32)
        values = unscaled(self._classes, stored[rows, columns])
        return Marks(rows + window.row_off, columns + window.col_off, zeros, zeros, values)
