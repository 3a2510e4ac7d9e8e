"""Work on windows as a lazy array, and the coordinates that place it."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
from dask.delayed import Delayed
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords
from rasterio.windows import Window

from tesela.cluster.packing import Portable, gdal_options
from tesela.scene.grid import Grid


def lazy_array(
    work: Callable[[Window], np.ndarray],
    shape: tuple[int, ...],
    tile: tuple[int, int],
    dtype: np.dtype,
    title: str,
) -> dask.array.Array:
    """`shape` ends in rows and columns. A chunk is a tile, with all of any axis before those."""
    name = f"{title}-{uuid4().hex}"  # spares Dask from hashing the work
    # A key of its own, so that a cluster sends the work to each worker and not with each task.
    key = f"work-{name}"
    shared = Delayed(key, {key: Portable(work, gdal_options())})
    chunks = dask.array.core.normalize_chunks((*shape[:-2], *tile), shape)
    meta = np.empty((0,) * len(shape), dtype)
    return dask.array.map_blocks(_chunk, shared, chunks=chunks, dtype=dtype, meta=meta, name=name)


def coordinates_of(grid: Grid) -> dict[Any, Any]:
    box = GeoBox(grid.shape, grid.transform, grid.crs.to_wkt() if grid.crs else None)
    return dict(xr_coords(box, dims=("y", "x")))


def _chunk(work: Portable, block_info: dict[None, dict[str, Any]]) -> np.ndarray:
    window = Window.from_slices(*block_info[None]["array-location"][-2:])
    return np.reshape(work.perform(window), block_info[None]["chunk-shape"])
