"""A scene as a lazy, georeferenced xarray object."""

from functools import partial
from typing import Any
from uuid import uuid4

import dask.array
import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox
from odc.geo.xr import xr_coords
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.cluster.packing import Portable, gdal_options
from tesela.features import compute_features
from tesela.features.variables import bands_alone, dates_of, variables_of
from tesela.scene.scene import Scene

_TILE_PIXELS = 2**22


def as_dataset(scene: Scene) -> xr.Dataset:
    grid, count = scene.grid, len(scene.bands)
    tile = Budget.of().tile_shape(
        grid.shape, scene.block, scene.pixel_bytes + 4 * count, _TILE_PIXELS
    )
    values = dask.array.map_blocks(
        partial(_chunk, Portable(partial(_values, scene), gdal_options())),
        chunks=dask.array.core.normalize_chunks((count, *tile), (count, *grid.shape)),
        meta=np.empty((0, 0, 0), np.float32),
        name=f"scene-{uuid4().hex}",
    )
    box = GeoBox(grid.shape, grid.transform, grid.crs.to_wkt() if grid.crs else None)
    coords: dict[Any, Any] = dict(xr_coords(box, dims=("y", "x")))
    arrays = {}
    for name, bands in zip(bands_alone(scene.bands).inputs, variables_of(scene.bands), strict=True):
        if dates := dates_of(scene.bands, bands):
            array = xr.DataArray(values[bands], coords | {"time": list(dates)}, ("time", "y", "x"))
        else:
            array = xr.DataArray(values[bands[0]], coords, ("y", "x"))
        array.attrs["nodata"] = np.nan
        array.encoding = {"grid_mapping": "spatial_ref"} if grid.crs else {}
        arrays[name] = array
    return xr.Dataset(dict(zip(arrays, xr.align(*arrays.values(), join="outer"), strict=True)))


def _chunk(work: Portable, block_info: dict[None, dict[str, Any]]) -> np.ndarray:
    return work.perform(Window.from_slices(*block_info[None]["array-location"][1:]))


def _values(scene: Scene, window: Window) -> np.ndarray:
    raw, masks = scene.read_layers(window)
    with np.errstate(over="ignore"):  # of nodata at the end of its type's range
        values = compute_features(raw, scene.scaling)
    for layer, valid in zip(values, masks, strict=True):
        if valid is not None:
            layer[~valid] = np.nan
    return values
