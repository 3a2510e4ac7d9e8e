"""What a scene or a class map looks like on a canvas. NaN is no data."""

import math
from datetime import datetime
from itertools import product

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.features import scaled_bands
from tesela.report.canvas import stored_values
from tesela.report.composite import composite_of
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import Grid
from tesela.scene.scene import Scene

_STRETCH = (2, 98)  # percentiles
_SPOTS = (1 / 6, 1 / 2, 5 / 6)  # of each side, at which to look for clouds
_READ_WHOLE = 2**27  # pixels; overviews made elsewhere may average codes, so are a last resort


def composite_on(scene: Scene, canvas: Grid, budget: Budget) -> tuple[np.ndarray, str]:
    """Red, green and blue, or one band of grey, from 0 to 1; and a caption."""
    bands, caption = composite_of(scene.bands, _clearest_date(scene))
    raw = stored_values(scene, bands, canvas, np.indices(canvas.shape), budget, overviews=True)
    values = scaled_bands(list(raw), [scene.scaling[i] for i in bands])
    valid = np.isfinite(values).all(axis=0)
    if valid.any():
        low, high = np.percentile(values[:, valid], _STRETCH, axis=1)[..., None, None]
        values = ((values - low) / np.where(high > low, high - low, 1)).clip(0, 1) ** 0.8
    return np.where(valid, values, np.nan), caption


def _clearest_date(scene: Scene) -> datetime | None:
    """The one that is clear at the most spots and, of those, the nearest the middle."""
    if not (a_band_of := {band.date: i for i, band in enumerate(scene.bands) if band.date}):
        return None
    dates = sorted(a_band_of)
    series, clear = scene.only(map(a_band_of.__getitem__, dates)), np.zeros(len(dates))
    for y, x in product(_SPOTS, repeat=2):
        spot = Window(int(x * scene.grid.width), int(y * scene.grid.height), 1, 1)
        clear += [valid is None or bool(valid.all()) for valid in series.read(spot).band_valid]
    return dates[max(range(len(dates)), key=lambda i: (clear[i], -abs(i - len(dates) // 2)))]


def map_on(mapped: ClassMap, canvas: Grid, budget: Budget, overviews: bool = False) -> np.ndarray:
    """Its stored values. Overviews are also read if Tesela made them, or if the map is vast."""
    overviews |= bool(mapped.expected_codes) or math.prod(mapped.grid.shape) > _READ_WHOLE
    stored = stored_values(mapped.scene, [0], canvas, np.indices(canvas.shape), budget, overviews)[
        0
    ]
    if mapped.nodata is not None:
        is_float32 = mapped.scene.bands[0].dtype == np.float32
        stored[stored == (np.float32(mapped.nodata) if is_float32 else mapped.nodata)] = np.nan
    return stored
