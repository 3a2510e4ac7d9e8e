"""Classify a scene into a lazy, georeferenced xarray object."""

from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.cluster.packing import Portable, gdal_options
from tesela.layers import LAYERS, VALUES
from tesela.mapping.finishing import FinishedTiles


def lazy_map(classify: FinishedTiles, budget: Budget) -> xr.DataArray:
    """Codes or a layer on (y, x), after `class` or `band` if it has several. A chunk is a tile."""
    grid, legend = classify.grid, classify.source.legend
    box = GeoBox(grid.shape, grid.transform, grid.crs.to_wkt() if grid.crs else None)
    chunks = dask.array.core.normalize_chunks(classify.source.tile_shape(budget), grid.shape)
    coords: dict[Any, Any] = dict(xr_coords(box, dims=("y", "x")))
    frame, layer = classify.frame, classify.extras[0] if classify.extras else "codes"

    def chunk(work: Portable, block_info: dict[None, dict[str, Any]]) -> np.ndarray:
        (top, bottom), (left, right) = block_info[None]["array-location"][-2:]
        window = Window(left + frame.col_off, top + frame.row_off, right - left, bottom - top)
        values = work.perform(window).layers[layer]
        return values.reshape(block_info[None]["chunk-shape"])

    if classify.extras:
        name, dims, dtype = classify.extras[0], ["y", "x"], np.dtype(np.float32)
        attrs: dict[str, object] = {"nodata": np.nan}
        if name == VALUES and len(legend) == 1:
            name = attrs["quantity"] = legend.names[0]
        elif not (bands := LAYERS[name].bands):
            name, dims, chunks = "probability", ["class", *dims], ((len(legend),), *chunks)
            coords |= {"class": legend.codes, "name": ("class", legend.names)}
        elif len(bands) > 1:
            dims, chunks, coords["band"] = ["band", *dims], ((len(bands),), *chunks), list(bands)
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
    # A key of its own, so that a cluster sends the model to each worker and not with each task.
    name_of_work = f"model-{key}"
    work = Delayed(name_of_work, {name_of_work: Portable(classify, gdal_options())})
    data = dask.array.map_blocks(chunk, work, chunks=chunks, dtype=dtype, meta=meta, name=key)
    result = xr.DataArray(data, coords, dims, name, attrs)
    if grid.crs:
        result.encoding["grid_mapping"] = "spatial_ref"
    return result
