"""Apply a model's decision to its probabilities, on NumPy or CuPy arrays with classes first."""

from typing import Any

import numpy as np

from tesela.devices import CPU, Device, namespace
from tesela.engine import Engine, Prediction
from tesela.engine.links import normalised
from tesela.engine.rule import Rule
from tesela.model.decision import Calibration, Decision
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

FLOOR = 1e-4  # is added to each probability before calibrating, since a forest gives many 0s


class DecidingEngine(Engine):
    """Decides inside the kernels where it can, which spares keeping the scores."""

    def __init__(self, estimator: Trees | Quadratic, decision: Decision, device: Device = CPU):
        self.decision, rule = decision, _as_rule(decision, estimator)
        self.is_in_kernel = rule is not None or decision == Decision(smoothing=decision.smoothing)
        super().__init__(estimator, device, rule)

    def __reduce__(self) -> tuple[Any, ...]:
        return DecidingEngine, (self.estimator, self.decision, self.device)

    def predict(self, features: np.ndarray, *, probabilities: bool = False) -> Prediction:
        found = super().predict(features, probabilities=probabilities or not self.is_in_kernel)
        if found.probabilities is None:
            return found
        chances = calibrated(
            corrected(found.probabilities, self.decision.correction), self.decision.calibration
        )
        best = found.best if self.is_in_kernel else winners(chances, self.decision)
        return Prediction(best, chances if probabilities else None)


def corrected(chances: np.ndarray, factors: tuple[float, ...]) -> np.ndarray:
    if not factors:
        return chances
    xp = namespace(chances)
    return normalised(xp, chances * xp.asarray(np.array(factors, np.float32))[:, None])


def calibrated(chances: np.ndarray, calibration: Calibration | None) -> np.ndarray:
    if not calibration:
        return chances
    lifted = chances + np.float32(FLOOR)
    lifted /= lifted.max(axis=0)  # so that no power leaves all at 0
    return corrected(lifted ** np.float32(calibration.power), calibration.weights)


def winners(chances: np.ndarray, decision: Decision) -> np.ndarray:
    """Each pixel's class index. Class by class, since argmax is slow across the first axis."""
    xp, classes = namespace(chances), len(chances)
    thresholds = np.array(decision.thresholds or [1.0] * classes)
    gains = (thresholds.min() / thresholds).astype(np.float32)
    best = xp.zeros(chances.shape[1:], np.uint16)
    top = xp.full(chances.shape[1:], -np.inf, np.float32)
    for k, cutoff in enumerate(decision.cutoffs or [None] * classes):
        merit = chances[k] * gains[k]  # from 0 to 1
        if cutoff is not None:
            ratio = chances[k] / np.float32(cutoff)
            merit = xp.where(ratio >= 1, ratio + 1, ratio - 1)
        xp.maximum(best, (merit > top) * np.uint16(k), out=best)
        xp.maximum(top, merit, out=top)
    return best


def _as_rule(decision: Decision, estimator: Trees | Quadratic) -> Rule | None:
    """The same decision on raw scores, if there is such a rule."""
    if decision.calibration or decision.cutoffs or estimator.link not in ("identity", "softmax"):
        return None
    ones = np.ones(estimator.n_classes)
    gains = ones * (decision.correction or 1) / (decision.thresholds or 1)
    if estimator.link == "identity":
        return Rule(gains, 0 * ones)
    return Rule(ones, estimator.unit * np.log(gains))
