"""Labels given as polygons, lines or points."""

from collections.abc import Callable

import geopandas
import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from tesela.errors import LabelError
from tesela.labels.burning import Shapes
from tesela.labels.columns import LabelColumn
from tesela.labels.design import design_columns, read_design
from tesela.labels.marks import SUGGESTED, Marks, no_overlap
from tesela.labels.placing import place
from tesela.labels.reading import crs_of
from tesela.legend import name_key
from tesela.scene.grid import Grid


class VectorLabels:
    def __init__(
        self,
        path: str,
        frame: geopandas.GeoDataFrame,
        grid: Grid,
        field: str | None,
        read_column: Callable[[pd.DataFrame, str | None, str], LabelColumn],
    ) -> None:
        """The frame's index counts its rows. `read_column` takes a table, a field and a path."""
        self.path, self._grid = path, grid
        geometries = shapely.force_2d(frame.geometry.to_numpy())
        drawn = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        if not drawn.any():
            raise LabelError(f"No feature of {path} has a geometry.")
        carried = design_columns(frame)
        ranks = [c for c in frame if name_key(c) == SUGGESTED and field != SUGGESTED]
        self.is_suggested = any(pd.to_numeric(frame[c], errors="coerce").max() > 0 for c in ranks)

        attributes = frame.drop(columns=[frame.geometry.name, *carried, *ranks])
        column = read_column(attributes[drawn], field, path)
        self.field, self.legend, self._values = column.field, column.legend, column.values
        codes, used = column.codes.to_numpy().astype(np.int32), column.codes.index.to_numpy()
        self.expected_codes: list[int] = np.unique(codes).tolist() if self._values is None else []
        if not len(used):
            label = "class" if self._values is None else "value"
            raise LabelError(f"No feature of {path} has both a geometry and a {label} to use.")
        self.design = read_design(frame[carried], used, path) if carried else None

        placed, self._notes = place(geometries[used], crs_of(frame), grid, path)
        broken = ~shapely.is_valid(placed) & ~shapely.is_missing(placed)
        placed[broken] = shapely.make_valid(placed[broken], method="structure")
        self._shapes = Shapes(placed, codes, used, grid)
        if self._shapes.outside == len(used):
            raise no_overlap(path, tuple(frame.total_bounds), crs_of(frame), grid)
        self.conflicts: dict[Window, int] = {}
        self._counts = {
            "features skipped for an empty label": column.empty,
            "features skipped for missing coordinates or an empty geometry": (~drawn).sum(),
            "invalid geometries repaired": broken.sum(),
            "features outside the raster": self._shapes.outside,
            "polygons that cover no pixel's centre, each used for one pixel": self._shapes.tiny,
        }
        classes = self.legend.of_codes(self.expected_codes).classes
        if [c.code for c in classes if not c.is_named] == [0] and len(classes) > 2:
            self._notes.append(f"{path}: only class 0 has no name. If it is no class: --ignore 0.")

    def windows(self, shape: tuple[int, int]) -> list[Window]:
        return self._shapes.touched(self._grid.windows(shape))

    def marks(self, window: Window) -> Marks:
        marks, self.conflicts[window] = self._shapes.burn(window)
        if self._values is None:
            return marks
        return marks._replace(code=np.zeros_like(marks.code), value=self._values[marks.code])

    def feature_of(self, group: np.ndarray) -> np.ndarray:
        return np.asarray(self._shapes.feature[group])

    def notes(self) -> list[str]:
        labels = "classes" if self._values is None else "different values"
        overlap = {f"pixels left out because {labels} overlap": sum(self.conflicts.values())}
        counts = (self._counts | overlap).items()
        return self._notes + [f"{self.path}: {what}: {count:,}." for what, count in counts if count]
