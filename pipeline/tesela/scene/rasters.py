"""Open rasters through GDAL, with its faults turned into plain errors."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from tesela.errors import ImageError, some
from tesela.scene.remote import http_settings, is_remote

# Tiles are whole blocks and each is read once, so a larger cache would only hold memory.
_CACHE_BYTES = 64 * 2**20
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")
_ONE_FILE = (".gpkg", ".geojson", ".csv", ".txt", ".tesela", ".json", ".zip", ".tar", ".gz")

# A missing CRS is reported where it matters. Tiles open files on many threads, where a scoped
# filter is not safe.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


def gdal_settings() -> rasterio.Env:
    return rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES)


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
        raise ImageError(f"Cannot read {path} as a raster: {reason}") from None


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
