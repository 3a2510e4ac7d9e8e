"""Vector layers as bands: a column burnt in, or the distance to the nearest geometry."""

import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import geopandas
import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from tesela.errors import ImageError, LabelError
from tesela.labels.burning import box_of, burn_parts
from tesela.labels.formats import lacks, spelt_as
from tesela.labels.placing import in_pixels
from tesela.labels.reading import crs_of, read_features
from tesela.legend import name_key
from tesela.paths import file_name
from tesela.scene.bands import Band, Layers, Source
from tesela.scene.cells import Cells
from tesela.scene.distances import Distances
from tesela.scene.grid import Grid, describe_extent
from tesela.settings.image import ImageSettings

_LAYER = "|layername="  # as QGIS writes it
_CODES = 2**24 - 1  # float32 holds them all


def vector_bands(grid: Grid, settings: ImageSettings) -> Iterator[tuple[str, Band]]:
    """Each band, and the file that it comes from."""
    for text in settings.burn:
        source, _, column = text.rpartition(":")
        if os.path.exists(text) or not source or set(column) & set("/\\&="):
            source, column = text, ""
        path, name, frame = _read(source, grid)
        values, is_text = _values(frame, column, name) if column else (np.ones(len(frame)), True)
        burnt = _burnt(frame, values, grid)
        if not len(burnt.within(Window(0, 0, grid.width, grid.height))):
            extent = describe_extent(tuple(frame.total_bounds), crs_of(frame))
            raise ImageError(f"{name} does not overlap the image: {extent}, against {grid}.")
        is_codes = is_text or name_key(column) in map(name_key, settings.categorical)
        yield path, _band(Cells(burnt, grid), path, column or name, is_codes)
    for text in settings.distance:
        path, name, frame = _read(text, grid)
        if not (grid.crs and frame.crs and frame.crs.geodetic_crs):
            raise ImageError(
                f"The distance to {name} needs a CRS on the Earth. The image has {grid}."
            )
        areas = frame[frame.geom_type == "Polygon"]
        inside = Cells(_burnt(areas, np.ones(len(areas)), grid), grid)
        distances = Distances.to(frame.geometry.to_numpy(), frame.crs, grid, inside)
        yield path, _band(distances, path, f"distance_{name}", categorical=False)


@dataclass(frozen=True, eq=False)
class Burnt:
    """0 where there is no geometry. Where several lie, the last counts."""

    shapes: shapely.STRtree  # in the pixels of the grid
    values: np.ndarray
    block = (1, 1)

    def within(self, window: Window) -> np.ndarray:
        return np.sort(self.shapes.query(box_of(window)))

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        burnt = np.zeros((int(window.height), int(window.width)), np.float32)
        if len(near := self.within(window)):
            top = burn_parts(self.shapes.geometries[near], np.arange(len(near)), window)
            burnt[top >= 0] = self.values[near][top[top >= 0]]
        return [burnt], None


def _band(source: Source, path: str, name: str, categorical: bool) -> Band:
    dtype = np.dtype(np.float32)
    return Band(
        source, 0, file_name(path), dtype, name, may_have_fill=False, categorical=categorical
    )


def _burnt(frame: geopandas.GeoDataFrame, values: np.ndarray, grid: Grid) -> Burnt:
    return Burnt(shapely.STRtree(in_pixels(frame.geometry.to_numpy(), crs_of(frame), grid)), values)


def _read(source: str, grid: Grid) -> tuple[str, str, geopandas.GeoDataFrame]:
    """The file, the layer's name, and its single parts. Without a CRS, they are in the grid's."""
    path, _, layer = source.partition(_LAYER)
    try:
        frame = read_features(path, layer or None)
    except LabelError as error:
        naming = f"'{file_name(path)}{_LAYER}NAME'"
        raise ImageError(str(error).replace("--layer", naming)) from None
    frame = frame.explode().explode()  # a collection may hold multi-part geometries
    frame = frame[~shapely.is_missing(frame.geometry.to_numpy()) & ~frame.is_empty]
    if frame.empty:
        raise ImageError(f"{file_name(path)} has no geometries.")
    frame = frame.set_crs(grid.crs.to_wkt()) if grid.crs and not frame.crs else frame
    return path, layer or PurePath(file_name(path)).stem, frame


def _values(frame: geopandas.GeoDataFrame, column: str, name: str) -> tuple[np.ndarray, bool]:
    """Text becomes a checksum, so that it has the same code in every file. Empty values are 0."""
    columns = list(frame.columns.drop(frame.geometry.name))
    if not (found := spelt_as(column, columns)):
        raise ImageError(lacks(name, "column", column, columns))
    values = frame[found]
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float).fillna(0).to_numpy(), False
    texts = values.astype("string").fillna("").map(name_key)
    codes = {text: zlib.crc32(text.encode()) % _CODES + 1 if text else 0 for text in texts.unique()}
    if len(set(codes.values())) < len(codes):
        raise ImageError(
            f"Two of the {len(codes):,} texts in '{column}' share a code. Use numbers."
        )
    return texts.map(codes).to_numpy(float), True
