"""Fit a decision to held-out probabilities: calibration, then each class's threshold."""

from dataclasses import replace

import numpy as np
import scipy  # its parts are imported on first use

from tesela.engine.deciding import FLOOR, calibrated, winners
from tesela.model.decision import Calibration, Decision
from tesela.settings import Settings
from tesela.training.imbalance import TUNED
from tesela.training.validation.judging import Judge, Score, first_near_best, guesses
from tesela.training.validation.trials import HeldOut

_POWERS = np.linspace(0, 1, 21)  # of the classes' shares, as thresholds
_SOFTNESS = 0.3  # log-odds within which two classes share a sample, so that the metric has a slope
_STIFFNESS = 0.03  # the metric that all thresholds must gain together to move by a factor of e
_NOISE = 0.035  # the metric's standard error, above which fine tuning would follow the noise
_FEWEST = 1_000  # held-out samples, below which it would too
_DENSE = 5_000  # samples in blocks, which are enough whatever the noise
_CAUTION = 0.75  # folds miss rare classes more often than the whole model does
_VALUES = 2**19  # probabilities that a fit looks at, at most
_STEP = 1e-7


def fit_decision(held: HeldOut, settings: Settings, among: np.ndarray | None = None) -> Decision:
    """From the tested samples, or from those of them where `among` is true."""
    if not (settings.calibrate or settings.remedy in TUNED):
        return Decision()
    parts = held.partition
    rows = parts.tested if among is None else parts.tested[among]
    kept = np.isin(parts.tested, parts.some(rows, _VALUES // len(held.chances)))
    judge, chances = Judge(parts, parts.tested[kept], chooses=True), held.chances[:, kept]
    if judge.scored.sum() < 2:
        return Decision()
    decision = Decision(calibration=_calibration(chances, judge) if settings.calibrate else None)
    if settings.remedy not in TUNED:
        return decision
    chances = calibrated(chances, decision.calibration)
    scores = by_power(chances, judge)
    is_dense = parts.folds.unit == "blocks" and len(rows) >= _DENSE
    is_steady = is_dense or (len(rows) >= _FEWEST and np.std(scores[0].draws) < _NOISE)
    usual = _POWERS[np.argmax([score.draws for score in scores], axis=0)].mean()
    power = _CAUTION * usual if is_steady else _POWERS[first_near_best(scores, errors=2)]
    logs = power * np.log(judge.shares)
    if settings.remedy == "thresholds" and is_steady:
        logs += _nudges(np.log(chances + 1e-30) - logs[:, None], judge)
    if not logs.any():
        return decision
    return replace(
        decision, thresholds=tuple(scipy.special.softmax(logs).round(9).clip(1e-9).tolist())
    )


def cross_fitted(held: HeldOut, settings: Settings) -> np.ndarray:
    """Each tested sample's class, by a decision that was fitted to the other folds."""
    fold = held.partition.fold
    return np.concatenate(
        [
            guesses(held.chances[:, fold == k], fit_decision(held, settings, fold != k))
            for k in range(len(held.models))
        ]
    )


def by_power(chances: np.ndarray, judge: Judge) -> list[Score]:
    """The score as rare classes are favoured more and more."""
    return [judge(winners(chances, Decision(thresholds=tuple(judge.shares**p)))) for p in _POWERS]


def _nudges(merits: np.ndarray, judge: Judge) -> np.ndarray:
    """How far to raise the logarithm of each class's threshold."""
    merits = _among_scored(merits, judge)
    classes, truth, weights = len(merits), judge.truth, judge.weights
    own = truth, np.arange(len(truth))
    true = np.bincount(truth, weights, classes)
    steps = np.zeros((2, classes, 3, classes))  # in what is right, and in what is mapped
    steps[0, :, 0] = steps[1, :, 2] = _STEP * np.eye(classes)

    def loss(nudges: np.ndarray) -> tuple[float, np.ndarray]:
        shares = scipy.special.softmax((merits - nudges[:, None]) / _SOFTNESS, axis=0)
        mapped = (shares * weights).sum(axis=1)
        margins = np.array([np.bincount(truth, weights * shares[own], classes), true, mapped])
        value = judge.metric(margins)
        by_right, by_mapped = (judge.metric(margins + steps) - value) / _STEP
        worth = by_mapped[:, None] * weights
        worth[own] += by_right[truth] * weights
        slope = (shares * (worth - (shares * worth).sum(axis=0))).sum(axis=1) / _SOFTNESS
        stiffness = _STIFFNESS / classes
        return stiffness * nudges @ nudges - float(value), 2 * stiffness * nudges + slope

    bounds = [(-2, 2) if is_scored else (0, 0) for is_scored in judge.scored]
    return scipy.optimize.minimize(
        loss, np.zeros(classes), jac=True, bounds=bounds, options={"maxiter": 15}
    ).x


def _calibration(chances: np.ndarray, judge: Judge) -> Calibration:
    """Bias-corrected temperature scaling (Alexandari et al. 2020), by the least log loss."""
    logs, truth = np.log(chances + FLOOR, dtype=np.float64), judge.truth
    own, weights = (truth, np.arange(len(truth))), judge.weights / judge.weights.sum()
    start, stiffness = np.append(1, np.zeros(len(logs))), 0.5 / len(truth)  # a unit normal prior

    def loss(found: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = scipy.special.log_softmax(
            _among_scored(found[0] * logs + found[1:, None], judge), axis=0
        )
        excess, moved = np.exp(fitted) * weights, found - start
        excess[own] -= weights
        slope = np.append((excess * logs).sum(), excess.sum(axis=1))
        penalty = stiffness * moved @ moved
        return penalty - (fitted[own] * weights).sum(), slope + 2 * stiffness * moved

    bounds = [(0.05, 20), *((-10, 10) if is_scored else (0, 0) for is_scored in judge.scored)]
    power, *biases = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x.tolist()
    return Calibration(power, tuple(np.exp(biases).tolist()))


def _among_scored(logs: np.ndarray, judge: Judge) -> np.ndarray:
    """A class that was never tested can only seem wrong, so a fit must not see it."""
    return np.where(judge.scored[:, None], logs, -1e4)
