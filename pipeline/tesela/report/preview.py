"""What a scene or a class map looks like on a canvas. NaN is no data."""

import numpy as np

from tesela.budget import Budget
from tesela.features import compute_features
from tesela.report.canvas import stored_values
from tesela.report.composite import composite_of
from tesela.scene.grid import Grid
from tesela.scene.scene import Scene

_STRETCH = (2, 98)  # percentiles
_READ_WHOLE = 2**27  # pixels. Overviews made elsewhere may average codes, so are a last resort


def composite_on(scene: Scene, canvas: Grid, budget: Budget) -> tuple[np.ndarray, str]:
    """Red, green and blue, or one band of grey, from 0 to 1; and a caption."""
    bands, caption = composite_of(scene.bands)
    raw = stored_values(scene, bands, canvas, np.indices(canvas.shape), budget, True)
    values = compute_features(list(raw), [scene.scaling[i] for i in bands])
    valid = np.isfinite(values).all(axis=0)
    if valid.any():
        low, high = np.percentile(values[:, valid], _STRETCH, axis=1)[..., None, None]
        values = ((values - low) / np.where(high > low, high - low, 1)).clip(0, 1) ** 0.8
    return np.where(valid, values, np.nan), caption


def sampled_codes(mapped: Scene, canvas: Grid, budget: Budget, is_ours: bool) -> np.ndarray:
    overviews = is_ours or mapped.grid.height * mapped.grid.width > _READ_WHOLE
    return stored_values(mapped, [0], canvas, np.indices(canvas.shape), budget, overviews)[0]
