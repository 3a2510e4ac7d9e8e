"""Open rasters through GDAL, with its faults turned into plain errors."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from tesela.budget import GDAL_CACHE, Budget
from tesela.errors import ImageError, some
from tesela.scene.remote import http_settings

_FLAGS = {  # that files of other kinds belong to
    **dict.fromkeys((".shp", ".gpkg", ".geojson", ".kml"), "--labels or --reference"),
    **dict.fromkeys((".yaml", ".yml"), "--config"),
    ".tesela": "--model",
}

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
