"""Score held-out predictions by the user's metric, with the noise that the labels leave in it."""

from typing import NamedTuple

import numpy as np

from tesela.assessment.metrics import class_figures, divide, overall_figures
from tesela.engine.deciding import calibrated, winners
from tesela.model.decision import Decision
from tesela.training.folds.partition import Partition

_DRAWS = 200
_TINY = 30  # samples


class Score(NamedTuple):
    value: float
    draws: np.ndarray  # with the polygons or blocks weighed at random; alike for all of one judge

    def error_from(self, other: "Score") -> float:
        """The standard error of the difference."""
        return float(np.std(self.draws - other.draws))

    def is_near(self, best: "Score", errors: int = 1) -> bool:
        return self.value >= best.value - errors * self.error_from(best)


class Judge:
    """Of some rows. Each class weighs as much as its labelled pixels, unless it is not scored."""

    def __init__(
        self, partition: Partition, rows: np.ndarray | None = None, chooses: bool = False
    ) -> None:
        """One that `chooses` leaves out tiny classes, in which one pixel would sway the choice."""
        rows = partition.tested if rows is None else rows
        labelled, self.truth = np.array(partition.samples.labelled), partition.classes[rows]
        sizes = np.bincount(self.truth, minlength=len(labelled))
        self.scored = partition.scored & (sizes > 0)
        if chooses and self.scored.sum() > 2:
            self.scored &= sizes >= min(_TINY, np.median(sizes[self.scored]) / 3)
        self.shares = labelled / labelled.sum()
        self.weights = partition.samples.weights(rows) * self.scored[self.truth] / labelled.sum()
        self._values = partition.samples.marks.take(rows).value
        self._metric = partition.settings.metric.replace("-", "_")
        groups, self._group = np.unique(partition.folds.group[rows], return_inverse=True)
        random = np.random.default_rng(partition.settings.seed)
        luck = random.exponential(size=(_DRAWS, len(groups)))  # the Bayesian bootstrap
        self._luck = np.vstack([np.ones(len(groups)), luck])

    def __call__(self, guess: np.ndarray) -> Score:
        if self._values is not None:
            return self._explained(guess, self._values)
        cells = self._luck.shape[1], len(self.shares)

        def totals(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
            by_group = np.bincount(self._group * cells[1] + classes, weights, cells[0] * cells[1])
            return np.einsum("dg,gk->dk", self._luck, by_group.reshape(cells))

        right = totals(self.truth, self.weights * (guess == self.truth))
        margins = right, totals(self.truth, self.weights), totals(guess, self.weights)
        values = self.metric(np.stack(margins, axis=1))
        return Score(float(values[0]), values[1:])

    def accuracy(self, guess: np.ndarray) -> Score:
        right, total = (
            self._luck @ np.bincount(self._group, self.weights * counted)
            for counted in (guess == self.truth, True)
        )
        values = np.nan_to_num(divide(right, total))
        return Score(float(values[0]), values[1:])

    def _explained(self, predicted: np.ndarray, observed: np.ndarray) -> Score:
        """R squared, down to -1. It ranks as the RMSE does, and has no units."""
        missed, total = (
            self._luck @ np.bincount(self._group, (observed - guess) ** 2)
            for guess in (predicted, observed.mean())
        )
        values = np.nan_to_num(1 - divide(missed, total)).clip(-1)
        return Score(float(values[0]), values[1:])

    def metric(self, margins: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            figures = overall_figures(margins, class_figures(margins, self.scored))
        return np.nan_to_num(figures[self._metric])


def guesses(chances: np.ndarray, decision: Decision) -> np.ndarray:
    """Each sample's class, or its value where the one row of `chances` is a quantity."""
    if len(chances) == 1:
        return chances[0]
    return winners(calibrated(chances, decision.calibration), decision)


def first_near_best(scores: list[Score], errors: int = 1) -> int:
    """The first within so many standard errors of the best."""
    best = max(scores, key=lambda score: score.value)
    return [score.is_near(best, errors) for score in scores].index(True)
