"""Successive halving: try every method on few samples, and the best third on more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tesela.model.decision import Decision
from tesela.training.imbalance import TUNED
from tesela.training.judging import Judge, Score
from tesela.training.partition import Partition
from tesela.training.thresholds import by_power, guesses
from tesela.training.trials import HeldOut, Method, Trials

_FACTOR = 3
_FINALISTS = 3
_FEWEST, _MOST = 1_500, 30_000  # samples in a round
_WORK = 12_000_000  # samples times classes times features, in the last round


@dataclass(frozen=True)
class Standing:
    index: int  # of the method
    samples: int  # in the last round that it reached
    score: Score


@dataclass(frozen=True)
class Contest:
    standings: list[Standing]  # the last round's first, and the best first in each round
    finalists: dict[int, HeldOut]  # by index
    was_cut_short: bool


def compete(
    trials: Trials, methods: Sequence[Method], parts: Partition, deadline: float, title: str
) -> Contest:
    """Methods are tried from the last, so the most promising should stand there."""
    standings: list[Standing] = []
    running, finalists = list(range(len(methods)))[::-1], {}
    sizes, was_cut_short = _sizes(methods, parts), False
    for number, size in enumerate(sizes, 1):
        if not (thin := parts.thinned(size)).is_usable and size < sizes[-1]:
            continue
        runs = [(methods[index], thin if thin.is_usable else parts) for index in running]
        found = trials.held_out(runs, f"{title}, round {number} of {len(sizes)}", deadline)
        judge, finalists = Judge(found[0].partition), dict(zip(running, found, strict=False))
        ranked = sorted(
            (Standing(i, size, _score(held, methods[i], judge)) for i, held in finalists.items()),
            key=lambda standing: -standing.score.value,
        )
        standings = ranked + [each for each in standings if each.index not in finalists]
        if was_cut_short := len(found) < len(running):
            break
        kept = max(math.ceil(len(ranked) / _FACTOR), _FINALISTS)
        running = [standing.index for standing in ranked[:kept]]
    return Contest(standings, finalists, was_cut_short)


def _sizes(methods: Sequence[Method], parts: Partition) -> list[int]:
    work = len(parts.samples.legend) * max(len(method.columns) for method in methods)
    sizes = [min(len(parts.rows), _MOST, max(_WORK // work, _FACTOR * _FEWEST))]
    while sizes[0] >= _FACTOR * _FEWEST and len(methods) > _FINALISTS * _FACTOR ** (len(sizes) - 1):
        sizes.insert(0, sizes[0] // _FACTOR)
    return sizes


def _score(held: HeldOut, method: Method, judge: Judge) -> Score:
    """Where thresholds will be tuned, at the best adjustment of priors."""
    if method.settings.remedy in TUNED:
        return max(by_power(held.chances, judge), key=lambda score: score.value)
    return judge(guesses(held.chances, Decision()))
