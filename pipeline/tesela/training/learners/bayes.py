"""Gaussian and multinomial Naive Bayes, from each class's moments, on NumPy or CuPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tesela.errors import SettingsError
from tesela.model.quadratic import Quadratic
from tesela.training.task import Fit, Task

_BATCH_VALUES = 2**21  # each costs about 50 bytes of temporaries
_LEAST_VARIANCE = 1e-4  # within classes, as a share of a feature's whole variance


def fit_gaussian_nb(task: Task, smoothing: float, priors: str | Sequence[float] = "labels") -> Fit:
    """Each feature is smoothed by a share of its own variance, so its units do not matter."""
    mean, variance, overall = _class_moments(task)
    informative = overall > 0
    variance = np.where(informative, variance + smoothing * overall, 1.0)
    terms = mean, -0.5 / variance * informative, np.zeros_like(mean), -0.5 * np.log(variance)
    model = Quadratic(log_priors(task, priors), np.stack(terms, axis=-1))
    return Fit(model, task.device.xp.__name__, task.device.name)


def fit_multinomial_nb(task: Task, smoothing: float, priors: str | Sequence[float]) -> Fit:
    """A value becomes two counts: the steps up from the least value, and on to the greatest.

    So neither units nor signs matter. A feature's range has as many steps as give a binomial
    count the variance that the feature has within classes.
    """
    mean, variance, overall = _class_moments(task)
    informative = overall > 0
    low, high = (
        np.where(informative, extreme.reduce(task.features).astype(np.float64), otherwise)
        for extreme, otherwise in ((np.fmin, 0), (np.fmax, 1))
    )
    span, totals = high - low, np.bincount(task.classes, task.sample_weights)
    place = np.where(informative, (mean - low) / span, 0.5).clip(0, 1)
    within = totals @ (variance + _LEAST_VARIANCE * overall) / span**2
    steps = informative * np.maximum(
        totals @ (place * (1 - place)) / np.where(informative, within, 1), 1
    )
    known = [np.bincount(task.classes, task.sample_weights * ~np.isnan(x)) for x in task.features.T]
    counted = steps * np.transpose(known)
    below, above = (
        np.log((counted * share + smoothing) / (counted + 2 * smoothing))
        for share in (place, 1 - place)
    )
    terms = np.broadcast_arrays(low, 0.0, steps * (below - above) / span, steps * above)
    model = Quadratic(log_priors(task, priors), np.ascontiguousarray(np.stack(terms, axis=-1)))
    return Fit(model, "numpy", "cpu")


def log_priors(task: Task, priors: str | Sequence[float]) -> np.ndarray:
    present = np.ones(task.n_classes, bool) if task.present is None else task.present
    shares: np.ndarray
    if priors == "labels":
        shares = np.bincount(task.classes, task.sample_weights)
    elif priors == "equal":
        shares = np.ones(task.n_classes)
    elif len(priors) == len(present):
        shares = np.array(priors)[present]
    else:
        raise SettingsError(
            f"There are {len(priors)} priors for {len(present)} classes. "
            "Give one for each class, in the order of their codes."
        )
    return np.log(shares / shares.sum())


def _class_moments(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (classes, features) means and variances, and each feature's variance over all classes.

    A class that never has a feature takes the moments of all.
    """
    weights = task.sample_weights
    xp, download = task.device.xp, task.device.download
    width = max(_BATCH_VALUES // len(weights), 1)
    batches = []
    with task.device.working():
        classes, weight = xp.asarray(task.classes), xp.asarray(weights)
        members = [xp.flatnonzero(classes == k) for k in range(task.n_classes)]
        for first in range(0, task.features.shape[1], width):
            features = xp.asarray(task.features[:, first : first + width].astype(np.float64))
            moments = [_moments(xp, features[m], weight[m]) for m in members]
            moments.append(_moments(xp, features, xp.ones_like(weight)))
            batches.append(download(xp.stack(moments)))
    *by_class, overall = np.concatenate(batches, axis=-1)
    mean, variance = np.nan_to_num(np.where(np.isnan(by_class), overall, by_class)).swapaxes(0, 1)
    return mean, variance, np.nan_to_num(overall[1])


def _moments(xp: Any, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each feature's mean and variance over the samples that have it; NaN if none has."""
    present = xp.isfinite(features)
    shares = present * weights[:, None]
    total = shares.sum(axis=0)
    shares /= xp.where(total > 0, total, np.nan)
    origin = xp.where(present, features, -1e300).max(axis=0)  # makes a constant's variance 0
    offsets = xp.where(present, features - origin, 0.0)
    mean = (shares * offsets).sum(axis=0)
    return xp.stack([origin + mean, (shares * (offsets - mean) ** 2).sum(axis=0)])
