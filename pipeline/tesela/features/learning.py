"""What a recipe takes from the training scene: its pixel size, and the range of grey levels."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tesela.errors import ImageError
from tesela.features.catalogue import needing_reflectance
from tesela.features.patch import probe
from tesela.features.recipe import Feature, Formula, Recipe
from tesela.features.stack import Stack
from tesela.features.variables import layer_dates
from tesela.scene.scene import Scene

_PROBES = 5  # along each side
_STRETCH = (0.01, 0.99)
_BRIGHTEST = 2.0  # snow and cloud pass 1, but not a tenth of an image passes this

log = logging.getLogger(__name__)


def learn(recipe: Recipe, scene: Scene, indices: Sequence[Formula]) -> Recipe:
    """Also refuse those of the catalogue's `indices` that the scene's units would make wrong."""
    textured = {f.layer for f in recipe.features if f.family == "texture"}
    reflected = {layer: index for index in indices for layer in needing_reflectance(index)}
    seen = _typical_values(recipe, scene, sorted(textured | reflected.keys()))
    for layer, index in reflected.items():
        if (bright := np.quantile(seen[layer], 0.9)) > _BRIGHTEST:
            raise ImageError(
                f"{index.name.upper()} holds only for reflectance from 0 to 1, and {layer} reaches "
                f"{bright:g}. Convert the image with --scale and --offset (one for each band, "
                "if some are indices already), "
                "or use a ratio such as NDVI."
            )
    recipe = replace(recipe, stretch={layer: _span(seen[layer]) for layer in sorted(textured)})
    if not recipe.radius:
        return recipe
    from tesela.features.ground import Ground

    crs = scene.grid.crs
    if crs and "foot" in crs.linear_units and any(f.kind == "slope" for f in recipe.features):
        log.warning("The CRS is in feet, but heights are taken as metres. --scale converts them.")
    return replace(recipe, pixel_size=Ground(scene.grid).pixel_size)


def _typical_values(recipe: Recipe, scene: Scene, layers: list[str]) -> dict[str, np.ndarray]:
    """Some valid values of each layer, or of its median over time; just 0 if there are none."""
    if not layers:
        return {}
    dates = layer_dates(recipe, scene.bands)
    features = (Feature(n, n, "percentile", 50) if dates[n] else Feature(n, n) for n in layers)
    stack = Stack(scene, replace(recipe, features=tuple(features)))
    found = np.hstack([stack.compute(p, np.flatnonzero(p.valid)) for p in probe(scene, _PROBES)])
    finite = (values[np.isfinite(values)] for values in found)
    return {
        n: values if values.size else np.zeros(1) for n, values in zip(layers, finite, strict=True)
    }


def _span(values: np.ndarray) -> tuple[float, float]:
    """Most of the values; all, where most are alike."""
    for ends in (_STRETCH, (0, 1)):
        low, high = np.quantile(values.astype(np.float64), ends).tolist()
        if low < high:
            return low, high
    return low, low + max(abs(low), 1)
