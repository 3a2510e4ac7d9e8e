"""From a model's raw scores to its classes' probabilities, on NumPy or CuPy arrays.

Each link takes (scores, pixels). Sums are added row by row, since `sum`
would round differently for a lone pixel.
"""

from collections.abc import Callable
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np

from tesela.devices import Device
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

_BATCH = {"cpu": 2**16, "cuda": 2**21}  # scores at a time: a CPU's cache, or few launches
_PAIRS_BATCH = {"cpu": 2**18, "cuda": 2**23}
_SUREST = 80.0  # log-odds; the exponentials of thousands of these still add up in float32


def linked(scores: np.ndarray, estimator: Trees | Quadratic, device: Device) -> np.ndarray:
    """The (classes, pixels) float32 probabilities of (pixels, scores)."""
    xp, link = device.xp, _LINKS[estimator.link]
    result = xp.empty((estimator.n_classes, len(scores)), np.float32)
    size = max(_BATCH[device.name] // len(result), 1024)
    for start in range(0, len(scores), size):
        batch = scores[start : start + size].T
        result[:, start : start + size] = link(xp, batch, estimator)
    return result


def coupled(
    score: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    features: np.ndarray,
    estimator: Trees | Quadratic,
    device: Device,
    keep: bool,
) -> tuple[np.ndarray, np.ndarray | None]:
    """A one-vs-one model's best classes and, if they are to be kept, its probabilities.

    The pairs' scores are many, so only a batch of them is held at a time.
    """
    xp, pixels = device.xp, features.shape[1]
    best = xp.empty(pixels, np.uint16)
    kept = xp.empty((estimator.n_classes, pixels), np.float32) if keep else None
    size = max(_PAIRS_BATCH[device.name] // len(estimator.base), 1024)
    for start in range(0, max(pixels, 1), size):
        part = np.s_[start : start + size]
        chances = _one_vs_one(xp, score(features[:, part])[1].T, estimator)
        best[part] = chances.argmax(axis=0)
        if kept is not None:
            kept[:, part] = chances
    return best, kept


def _identity(xp: Any, scores: np.ndarray, estimator: Trees | Quadratic) -> np.ndarray:
    values = scores.astype(np.float64, order="C")
    values *= 1 / estimator.unit
    return values


def _softmax(xp: Any, scores: np.ndarray, estimator: Trees | Quadratic) -> np.ndarray:
    margins = _identity(xp, scores, estimator)
    margins -= margins.max(axis=0)
    return normalised(xp, xp.exp(margins.astype(np.float32)))


def _one_vs_rest(xp: Any, scores: np.ndarray, estimator: Trees | Quadratic) -> np.ndarray:
    return normalised(xp, 1 / (1 + _odds_against(xp, scores)))


def _one_vs_one(xp: Any, scores: np.ndarray, estimator: Trees | Quadratic) -> np.ndarray:
    """Pairwise coupling after Price et al. (1995): 1 / p = 1 + the sum of the odds against."""
    against = _odds_against(xp, scores)
    totals = xp.ones((estimator.n_classes, scores.shape[1]), np.float32)
    for pair, (first, second) in enumerate(combinations(range(estimator.n_classes), 2)):
        totals[first] += against[pair]
        totals[second] += 1 / against[pair]
    return normalised(xp, 1 / totals)


def _odds_against(xp: Any, log_odds: np.ndarray) -> np.ndarray:
    values = log_odds.astype(np.float32, order="C")
    xp.clip(values, -_SUREST, _SUREST, out=values)
    values *= -1
    return xp.exp(values, out=values)


def normalised(xp: Any, values: np.ndarray) -> np.ndarray:
    values /= reduce(xp.add, values)
    return values


_LINKS = {
    "identity": _identity,
    "softmax": _softmax,
    "one-vs-rest": _one_vs_rest,
    "one-vs-one": _one_vs_one,
}
