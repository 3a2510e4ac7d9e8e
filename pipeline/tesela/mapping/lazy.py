"""Classify a scene into a lazy, georeferenced xarray object."""

from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.mapping.finishing import FinishedTiles


def lazy_map(classify: FinishedTiles, budget: Budget) -> xr.DataArray:
    """Codes on (y, x), or probabilities on (class, y, x). Each chunk is one tile."""
    grid, legend = classify.grid, classify.source.legend
    box = GeoBox(grid.shape, grid.transform, grid.crs.to_wkt() if grid.crs else None)
    chunks = dask.array.core.normalize_chunks(classify.source.tile_shape(budget), grid.shape)
    coords: dict[Any, Any] = dict(xr_coords(box, dims=("y", "x")))

    def chunk(block_info: dict[None, dict[str, list[tuple[int, int]]]]) -> np.ndarray:
        (top, bottom), (left, right) = block_info[None]["array-location"][-2:]
        frame = classify.frame
        tile = classify(
            Window(left + frame.col_off, top + frame.row_off, right - left, bottom - top)
        )
        return tile.layers["probabilities" if classify.extras else "codes"]

    if classify.extras:
        name, dims, dtype = "probability", ["class", "y", "x"], np.dtype(np.float32)
        chunks = ((len(legend),), *chunks)
        coords |= {"class": legend.codes, "name": ("class", legend.names)}
        attrs: dict[str, object] = {"nodata": np.nan}
    else:
        name, dims, dtype = "class", ["y", "x"], legend.dtype
        attrs = {
            "nodata": legend.nodata,
            "codes": legend.codes.tolist(),
            "names": legend.names,
            "colours": [entry.colour for entry in legend.classes],
        }
    meta = np.empty((0,) * len(dims), dtype)
    key = f"classify-{uuid4().hex}"  # spares Dask from hashing the model
    data = dask.array.map_blocks(chunk, chunks=chunks, dtype=dtype, meta=meta, name=key)
    result = xr.DataArray(data, coords, dims, name, attrs)
    if grid.crs:
        result.encoding["grid_mapping"] = "spatial_ref"
    return result
