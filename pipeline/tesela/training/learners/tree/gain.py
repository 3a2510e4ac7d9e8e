"""The information gain of splitting samples on each feature, in bits."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from tesela.engine.cpu.jit import kernel, step
from tesela.training.task import Task


class Gains(NamedTuple):
    """For each feature. Gain is over the samples that have it, times their share of the weight."""

    gain: np.ndarray  # -1 where no split is allowed
    information: np.ndarray  # the entropy of the branches' weights
    threshold: np.ndarray
    heavier_left: np.ndarray


def entropy(weights: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    return entr(weights / weights.sum(axis=-1, keepdims=True)).sum(axis=-1) / np.log(2)


def gains_of(task: Task, min_leaf: int) -> Gains:
    """A quantity is cut in two where it gains most, and codes get a branch each."""
    weights = task.sample_weights.astype(np.float64)
    found = np.zeros((4, task.features.shape[1]))
    found[0] = -1
    columns = np.ascontiguousarray(task.features.T, np.float32)
    sides = np.empty((2, task.n_classes))
    _cut(columns, columns.argsort(), task.classes.astype(np.int64), weights, min_leaf, sides, found)
    for feature in task.categorical:
        found[:2, feature] = _by_code(columns[feature], task, min_leaf)
    return Gains(found[0], found[1], found[2].astype(np.float32), found[3] > 0)


def _by_code(codes: np.ndarray, task: Task, min_leaf: int) -> tuple[float, float]:
    """As in C4.5, two of the branches must have `min_leaf` samples."""
    known, weights = ~np.isnan(codes), task.sample_weights
    _, branch, sizes = np.unique(codes[known], return_inverse=True, return_counts=True)
    if (sizes >= min_leaf).sum() < 2:
        return -1, 0
    table = np.zeros((len(sizes), task.n_classes))
    np.add.at(table, (branch, task.classes[known]), weights[known])
    branches = table.sum(axis=1)
    gain = (entropy(table.sum(axis=0)) - entropy(table)) @ branches / weights.sum()
    return max(gain, 0), float(entropy(np.append(branches, weights[~known].sum())))


@step
def _xlogx(x: float) -> float:
    return x * np.log2(x) if x > 0 else 0.0


@kernel
def _cut(
    columns: np.ndarray,
    orders: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    min_leaf: int,
    sides: np.ndarray,
    found: np.ndarray,
) -> None:
    """Move the samples from right to left in order, keeping the sum of both sides' x log x."""
    for f in range(len(columns)):
        values, order = columns[f], orders[f]
        sides[:] = 0
        known, left, right, missing, within = 0, 0.0, 0.0, 0.0, 0.0
        for row in range(len(values)):
            if np.isnan(values[row]):
                missing += weights[row]
            else:
                known, right = known + 1, right + weights[row]
                sides[1, classes[row]] += weights[row]
        for weight in sides[1]:
            within += _xlogx(weight)
        total, before = right + missing, _xlogx(right) - within
        for i in range(known - min_leaf):
            k, weight = classes[order[i]], weights[order[i]]
            within -= _xlogx(sides[0, k]) + _xlogx(sides[1, k])
            sides[0, k], sides[1, k] = sides[0, k] + weight, sides[1, k] - weight
            within += _xlogx(sides[0, k]) + _xlogx(sides[1, k])
            left, right = left + weight, right - weight
            low, high = values[order[i]], values[order[i + 1]]
            if i + 1 < min_leaf or low == high:
                continue
            branches = _xlogx(left) + _xlogx(right)
            gain = max(before - branches + within, 0.0) / total
            if gain > found[0, f]:
                middle = np.float32(low / 2 + high / 2)
                found[0, f] = gain
                found[1, f] = (_xlogx(total) - branches - _xlogx(missing)) / total
                found[2, f], found[3, f] = middle if middle < high else low, left >= right
