"""Bernoulli Naive Bayes on features that are each cut in two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tesela.model.quadratic import Quadratic
from tesela.training.assembly import at_most
from tesela.training.learners.bayes import log_priors
from tesela.training.task import Fit, Task

_QUANTILES = np.linspace(0, 1, 33)[:-1]
_MOST_CUTS = 96
_SEARCHED = 10_000  # samples, at most, among which cuts are compared
_PASSES = 2


class _Cuts(NamedTuple):
    """The places where one feature might be cut."""

    thresholds: np.ndarray
    chances: np.ndarray  # (2, classes, cuts): of lying at or below each, and above


def fit_bernoulli_nb(task: Task, smoothing: float, priors: str | Sequence[float]) -> Fit:
    """Each cut in turn is put where it adds most to the others.

    Bands are so alike that the cuts that are best alone would all part the same two classes.
    """
    rows = np.random.default_rng(task.seed).permutation(len(task.classes))[:_SEARCHED]
    searched, base = task.rows(rows), log_priors(task, priors)
    offers = [_cuts(task, searched, f, smoothing) for f in range(task.features.shape[1])]
    scores = np.tile(log_priors(task, "labels"), (len(rows), 1))
    chosen: dict[int, int] = {}
    for _ in range(_PASSES):
        for feature, cuts in enumerate(offers):
            values = searched.features[:, feature]
            if feature in chosen:
                scores -= _evidence(values, cuts, chosen[feature])
            chosen[feature] = _best_cut(values, cuts, scores, searched)
            scores += _evidence(values, cuts, chosen[feature])
    terms = np.zeros((task.n_classes, len(offers), 4))
    for feature, cut in chosen.items():
        below, above = np.log(offers[feature].chances[..., cut])
        terms[:, feature, 0] = np.nan_to_num(offers[feature].thresholds[cut])
        terms[:, feature, 2], terms[:, feature, 3] = above - below, below
    return Fit(Quadratic(base, terms, steps=True), "numpy", "cpu")


def _cuts(task: Task, searched: Task, feature: int, smoothing: float) -> _Cuts:
    values = task.features[:, feature]
    known = ~np.isnan(values)
    thresholds = _thresholds(searched.features[:, feature], searched.classes)
    counts = np.zeros((task.n_classes, len(thresholds) + 1))
    bins = np.searchsorted(thresholds, values[known])
    np.add.at(counts, (task.classes[known], bins), task.sample_weights[known])
    below = counts.cumsum(axis=1)
    sides = np.stack([below, below[:, -1:] - below])[..., :-1] + smoothing
    is_constant = np.isinf(thresholds)
    return _Cuts(thresholds, np.where(is_constant, 1.0, sides / sides.sum(axis=0)))


def _thresholds(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """At quantiles, at each class's edges and between classes; infinity for a constant.

    Each lies midway between two values.
    """
    values, classes = values[~np.isnan(values)].astype(np.float64), classes[~np.isnan(values)]
    distinct = np.unique(values)
    if len(distinct) < 2:
        return np.full(1, np.inf, np.float32)
    spans = [np.quantile(values[classes == k], (0.05, 0.5, 0.95)) for k in np.unique(classes)]
    low, middle, high = np.sort(spans, axis=0).T
    marks = np.hstack([np.quantile(values, _QUANTILES), low, high, (middle[1:] + middle[:-1]) / 2])
    below = np.unique((np.searchsorted(distinct, marks, "right") - 1).clip(0, len(distinct) - 2))
    below = below[:: -(-len(below) // _MOST_CUTS)]
    return at_most((distinct[below] + distinct[below + 1]) / 2)


def _best_cut(values: np.ndarray, cuts: _Cuts, scores: np.ndarray, task: Task) -> int:
    """The one that, with the other features' scores, makes the true classes likeliest."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    is_above = values[:, None] > cuts.thresholds
    below, above = (side[task.classes] / (odds @ side) for side in cuts.chances)
    likelihood = (task.sample_weights * ~np.isnan(values)) @ np.log(
        np.where(is_above, above, below)
    )
    return int(likelihood.round(6).argmax())


def _evidence(values: np.ndarray, cuts: _Cuts, cut: int) -> np.ndarray:
    side = (values > cuts.thresholds[cut]).astype(int)
    return np.log(cuts.chances[..., cut])[side] * ~np.isnan(values)[:, None]
