"""Pictures of scenes and maps, on axes in the units of their CRS."""

import os

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.legend import LandClass, Legend, require_codes
from tesela.mapping.origin import quantity_of
from tesela.notebook.charts import MOST_SHOWN, label
from tesela.palette import coloured
from tesela.report.canvas import canvas_of, stored_values
from tesela.report.preview import composite_on, map_on
from tesela.report.wording import colour
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import Grid
from tesela.scene.opening import as_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene


def image(scene: Scene, ax: Axes) -> None:
    canvas = canvas_of(scene.grid)
    with gdal_settings():
        brightness, caption = composite_on(scene, canvas, Budget.of())
    colours = np.broadcast_to(np.nan_to_num(brightness), (3, *canvas.shape))
    _show(np.dstack([*colours, np.isfinite(brightness[0])]), canvas, ax)
    ax.set_title(caption, parse_math=False)


def stored_map(path: str | os.PathLike[str], ax: Axes) -> None:
    with gdal_settings():
        mapped = ClassMap.open(os.path.expanduser(path))
        canvas = canvas_of(mapped.grid)
        quantity = quantity_of(mapped.path)
        stored = map_on(mapped, canvas, Budget.of(), overviews=bool(quantity))
    if quantity:
        return _values(stored, quantity, canvas, ax)
    return _classes(stored, mapped.legend, canvas, ax)


def lazy_map(array: xr.DataArray, ax: Axes) -> None:
    """The legend, or the quantity, is in the attributes that `model.classify` sets."""
    quantity = array.attrs.get("quantity")
    if array.ndim != 2 or not (quantity or {"codes", "names", "colours"} <= array.attrs.keys()):
        raise ImageError(
            f"The array '{array.name}' is no class map from model.classify. "
            "Give a map's path, or use the array's own .plot()."
        )
    scene = as_scene(array, {})[0]
    canvas = canvas_of(scene.grid)
    stored = stored_values(scene, [0], canvas, np.indices(canvas.shape), Budget.of())[0]
    if quantity:
        return _values(stored, quantity, canvas, ax)
    entries = (array.attrs[key] for key in ("codes", "names", "colours"))
    return _classes(stored, Legend(tuple(map(LandClass, *entries))), canvas, ax)


def _values(values: np.ndarray, quantity: str, canvas: Grid, ax: Axes) -> None:
    _show(values, canvas, ax)
    ax.figure.colorbar(ax.images[-1], ax=ax, label=label(quantity))


def _classes(codes: np.ndarray, legend: Legend, canvas: Grid, ax: Axes) -> None:
    """The key has the largest of the classes in sight."""
    seen, counts = np.unique(codes[np.isfinite(codes)], return_counts=True)
    require_codes(seen, "The map")
    classes = coloured(legend.of_codes(seen)).classes
    colours = to_rgba_array([*(colour(entry.colour) for entry in classes), "none"])
    _show(colours[np.searchsorted(seen, codes)], canvas, ax)  # NaN sorts last
    keyed = np.sort(np.argsort(-counts)[:MOST_SHOWN])
    handles = [Patch(color=colours[k]) for k in keyed]
    names = [label(classes[k].name) for k in keyed]
    ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _show(colours: np.ndarray, canvas: Grid, ax: Axes) -> None:
    (left, top), *_, (right, bottom) = canvas.corners
    aspect = abs(canvas.transform.a / canvas.transform.e)
    ax.imshow(colours, extent=(left, right, bottom, top), aspect=aspect, interpolation="nearest")
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.locator_params(nbins=4)
