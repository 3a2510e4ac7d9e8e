"""Read any vector file, or any table with coordinates, as features."""

import os
import warnings
from collections import Counter
from pathlib import PurePosixPath
from zipfile import ZipFile

import geopandas
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from tesela.errors import LabelError
from tesela.labels import coordinates
from tesela.labels.formats import (
    KML,
    PARQUET,
    TABLES,
    WORKBOOKS,
    choose_layer,
    is_litter,
    reading,
    suffix_of,
)
from tesela.labels.kml import read_kml
from tesela.labels.sheets import read_sheet
from tesela.redaction import note_signature

_ZIPPED = (".shp", ".gpkg", ".gdb", ".geojson", ".fgb", ".tab")


def read_features(
    path: str, layer: str | None = None, crs: CRS | None = None
) -> geopandas.GeoDataFrame:
    """`layer` is also a workbook's sheet or a KML folder. `crs` replaces the file's own.

    A row without coordinates has no geometry, and a file without a CRS gives none.
    """
    note_signature(path)
    suffix = suffix_of(path)
    if layer and suffix in (*TABLES, *PARQUET) and suffix not in WORKBOOKS:
        raise LabelError(f"{path} has no layers, so it has no '{layer}'. Leave the layer out.")
    if suffix in TABLES:
        table = read_sheet(path, coordinates.is_header, coordinates.NEEDS, layer)
        frame = coordinates.as_features(table, path, bool(crs and crs.is_projected))
    elif suffix in KML:
        frame = read_kml(path, layer)
    elif suffix in PARQUET:
        frame = _read_parquet(path)
    else:
        frame = _read_with_gdal(path, layer)
    if frame.empty:
        raise LabelError(f"{path} has no features.")
    frame = frame.reset_index(drop=True)
    return frame.set_crs(crs.to_wkt(), allow_override=True) if crs else frame


def crs_of(frame: geopandas.GeoDataFrame) -> CRS | None:
    return CRS.from_wkt(frame.crs.to_wkt()) if frame.crs else None


def _read_parquet(path: str) -> geopandas.GeoDataFrame:
    with reading(path):
        os.stat(path)  # Arrow's error for a missing file gives no reason
        try:
            frame = geopandas.read_parquet(path)
        except ValueError as error:
            reason = str(error).splitlines()[0]
            raise LabelError(f"Cannot read {path} as GeoParquet: {reason}") from None
    spare = frame.select_dtypes("geometry").columns.drop(frame.geometry.name)
    return frame.drop(columns=spare).reset_index(drop=frame.index.name is None)


def _read_with_gdal(path: str, layer: str | None) -> geopandas.GeoDataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):  # about what is repaired and counted later
            layers = _layers(path)
            source, name = layers[choose_layer(layers, layer, path)]
            return pyogrio.read_dataframe(source, layer=name, on_invalid="fix")
    except (DataSourceError, DataLayerError, UnicodeError) as error:
        reason = str(error).removeprefix(f"{path}: ").partition("; It might help")[0]
        raise LabelError(f"Cannot read {path}: {reason}") from None


def _layers(path: str) -> dict[str, tuple[str, str]]:
    """The dataset and name of each layer with geometries. Namesakes are told by their files."""
    found = [
        (member, source, name)
        for member, source in _datasets(path).items()
        for name, geometry in pyogrio.list_layers(source)
        if geometry
    ]
    count = Counter(name for _, _, name in found)
    return {n if count[n] == 1 else f"{member}/{n}": (source, n) for member, source, n in found}


def _datasets(path: str) -> dict[str, str]:
    """The file itself, or the datasets anywhere in a zip."""
    if suffix_of(path) != ".zip" or path.startswith("/vsi") or "://" in path:
        return {"": path}
    with reading(path), ZipFile(path) as archive:
        names = [PurePosixPath(name) for name in archive.namelist() if not is_litter(name)]
    members = {str(m) for name in names for m in (name, name.parent) if m.suffix.lower() in _ZIPPED}
    if not members:
        raise LabelError(f"{path} holds no Shapefile or GeoPackage. Unzip it and give the file.")
    return {member: f"/vsizip/{{{os.path.abspath(path)}}}/{member}" for member in sorted(members)}
