"""How much a model relies on each feature, read from its arrays at next to no cost."""

import numpy as np

from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

_SAMPLES, _TREES = 500, 300


def reliance(estimator: Trees | Quadratic, features: np.ndarray) -> np.ndarray:
    """A stand-in for permutation importance. `features` are the (samples, features) it learnt."""
    random = np.random.default_rng(0)
    features = features[random.permutation(len(features))[:_SAMPLES]]
    if isinstance(estimator, Trees):
        return _of_trees(estimator, features, random)
    return _of_terms(estimator, features)


def _of_trees(trees: Trees, features: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """How much of the variance of the trees' outputs arises at each feature's splits.

    Counting splits would not do: a forest must often split on noise, for want of a choice.
    """
    roots = random.permutation(trees.roots)[:_TREES]
    node, sample = np.repeat(roots, len(features)), np.tile(np.arange(len(features)), len(roots))
    steps, walking = [], np.flatnonzero(node >= 0)
    group = walking // len(features)  # of those at one node, numbered from 0 at each level
    while len(walking):
        split = node[walking]
        value = features[sample[walking], trees.feature[split]]
        left = np.where(np.isnan(value), trees.missing_left[split], value <= trees.threshold[split])
        node[walking] = child = trees.children[split, 1 - left]
        group = 2 * (np.cumsum(np.bincount(group) > 0) - 1)[group] + left
        steps.append((walking, split, group))
        walking, group = walking[child >= 0], group[child >= 0]

    # Each tree's scores are projected on a random direction, which keeps their variance on average.
    directions = random.choice([-1.0, 1.0], (len(roots), trees.n_classes))
    first, end = trees.value_start[~node], trees.value_start[~node + 1]
    output = np.zeros(len(node))
    for offset in range((end - first).max()):
        has = np.flatnonzero(first + offset < end)
        entry = first[has] + offset
        output[has] += (
            trees.value[entry] * directions[has // len(features), trees.value_class[entry]]
        )

    found = np.zeros(trees.n_features)
    for walking, split, group in steps:
        gain = (_means(output[walking], group) - _means(output[walking], group // 2)) ** 2
        found += np.bincount(trees.feature[split], gain, trees.n_features)
    return found


def _means(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each value, the mean of its group."""
    return np.asarray(np.bincount(group, values) / np.bincount(group).clip(1))[group]


def _of_terms(model: Quadratic, features: np.ndarray) -> np.ndarray:
    """How far each feature alone would move the probabilities from even, on average."""
    found = []
    for values, own in zip(features.T, model.terms.swapaxes(0, 1), strict=True):
        centre, square, slope, constant = own.T
        offset = values[np.isfinite(values), None] - centre
        offset = offset > 0 if model.steps else offset
        scores = (square * offset + slope) * offset + constant
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        found.append(np.abs(odds / odds.sum(axis=1, keepdims=True) - 1 / len(own)).sum())
    return np.array(found) / len(features)
