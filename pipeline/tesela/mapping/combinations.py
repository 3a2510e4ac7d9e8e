"""Count the combinations of values in a few layers, quickly whatever their type."""

import math
from collections.abc import Sequence

import numpy as np

_TABLE = 2**20  # the most entries of a counting table; beyond it, values are sorted
_NARROW = 256


def count_combinations(
    layers: Sequence[np.ndarray], weights: np.ndarray | float = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (combinations, layers) that occur, in order, with the count and the weight of each."""
    if not layers[0].size:
        return np.empty((0, len(layers))), np.empty(0, np.int64), np.empty(0)
    key, values = combined(layers)
    shape = [len(found) for found in values]
    if math.prod(shape) <= _TABLE:
        index = key.ravel().astype(np.intp)
        keys = rows = np.flatnonzero(counts := np.bincount(index))
    else:
        keys, index, counts = np.unique(key.ravel(), return_inverse=True, return_counts=True)
        rows = np.arange(len(keys))
    sums = np.bincount(index, np.ravel(weights)) if np.ndim(weights) else counts * weights
    columns = [found[i] for found, i in zip(values, np.unravel_index(keys, shape), strict=True)]
    return np.column_stack(columns).astype(np.float64), counts[rows], sums[rows]


def combined(layers: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """One number for each pixel: its flat index into the product of each layer's values."""
    indices, values = zip(*map(_indexed, layers), strict=True)
    key = indices[0].astype(np.min_scalar_type(-math.prod(map(len, values)) - 1))
    for index, found in zip(indices[1:], values[1:], strict=True):
        key *= len(found)
        np.add(key, index, out=key, casting="unsafe")
    return key, list(values)


def _indexed(layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's index into a short list that holds them all."""
    low, high = layer.min().item(), layer.max().item()
    is_whole = layer.dtype.kind != "f" or (layer == np.floor(layer)).all()
    if not is_whole or high - low >= _TABLE:
        values, index = np.unique(layer, return_inverse=True)
        return index, values
    offset = layer - low
    if layer.dtype.kind != "u":  # a signed difference may have wrapped round
        offset = offset.astype(f"u{layer.itemsize}" if layer.itemsize < 4 else np.int32)
    if high - low < _NARROW:
        return offset, np.arange(low, high + 1)
    present = np.bincount(offset.ravel()) > 0
    return (np.cumsum(present) - 1)[offset], np.flatnonzero(present) + low
