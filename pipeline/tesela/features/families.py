"""Compute a group of features that share a family, a layer and a window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tesela.devices import namespace
from tesela.features import series
from tesela.features.layers import Layers
from tesela.features.recipe import Feature, Recipe
from tesela.features.terrain import position_index, terrain

if TYPE_CHECKING:
    from rasterio.windows import Window

    from tesela.features.ground import Ground


def of_pixels(group: Sequence[Feature], layers: Layers, recipe: Recipe) -> list[np.ndarray]:
    """Features that need no neighbours."""
    values, dates = layers[group[0].layer], layers.dates[group[0].layer]
    places = [feature.at for feature in group]
    match group[0].family:
        case "date":
            return [values[place] for place in places]
        case "percentile":
            return series.percentiles(values, places)
        case "composite":
            return [series.composite(values, dates, range(m, m + recipe.months)) for m in places]
        case "gapfill":
            return series.gap_filled(values, series.days_of(dates), places)
        case "harmonic":
            terms = series.harmonics(values, series.days_of(dates), recipe.harmonics)
            return [terms[place] for place in places]
    return [values] * len(group)


def of_windows(
    group: Sequence[Feature],
    plane: np.ndarray,
    recipe: Recipe,
    window: "Window",
    ground: "Ground | None",
) -> list[np.ndarray]:
    """Features of `window`, from a plane that reaches their radius beyond it."""
    from tesela.features.context import window_moments
    from tesela.features.texture import grey_levels, texture

    first, kinds = group[0], [feature.kind for feature in group]
    if first.family == "texture":
        grey = grey_levels(plane, *recipe.stretch[first.layer], recipe.levels)
        return texture(grey, recipe.levels, first.at, kinds)
    if first.family == "terrain":
        assert ground
        return terrain(plane, ground.steps(window, namespace(plane)), kinds)
    count, mean, deviation = window_moments(plane, first.at, (window.row_off, window.col_off))
    found = {"mean": mean, "std": deviation}
    if "tpi" in kinds:
        found["tpi"] = position_index(inner(plane, first.radius), count, mean)
    return [found[kind] for kind in kinds]


def inner(plane: np.ndarray, margin: int) -> np.ndarray:
    return plane[margin : plane.shape[0] - margin, margin : plane.shape[1] - margin]


def working_bytes(group: Sequence[Feature], dates: int, recipe: Recipe) -> int:
    """At most how much memory computing a group takes for each pixel, on either device."""
    sorting = 6 * dates + 64 if dates else 0
    own = {
        "context": 112,
        "texture": 208,
        "terrain": 80,
        "composite": 4 * dates,
        "gapfill": 16 * len(group),
        "harmonic": 4 * dates + 4 * (2 * recipe.harmonics + 3) ** 2,
    }
    return 8 * len(group) + sorting + own.get(group[0].family, 0)
