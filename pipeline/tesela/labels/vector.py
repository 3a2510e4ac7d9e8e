"""Labels given as polygons, lines or points."""

from collections.abc import Sequence
from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import shapely
from rasterio.crs import CRS
from rasterio.windows import Window

from tesela.errors import LabelError
from tesela.labels.burning import Shapes
from tesela.labels.classes import read_classes
from tesela.labels.fields import choose_field, design_columns
from tesela.labels.marks import HECTARES, PIXELS, STRATUM, SUGGESTED, Marks, no_overlap
from tesela.labels.numbers import plain_digits, read_numbers
from tesela.labels.placing import place
from tesela.labels.styling import apply_legend, codes_by_name
from tesela.legend import Legend, name_key
from tesela.scene.grid import Grid


class VectorLabels:
    _LABEL, _LABELS = "class", "classes"

    def __init__(
        self,
        path: str,
        frame: geopandas.GeoDataFrame,
        grid: Grid,
        field: str | None,
        ignore: Sequence[str],
        field_is_hint: bool,
        listed: Legend | None,
        is_reference: bool = False,
    ) -> None:
        self.path, self._grid = path, grid
        geometries = shapely.force_2d(frame.geometry.to_numpy())
        drawn = ~shapely.is_missing(geometries) & ~shapely.is_empty(geometries)
        if not drawn.any():
            raise LabelError(f"No feature of {path} has a geometry.")
        carried = design_columns(frame)
        ranks = [column for column in frame if name_key(column) == SUGGESTED != field]
        self.is_suggested = any(pd.to_numeric(frame[c], errors="coerce").max() > 0 for c in ranks)
        self.table = frame.drop(columns=[frame.geometry.name, *carried, *ranks])
        codes, is_empty = self._read_column(
            self.table[drawn], field, ignore, field_is_hint, listed, is_reference
        )
        codes = codes.reindex(frame.index)
        used = np.flatnonzero(codes.notna())
        if not len(used):
            raise LabelError(
                f"No feature of {path} has both a geometry and a {self._LABEL} to use."
            )
        self.design = _design(frame[carried], used, path) if carried else None
        crs = CRS.from_wkt(frame.crs.to_wkt()) if frame.crs else None
        placed, self._notes = place(geometries[used], crs, grid, path)
        broken = ~shapely.is_valid(placed) & ~shapely.is_missing(placed)
        placed[broken] = shapely.make_valid(placed[broken], method="structure")
        self._shapes = Shapes(placed, codes.to_numpy()[used].astype(np.int32), used, grid)
        if self._shapes.outside == len(used):
            raise no_overlap(path, tuple(frame.total_bounds), crs, grid)
        self._counts = {
            "features skipped for an empty label": is_empty.sum(),
            "features skipped for missing coordinates or an empty geometry": (~drawn).sum(),
            "invalid geometries repaired": broken.sum(),
            "features outside the raster": self._shapes.outside,
            "polygons that cover no pixel's centre, each used for one pixel": self._shapes.tiny,
        }
        classes = self.legend.of_codes(self.expected_codes).classes
        if [c.code for c in classes if not c.is_named] == [0] and len(classes) > 2:
            self._notes.append(f"{path}: only class 0 has no name. If it is no class: --ignore 0.")
        self.conflicts: dict[Window, int] = {}

    def _read_column(
        self,
        table: pd.DataFrame,
        field: str | None,
        ignore: Sequence[str],
        field_is_hint: bool,
        listed: Legend | None,
        is_reference: bool,
    ) -> tuple[pd.Series, pd.Series]:
        """The codes of the rows to use, and which rows have no label. It sets the legend."""
        self.field = choose_field(table, field, field_is_hint, self.path)
        codes, legend = read_classes(table, self.field, self.path, is_reference)
        is_empty = codes.isna()
        if listed:
            codes, legend, ignore = _restyle(codes, legend, listed, ignore, self.path)
        self.legend, ignored = legend, legend.find_all(ignore)
        self.expected_codes = sorted({int(code) for code in codes.dropna().unique()} - {*ignored})
        return codes[codes.isin(self.expected_codes)], is_empty

    def windows(self, shape: tuple[int, int]) -> list[Window]:
        return self._shapes.touched(self._grid.windows(shape))

    def marks(self, window: Window) -> Marks:
        marks, self.conflicts[window] = self._shapes.burn(window)
        return marks

    def feature_of(self, group: np.ndarray) -> np.ndarray:
        return np.asarray(self._shapes.feature[group])

    def notes(self) -> list[str]:
        overlap = {f"pixels left out because {self._LABELS} overlap": sum(self.conflicts.values())}
        counts = (self._counts | overlap).items()
        return self._notes + [f"{self.path}: {what}: {count:,}." for what, count in counts if count]


def _restyle(
    codes: pd.Series, legend: Legend, listed: Legend, ignore: Sequence[str], path: str
) -> tuple[pd.Series, Legend, list[str]]:
    """The codes and legend under a legend file, and what is still to be ignored.

    Classes that are ignored by their own names go first, so the file need not list them.
    """
    unwanted = set(map(name_key, ignore))
    kept = [entry.code for entry in legend.classes if name_key(entry.name) not in unwanted]
    rest = [word for word in ignore if name_key(word) not in map(name_key, legend.names)]
    codes, legend = codes.where(codes.isin(kept)), legend.of_codes(kept)
    if legend.from_text and not listed.from_text:
        code_of = codes_by_name(legend, listed, path)
        classes = tuple(replace(entry, code=code_of[entry.code]) for entry in legend.classes)
        codes, legend = codes.map(code_of), Legend(classes)
    return codes, apply_legend(legend, listed, path), rest


def _design(carried: pd.DataFrame, used: np.ndarray, path: str) -> pd.DataFrame:
    """A conversion may have left the design's numbers as text, with decimal commas."""
    design = pd.DataFrame(carried).rename(columns=name_key)
    for column in design.filter([STRATUM, HECTARES, PIXELS]).select_dtypes(exclude="number"):
        text = plain_digits(design[column])
        numbers = read_numbers(text)
        unread = text[numbers.isna() & (text != "")]
        if unread.empty:
            design[column] = numbers
        elif column != STRATUM:
            raise LabelError(
                f"In {path}, {column} is '{unread.iloc[0]}', which is no number, or can be read "
                "in two ways. Write it like 1234.5."
            )
    if design[STRATUM].dtype.kind == "f" and (design[STRATUM] % 1 == 0).all():
        design[STRATUM] = design[STRATUM].astype(np.int64)
    return design.assign(labelled=design.index.isin(used))
