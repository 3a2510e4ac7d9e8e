"""Walk a few pixels down the trees in NumPy, which needs neither a layout nor compiled code."""

import numpy as np

from tesela.engine.rule import Rule
from tesela.model.trees import Trees, owners


def score_plainly(
    trees: Trees, rule: Rule, features: np.ndarray, best: np.ndarray, scores: np.ndarray
) -> None:
    """Write each pixel's best class and, unless `scores` is empty, its (pixels, classes) sums."""
    pixels, classes = len(best), trees.n_classes
    pixel, leaf = _leaves_reached(trees, features)
    counts = trees.value_start[leaf + 1] - trees.value_start[leaf]
    starts = np.append(0, np.cumsum(counts))
    path = owners(starts)
    item = (trees.value_start[leaf] - starts[:-1])[path] + np.arange(len(path))
    cell = pixel[path] * classes + trees.value_class[item]
    sums = np.tile(trees.base, (pixels, 1))
    np.add.at(sums.ravel(), cell, trees.value[item])
    best[:] = np.argmax(sums * rule.gain + rule.bias, axis=1)
    scores[:] = sums[: len(scores)]


def _leaves_reached(trees: Trees, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of a tree and a pixel, the pixel and its leaf."""
    values, pixels = features.ravel(), features.shape[1]
    node, pixel = trees.roots.repeat(pixels), np.tile(np.arange(pixels), trees.n_trees)
    walking = np.flatnonzero(node >= 0)
    while len(walking):
        split = node[walking].astype(np.intp)
        value = values[trees.feature[split] * np.intp(pixels) + pixel[walking]]
        right = np.where(
            np.isfinite(value), value > trees.threshold[split], ~trees.missing_left[split]
        )
        node[walking] = child = trees.children.ravel()[2 * split + right]
        walking = walking[child >= 0]
    return pixel, ~node
