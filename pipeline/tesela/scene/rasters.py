"""Open rasters through GDAL, with its faults turned into plain errors."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from tesela.budget import GDAL_CACHE, Budget
from tesela.errors import ImageError, some
from tesela.scene.remote import http_settings, is_remote

_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")
_ONE_FILE = (".gpkg", ".geojson", ".csv", ".txt", ".tesela", ".json", ".zip", ".tar", ".gz")
_FLAGS = {  # that files of other kinds belong to
    **dict.fromkeys((".shp", ".gpkg", ".geojson", ".kml"), "--labels or --reference"),
    **dict.fromkeys((".yaml", ".yml"), "--config"),
    ".tesela": "--model",
}
# The files of these drivers only point to data, in ways that GDAL does not list.
_POINTERS = ("DAAS", "EEDAI", "GTI", "OGCAPI", "STACIT", "STACTA", "WCS", "WMS", "WMTS")

# A missing CRS is reported where it matters. Tiles open files on many threads, where a scoped
# filter is not safe.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class Caches:
    """The caches serve the whole process, so the latest budget holds for them."""

    block_bytes: int | None = None  # for blocks that straddle tiles; None for as they need


@contextmanager
def gdal_settings(budget: Budget | None = None) -> Iterator[None]:
    before = Caches.block_bytes
    Caches.block_bytes = budget.block_cache if budget else before
    try:
        with rasterio.Env(GDAL_CACHEMAX=budget.gdal_cache if budget else GDAL_CACHE):
            yield
    finally:
        Caches.block_bytes = before


@contextmanager
def open_raster(path: str) -> Iterator[DatasetReader]:
    try:
        with http_settings(path), rasterio.open(path) as dataset:
            if not dataset.count:
                parts = some(dataset.subdatasets) or "none"
                raise ImageError(f"{path} has no bands of its own. Name its parts instead: {parts}")
            if dataset.transform.is_identity and (dataset.gcps[0] or dataset.rpcs):
                raise ImageError(
                    f"{path} is placed only by control points or RPCs. "
                    "Put it on a map grid first, as gdalwarp does."
                )
            yield dataset
    except RasterioError as error:
        reason = str(error.__cause__ or error).removeprefix(f"{path}: ")
        remedy = " It is damaged or cut short: copy or download it again." * ("Block" in reason)
        remedy = remedy or _if_misplaced(path, reason)
        raise ImageError(f"Cannot read {path} as a raster: {reason.rstrip('.')}.{remedy}") from None


def _if_misplaced(path: str, reason: str) -> str:
    if "*" in path and "No such file" in reason:
        return " Only a shell expands *, so list the files."
    flag = _FLAGS.get(os.path.splitext(path)[1].lower())
    return f" Such a file goes after {flag}." if flag and "not recognized" in reason else ""


def dtypes_of(dataset: DatasetReader) -> list[np.dtype]:
    """NumPy has no complex integers, so rasterio reads them as floats."""
    return [np.dtype(name.replace("complex_int16", "complex64")) for name in dataset.dtypes]


def parts_of(path: str | Path) -> set[str]:
    """Every file that a dataset is made of: a Shapefile's siblings, a VRT's sources, and so on."""
    parts, waiting = set(), [str(path)]
    while waiting:
        if (part := waiting.pop()) in parts or is_remote(part):
            continue
        parts.add(part)
        stem, suffix = os.path.splitext(part)
        if suffix.lower() == ".shp":
            parts |= {stem + case(s) for s in _SHAPEFILE_PARTS for case in (str.lower, str.upper)}
        elif suffix.lower() not in _ONE_FILE:
            with suppress(RasterioError), rasterio.open(part) as dataset:
                waiting += dataset.files
    return parts


def stored_in(path: str) -> set[str] | None:
    """Every file that a raster's pixels come from, or None if they may come from elsewhere."""
    opened, files, waiting = set(), set(), [path]
    while waiting:
        if (name := waiting.pop()) in opened:
            continue
        if is_remote(name):
            return None
        opened.add(name)
        try:
            with rasterio.open(name) as dataset:
                if dataset.driver in _POINTERS or not dataset.files:
                    return None
                files.update(dataset.files)
                waiting += dataset.files + _unlisted_sources(dataset)
        except RasterioError:
            if name not in files and not os.path.isfile(name):  # no side file, nor raw pixels
                return None
            files.add(name)
    return files


def _unlisted_sources(dataset: DatasetReader) -> list[str]:
    """A VRT lists only the sources that are plain files, and not those of its mask."""
    if dataset.driver != "VRT":
        return []
    root = ElementTree.fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"])
    folder = os.path.dirname(dataset.name)
    return [
        os.path.join(folder if source.get("relativeToVRT") == "1" else "", source.text or "")
        for source in (*root.iter("SourceFilename"), *root.iter("SourceDataset"))
    ]
