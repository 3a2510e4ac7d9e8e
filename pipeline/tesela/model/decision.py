"""What lies between a model's probabilities and a pixel's class."""

from collections.abc import Iterable
from dataclasses import dataclass

from tesela import limits
from tesela.checks import require

_WIDEST = 1e12  # of any factor, either way; products of two still fit in float32


@dataclass(frozen=True)
class Calibration:
    """A probability becomes `weight * probability ** power`, scaled so that all sum to 1."""

    power: float
    weights: tuple[float, ...]


@dataclass(frozen=True)
class Decision:
    """The steps run in this order. An empty one does nothing."""

    correction: tuple[float, ...] = ()  # multiplies each probability, to undo the cap on samples
    calibration: Calibration | None = None
    smoothing: int = 1  # the side of the window in which a map's probabilities are averaged
    thresholds: tuple[float, ...] = ()  # the class that is furthest above its own wins
    cutoffs: tuple[float | None, ...] = ()  # by hand: a class wins just where it reaches its own

    def check(self, classes: int) -> None:
        calibration = self.calibration or Calibration(1, ())
        lists = self.correction, calibration.weights, self.thresholds, self.cutoffs
        require(
            all(len(each) in (0, classes) and _are_factors(each) for each in lists)
            and (not self.calibration or len(calibration.weights) == classes)
            and 0 < calibration.power <= 100,
            "its decision rule does not fit its classes",
        )
        require(
            self.smoothing in range(1, limits.SMOOTHING_WINDOW + 1, 2),
            "its smoothing window is wrong",
        )


def _are_factors(values: Iterable[float | None]) -> bool:
    return all(v is None or 1 / _WIDEST <= v <= _WIDEST for v in values)
