"""Classify a scene into a lazy, georeferenced xarray object."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.layers import LAYERS, VALUES
from tesela.legend import Legend
from tesela.mapping.chunks import coordinates_of, lazy_array
from tesela.mapping.finishing import FinishedTiles


class _Labelling(NamedTuple):
    name: str
    attrs: dict[str, Any]
    sizes: dict[str, int]  # of the dimension before y and x, if there is one
    coords: dict[str, Any]


def lazy_map(tiles: FinishedTiles, budget: Budget) -> xr.DataArray:
    """Codes or a layer on (y, x), after `class` or `band` if it has several. A chunk is a tile."""
    grid, legend = tiles.grid, tiles.source.legend
    layer = tiles.extras[0] if tiles.extras else "codes"
    name, attrs, sizes, coords = _labelling(layer, legend)
    dtype = legend.dtype if layer == "codes" else np.dtype(np.float32)
    work, shape = partial(_layer_of, tiles, layer), (*sizes.values(), *grid.shape)
    data = lazy_array(work, shape, tiles.source.tile_shape(budget), dtype, "classify")
    result = xr.DataArray(data, coordinates_of(grid) | coords, [*sizes, "y", "x"], name, attrs)
    if grid.crs:
        result.encoding["grid_mapping"] = "spatial_ref"
    return result


def _layer_of(tiles: FinishedTiles, layer: str, window: Window) -> np.ndarray:
    left, top = window.col_off + tiles.frame.col_off, window.row_off + tiles.frame.row_off
    return tiles(Window(left, top, window.width, window.height)).layers[layer]


def _labelling(layer: str, legend: Legend) -> _Labelling:
    if layer == "codes":
        key = {"codes": legend.codes.tolist(), "names": legend.names}
        colours = [entry.colour for entry in legend.classes]
        return _Labelling("class", {"nodata": legend.nodata, **key, "colours": colours}, {}, {})
    attrs = {"nodata": np.nan}
    if layer == VALUES and len(legend) == 1:
        return _Labelling(legend.names[0], {**attrs, "quantity": legend.names[0]}, {}, {})
    if not (bands := LAYERS[layer].bands):
        coords = {"class": legend.codes, "name": ("class", legend.names)}
        return _Labelling("probability", attrs, {"class": len(legend)}, coords)
    if len(bands) > 1:
        return _Labelling(layer, attrs, {"band": len(bands)}, {"band": list(bands)})
    return _Labelling(layer, attrs, {}, {})
