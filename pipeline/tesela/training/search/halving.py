"""Successive halving: try every candidate on few samples, and the best third on more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tesela.model.decision import Decision
from tesela.training.decision import by_power
from tesela.training.folds.partition import Partition
from tesela.training.imbalance import TUNED
from tesela.training.search.surroundings import Surroundings
from tesela.training.validation.judging import Judge, Score, first_near_best, guesses
from tesela.training.validation.trials import HeldOut, Method, Trials

_FACTOR = 3
_FINALISTS = 3
_FEWEST, _MOST = 1_500, 30_000  # samples in a round
_WORK = 12_000_000  # samples times classes times features, in the last round


@dataclass(frozen=True)
class Standing:
    index: int  # of the candidate
    samples: int  # in the last round that it reached
    smoothing: int  # the side of its window
    score: Score
    accuracy: Score | None  # of the most probable class; None for a quantity
    held: HeldOut

    @property
    def complexity(self) -> tuple[int, int, int]:
        return len(self.held.models[0].columns), self.smoothing, self.index


@dataclass(frozen=True)
class Result:
    finalists: list[Standing]  # the best first
    others: list[Standing]  # the last to drop out first
    was_cut_short: bool

    def winner(self, wants_simplest: bool) -> Standing:
        if not wants_simplest:
            return self.finalists[0]
        return min(filter(self._is_as_good, self.finalists), key=lambda each: each.complexity)

    def _is_as_good(self, rival: Standing) -> bool:
        """Rare classes make the metric noisy, which must not hide a clear loss of accuracy."""
        best = self.finalists[0]
        is_as_accurate = not (rival.accuracy and best.accuracy) or rival.accuracy.is_near(
            best.accuracy, 2
        )
        return is_as_accurate and rival.score.is_near(best.score)


@dataclass(frozen=True)
class Contest:
    trials: Trials
    methods: Sequence[Method]  # the simplest first
    sides: Sequence[Sequence[int]]  # of the smoothing windows that each may have
    surroundings: Surroundings | None

    def run(self, parts: Partition, deadline: float, title: str) -> Result:
        """The last are tried first, since time may run out and they promise most."""
        running, sizes = list(range(len(self.methods)))[::-1], self._sizes(parts)
        rounds = [(size, thin) for size in sizes if (thin := parts.thinned(size)).is_usable]
        result = Result([], [], False)
        for number, (size, thin) in enumerate(rounds or [(len(parts.rows), parts)], 1):
            runs = [(self.methods[index], thin) for index in running]
            found = self.trials.held_out(runs, f"{title}, round {number}", deadline)
            judge, tried = Judge(thin, chooses=True), running[: len(found)]
            ranked = [self._rate(*each, size, judge) for each in zip(tried, found, strict=True)]
            ranked.sort(key=lambda each: -each.score.value)
            dropped = [each for each in result.finalists if each.index not in tried]
            result = Result(ranked, dropped + result.others, len(tried) < len(running))
            if result.was_cut_short:
                break
            kept = max(math.ceil(len(ranked) / _FACTOR), _FINALISTS)
            running = [each.index for each in ranked[:kept]]
        return result

    def chances(self, held: HeldOut, sides: Sequence[int]) -> list[np.ndarray]:
        return self.surroundings.smoothed(held, sides) if self.surroundings else [held.chances]

    def _sizes(self, parts: Partition) -> list[int]:
        work = len(parts.samples.legend) * max(len(method.columns) for method in self.methods)
        sizes = [min(len(parts.rows), _MOST, max(_WORK // work, _FACTOR * _FEWEST))]
        while sizes[0] >= _FACTOR * _FEWEST and len(self.methods) > _FACTOR ** len(sizes):
            sizes.insert(0, sizes[0] // _FACTOR)
        return sizes

    def _rate(self, index: int, held: HeldOut, size: int, judge: Judge) -> Standing:
        """With the least smoothing that it needs, and priors adjusted if they will be."""
        is_tuned = self.methods[index].settings.remedy in TUNED
        options = self.chances(held, self.sides[index])
        scores = [
            max(by_power(chances, judge), key=lambda score: score.value)
            if is_tuned
            else judge(guesses(chances, Decision()))
            for chances in options
        ]
        least = first_near_best(scores)
        has_classes = len(held.chances) > 1
        accuracy = judge.accuracy(guesses(options[least], Decision())) if has_classes else None
        return Standing(index, size, self.sides[index][least], scores[least], accuracy, held)
