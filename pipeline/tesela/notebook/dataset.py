"""A scene as a lazy, georeferenced xarray object."""

from functools import partial

import numpy as np
import xarray as xr
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.features import scaled_bands
from tesela.features.variables import bands_alone, dates_of, variables_of
from tesela.mapping.chunks import coordinates_of, lazy_array
from tesela.scene.scene import Scene

_TILE_PIXELS = 2**22


def as_dataset(scene: Scene) -> xr.Dataset:
    grid, count = scene.grid, len(scene.bands)
    tile = Budget.of().tile_shape(
        grid.shape, scene.block, scene.pixel_bytes + 4 * count, _TILE_PIXELS
    )
    work, shape = partial(_values, scene), (count, *grid.shape)
    values = lazy_array(work, shape, tile, np.dtype(np.float32), "scene")
    coords = coordinates_of(grid)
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


def _values(scene: Scene, window: Window) -> np.ndarray:
    raw, masks = scene.read_layers(window)
    with np.errstate(over="ignore"):  # of nodata at the end of its type's range
        values = scaled_bands(raw, scene.scaling)
    for layer, valid in zip(values, masks, strict=True):
        if valid is not None:
            layer[~valid] = np.nan
    return values
