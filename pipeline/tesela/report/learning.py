"""A model's curves and importances: where their marks go, and what they say."""

from dataclasses import dataclass

import numpy as np

from tesela.model.history import Curve, Diagnosis, Importance
from tesela.report.charts import Ticks
from tesela.report.wording import short

_SLIGHT = 0.01  # a difference in the metric that is not worth acting on
_WIDE = 0.1  # between the scores on training and held-out samples
_GOOD = 0.8
_MOST_FEATURES = 15


@dataclass(frozen=True)
class Chart:
    curve: Curve
    ticks: Ticks
    training: list[tuple[float, float]]
    held_out: list[tuple[float, float]]
    reading: str

    @classmethod
    def of(cls, curve: Curve, reading: str) -> "Chart":
        x = np.linspace(0.1, 0.9, len(curve.labels)).tolist()
        training, held_out = (
            list(zip(x, np.clip(scores, 0, 1).tolist(), strict=True))
            for scores in (curve.training, curve.held_out)
        )
        ticks = [(at, short(label, 9)) for at, label in zip(x, curve.labels, strict=True)]
        return cls(curve, ticks, training, held_out, reading)


@dataclass(frozen=True)
class Learning:
    metric: str
    charts: dict[str, Chart]  # by title
    importances: tuple[Importance, ...]
    scale: float  # the loss at the end of an importance's bar

    @classmethod
    def of(cls, found: Diagnosis) -> "Learning":
        charts = {}
        if curve := found.flexibility:
            charts["Validation curve"] = Chart.of(curve, read_flexibility(curve))
        if curve := found.learning:
            charts["Learning curve"] = Chart.of(curve, read_learning(curve))
        shown = found.importances[:_MOST_FEATURES]
        scale = max([_SLIGHT, *(each.loss + each.error for each in shown)])
        return cls(found.metric.replace("-", " ").replace("f1", "F1"), charts, shown, scale)


def read_flexibility(curve: Curve) -> str:
    gains = np.subtract(curve.held_out, curve.held_out[curve.own])
    is_real = gains > np.maximum(curve.errors, _SLIGHT)
    if is_real.any():
        best = int(np.argmax(gains * is_real))
        verdict = "Overfitted: a simpler" if best < curve.own else "Too simple: a more flexible"
        return (
            f"{verdict} model, with {short(curve.axis)}={short(curve.labels[best])}, "
            f"scores {gains[best]:.3f} more on held-out samples."
        )
    training, held_out = curve.training[curve.own], curve.held_out[curve.own]
    if training - held_out > _WIDE:
        return (
            "It fits its training samples far better than held-out ones, but no other "
            f"{short(curve.axis)} does clearly better. The remedy is better features or labels."
        )
    if training < _GOOD:
        return (
            "Too simple: it does little better on its own training samples, whatever its "
            f"{short(curve.axis)}. Try more features, or another algorithm."
        )
    return f"Neither too simple nor overfitted: no other {short(curve.axis)} does clearly better."


def read_learning(curve: Curve) -> str:
    gain = curve.held_out[-1] - curve.held_out[-2]
    step = f"from {short(curve.labels[-2])} to {short(curve.labels[-1])} samples"
    if gain > max(curve.errors[-2], _SLIGHT):
        return f"More labels would help, in new places: the score still rose by {gain:.3f} {step}."
    return f"More labels of the same kind may add little: the score did not clearly rise {step}."
