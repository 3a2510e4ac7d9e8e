"""xarray objects, NetCDF files and Zarr stores as bands."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import odc.geo.xr
import xarray as xr
from affine import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

from tesela.errors import ImageError
from tesela.fingerprint import fingerprint
from tesela.paths import file_name
from tesela.scene.bands import Band
from tesela.scene.dates import distinct
from tesela.scene.grid import Grid

_UNEVEN = 0.5  # of a pixel; float32 coordinates are rough
_NODATA_KEYS = ("nodata", "_FillValue", "missing_value", "nodatavals")


@dataclass(frozen=True, eq=False)
class ArraySource:
    array: xr.DataArray  # (rows, columns) or (layers, rows, columns)
    dtype: np.dtype
    stored: tuple[str, int] | None = None  # its file, and its place among that file's sources

    def fingerprint(self) -> str | None:
        return fingerprint(self.stored[:1], self.stored[1]) if self.stored else None

    @property
    def block(self) -> tuple[int, int]:
        if chunks := self.array.chunks:
            return chunks[-2][0], chunks[-1][0]
        stored = self.array.encoding.get("preferred_chunks", {})
        return stored.get(self.array.dims[-2], 1), stored.get(self.array.dims[-1], 1)

    def read(self, layers: Sequence[int], window: Window) -> tuple[np.ndarray, None]:
        part = self.array.variable[(..., *window.toslices())]
        part = part[list(layers)] if part.ndim == 3 else part
        values = part.compute(scheduler="synchronous").values  # already inside a task
        values = values.astype(self.dtype, copy=False)
        return values if values.ndim == 3 else values[np.newaxis], None


def open_xarray(
    data: xr.DataArray | xr.Dataset, origin: str = "the array"
) -> tuple[Grid, list[Band]]:
    """The bands are a Dataset's variables, or lie along a dimension. One of dates is a series."""
    if not isinstance(data, xr.DataArray | xr.Dataset):
        kind = type(data).__name__
        raise ImageError(f"An image is files, a scene or an xarray object, not a {kind}.")
    dims = _spatial_dims(data)
    for dim in dims:
        steps = np.diff(data[dim].values.astype(float))
        if not data.sizes[dim] or (steps.size and np.ptp(steps) > _UNEVEN * abs(steps.mean())):
            raise ImageError(f"The xarray object's {dim} is empty or unevenly spaced.")
    variables = data.data_vars.values() if isinstance(data, xr.Dataset) else [data]
    rasters = [array for array in variables if set(dims) <= set(array.dims)]
    return _grid(data), [band for array in rasters for band in _variable(array, dims, origin)]


def open_cube(path: str) -> tuple[Grid, list[Band]]:
    """A NetCDF file or a Zarr store, north up."""
    is_zarr = os.path.isdir(path) or path.rstrip("/").lower().endswith(".zarr")
    try:
        with warnings.catch_warnings(action="ignore"):  # advice on how the file might be written
            data = xr.open_dataset(
                path,
                engine="zarr" if is_zarr else "netcdf4",
                mask_and_scale=False,
                decode_coords="all",
                decode_timedelta=False,
                cache=False,
            )
        rows = _spatial_dims(data)[0]
        if data[rows].size > 1 and rows in data.coords and data[rows][0] < data[rows][-1]:
            data = data.isel({rows: slice(None, None, -1)})
        grid, bands = open_xarray(data, file_name(path))
        sources: dict[Any, None] = dict.fromkeys(band.source for band in bands)
        own = {source: replace(source, stored=(path, i)) for i, source in enumerate(sources)}
        return grid, [replace(band, source=own[band.source]) for band in bands]
    except (OSError, ValueError, KeyError) as error:
        raise ImageError(f"Cannot read {path} as NetCDF or Zarr: {error}") from None


def _spatial_dims(data: xr.DataArray | xr.Dataset) -> tuple[str, str]:
    dims = odc.geo.xr.spatial_dims(data, relaxed=True)
    if dims is None:
        raise ImageError("The xarray object has no two spatial dimensions. Name them y and x.")
    return dims


def _grid(data: xr.DataArray | xr.Dataset) -> Grid:
    box, dims = data.odc.geobox, _spatial_dims(data)
    crs = CRS.from_wkt(box.crs.wkt) if box is not None and box.crs else None
    transform = box.transform if box is not None else Affine.identity()
    return Grid(crs, transform, data.sizes[dims[0]], data.sizes[dims[1]])


def _variable(array: xr.DataArray, dims: tuple[str, str], origin: str) -> list[Band]:
    array = array.squeeze([dim for dim in array.dims if dim not in dims and array.sizes[dim] == 1])
    times = [dim for dim in array.dims if array[dim].dtype.kind == "M"][:1]
    others = [dim for dim in array.dims if dim not in (*dims, *times)]
    if len(others) > 1:
        raise ImageError(f"The array has the dimensions {array.dims}. Stack {others} into one.")
    if not others:
        names = [None if array.name is None else str(array.name)]
    else:
        names = _names(array[others[0]].values, np.atleast_1d(array.attrs.get("long_name", ())))
    array = array.transpose(*others, *times, *dims)
    if not times:
        return _bands(array, names, origin)
    dates = array[times[0]].values.astype("datetime64[us]").tolist()
    if None in dates:
        raise ImageError(f"The {times[0]} of {origin} lacks a date. Drop that step, or date it.")
    bands = []
    for place, name in enumerate(names):
        series = array[place] if others else array
        steps = _bands(series, [name or f"band{place + 1}"] * len(dates), origin)
        bands += [replace(b, date=date) for b, date in zip(steps, distinct(dates), strict=True)]
    return bands


def _bands(array: xr.DataArray, names: Sequence[str | None], origin: str) -> list[Band]:
    is_unsigned = array.dtype == bool or str(array.attrs.get("_Unsigned")).lower() == "true"
    dtype = np.dtype(f"u{array.dtype.itemsize}") if is_unsigned else array.dtype.newbyteorder("=")
    declared = (array.attrs[key] for key in _NODATA_KEYS if key in array.attrs)
    nodata = np.ravel(next(declared, np.array(None))).tolist()[0]
    if is_unsigned and nodata:
        nodata %= 256**dtype.itemsize
    source = ArraySource(array, dtype)
    return [
        Band(
            source=source,
            layer=layer,
            origin=f"layer {layer + 1} of {origin}" if len(names) > 1 else origin,
            dtype=dtype,
            name=name,
            nodata=nodata,
            may_have_fill=nodata is None,
            scale=float(array.attrs.get("scale_factor", 1)),
            offset=float(array.attrs.get("add_offset", 0)),
            categorical=array.dtype == bool or "flag_meanings" in array.attrs,
        )
        for layer, name in enumerate(names)
    ]


def _names(labels: np.ndarray, long_names: np.ndarray) -> list[str | None]:
    """rioxarray numbers bands from 1, and leaves `long_name` as it was when they are reordered."""
    if labels.dtype.kind in "UO":
        return [str(label) for label in labels]
    if labels.dtype.kind in "iu" and labels.min() >= 1 and labels.max() <= len(long_names):
        long_names = long_names[labels - 1]
    if len(long_names) != len(labels):
        return [None] * len(labels)
    return [str(name) for name in long_names]


def with_coordinates_of(image: xr.DataArray | xr.Dataset, result: xr.DataArray) -> xr.DataArray:
    """The result on the image's own dimensions and coordinates, so that the two align exactly."""
    dims, own = _spatial_dims(image), _grid(image)
    if own.crs and not own.matches(_grid(result)):  # the user set another grid
        return result
    result = result.rename(dict(zip(("y", "x"), dims, strict=True)))
    return result.assign_coords({dim: image[dim].variable for dim in dims if dim in image.coords})
