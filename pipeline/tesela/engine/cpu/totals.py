"""A packet's sums, and the class that they make each pixel."""

from typing import NamedTuple

import numpy as np

from tesela.engine.cpu.jit import at, step
from tesela.engine.cpu.masks import PACKET, aligned_zeros
from tesela.engine.rule import Rule


class Totals(NamedTuple):
    rule: Rule
    sums: np.ndarray  # (classes, PACKET)
    winner: np.ndarray  # (PACKET,)
    merit: np.ndarray  # (PACKET,) the winner's

    @classmethod
    def of(cls, rule: Rule) -> "Totals":
        sums = aligned_zeros(len(rule.gain), PACKET)
        return cls(rule, sums, np.zeros(PACKET, np.int64), np.zeros(PACKET))


@step
def start_from(totals: Totals, base: np.ndarray) -> None:
    for k in range(len(base)):
        for i in range(PACKET):
            totals.sums[at(k), at(i)] = base[at(k)]


@step
def hand_in(totals: Totals, pixels: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
    """Write these pixels' best classes and, unless `scores` is empty, their sums."""
    rule, sums, winner, top = totals
    for i in range(PACKET):
        winner[at(i)], top[at(i)] = 0, -np.inf
    for k in range(len(sums)):
        gain, bias = rule.gain[k], rule.bias[k]
        for i in range(PACKET):
            merit = sums[at(k), at(i)] * gain + bias
            winner[at(i)] = k if merit > top[at(i)] else winner[at(i)]
            top[at(i)] = max(merit, top[at(i)])
    for i in range(len(pixels)):
        best[pixels[i]] = winner[i]
        if len(scores):
            for k in range(len(sums)):
                scores[pixels[i], at(k)] = sums[at(k), i]
