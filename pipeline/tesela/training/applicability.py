"""Fit the area of applicability of Meyer and Pebesma (2021), with the threshold of CAST."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from tesela.model.applicability import MOST_FEATURES, MOST_SAMPLES, Applicability, Space, varies
from tesela.sampling.quota import choose
from tesela.sampling.samples import Samples

Splits = Sequence[tuple[np.ndarray, np.ndarray]]  # the samples to train on, and to test

_FOLDS = 5  # where there was no cross-validation
_BLOCK = 32  # rows of distances at a time


def fit_applicability(
    samples: Samples, weights: np.ndarray, splits: Splits, seed: int
) -> Applicability | None:
    """From a share of the samples that is even across classes and polygons.

    `weights` has each feature's importance. Without `splits`, it makes spatial ones of its own.
    """
    kept = np.sort(choose(samples.marks, MOST_SAMPLES, seed))
    among = [
        (np.flatnonzero(np.isin(kept, train)), np.flatnonzero(np.isin(kept, test)))
        for train, test in splits
    ]
    classes = samples.classes[kept]
    # A class that is held out whole would make the gap between classes pass for ordinary.
    fair = [
        (train, test[np.isin(classes[test], classes[train])])
        for train, test in among or _own_splits(samples, kept, seed)
    ]
    return applicability_of(samples.features[kept], weights, fair, samples.coded)


def applicability_of(
    features: np.ndarray, weights: np.ndarray, splits: Splits, categorical: np.ndarray
) -> Applicability | None:
    """Of all these (samples, features). None if they are all alike."""
    if not (usable := varies(features.T)).any():
        return None
    weights = np.where(usable & (weights > 0), weights, 0)
    weights = (weights / weights.max() if weights.any() else usable).astype(np.float32)
    heaviest = np.argsort(-weights, kind="stable")[:MOST_FEATURES]
    columns = np.sort(heaviest[weights[heaviest] > 0]).astype(np.int32)
    values = np.ascontiguousarray(features[:, columns].T, np.float32)
    parts = columns, weights[columns], categorical[columns], values
    with threadpool_limits(1):  # the products are small, and waking threads takes longer
        distances = _distances(Space(*parts).place(values).T)
    mean = distances.sum(dtype=np.float64) / (len(features) * (len(features) - 1))

    np.fill_diagonal(distances, np.inf)
    held_out = [
        distances[test].take(train, 1).min(1) for train, test in splits if len(train) and len(test)
    ]
    index = np.concatenate(held_out or [distances.min(axis=1)]) / mean
    low, high = np.quantile(index, [0.25, 0.75])
    threshold = min(high + 1.5 * (high - low), index.max())
    return Applicability(*parts, float(np.float32(mean)), float(np.float32(threshold)))


def _distances(points: np.ndarray) -> np.ndarray:
    """Between every two points. A product of matrices is several times as fast as SciPy's pdist."""
    points = points.astype(np.float64)
    lengths, ones = np.square(points).sum(axis=1), np.ones(len(points))
    near, far = np.c_[-2 * points, lengths, ones], np.c_[points, ones, lengths].T.copy()
    squares = np.empty((len(points), len(points)), np.float32)
    for start in range(0, len(points), _BLOCK):
        rows = slice(start, start + _BLOCK)
        squares[rows] = near[rows] @ far
        squares[rows][squares[rows] < 1e-12] = 0  # what rounding leaves between equal points
    return np.sqrt(squares, out=squares)


def _own_splits(samples: Samples, kept: np.ndarray, seed: int) -> Splits:
    """Folds cost little where no model is fitted to them."""
    from tesela.training.folds import SpatialFolds
    from tesela.training.folds.places import on_one_plane

    marks = on_one_plane(samples).take(kept)
    spacing = np.sqrt(samples.labelled / np.bincount(samples.classes[kept]))
    folds = SpatialFolds.of(marks, spacing if samples.from_raster else None, _FOLDS, seed)
    return folds.splits(2 * samples.recipe.radius)
