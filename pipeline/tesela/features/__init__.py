"""Bands of a window in, features of that window out: one path for training and classifying."""

from collections.abc import Sequence

import numpy as np

from tesela.devices import namespace


def scaled_bands(raw: Sequence[np.ndarray], scaling: Sequence[tuple[float, float]]) -> np.ndarray:
    """Float32 (bands, *shape) from each band's stored values and its scale and offset.

    The result lies on the same device as the bands.
    """
    scaled = namespace(raw[0]).empty((len(raw), *raw[0].shape), np.float32)
    for index, (layer, (scale, offset)) in enumerate(zip(raw, scaling, strict=True)):
        unscaled = scale == 1 and offset == 0
        scaled[index] = layer if unscaled else layer.astype(np.float64) * scale + offset
    return scaled
