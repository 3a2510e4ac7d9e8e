"""Send packets of alike pixels down the trees as bit masks."""

from typing import NamedTuple

import numpy as np

from tesela.engine.cpu.jit import at, kernel, step
from tesela.engine.cpu.leaves import Tally, add_shared, note_leaf, settle
from tesela.engine.cpu.masks import (
    LANES,
    PACKET,
    aligned_zeros,
    everybody,
    lanes_in_use,
    load,
    store,
)
from tesela.engine.cpu.plan import GROUP, Plan
from tesela.engine.cpu.tables import Digits, at_most, fill_table
from tesela.engine.cpu.totals import Totals, hand_in, start_from
from tesela.engine.cpu.vectors import append_places, at_least, prefetch

_WIDEST = 2 * GROUP * PACKET + 8  # a tree's masks on one level share no pixel; lists write 8 ahead
_AHEAD = 24  # pixels whose bins are on their way from memory


class Level(NamedTuple):
    """The children of the splits that a packet reached on the level above."""

    node: np.ndarray
    mask: np.ndarray
    reached: np.ndarray  # 0 where the mask holds no pixel

    @classmethod
    def empty(cls) -> "Level":
        return cls(aligned_zeros(_WIDEST), aligned_zeros(_WIDEST, LANES), np.zeros(_WIDEST, "u2"))


class Scratch(NamedTuple):
    """One thread's working memory."""

    bins: np.ndarray  # (columns, PACKET), padded so that the rows fall in different cache sets
    table: np.ndarray
    levels: tuple[Level, Level]
    splits: np.ndarray  # the places, on a level, of the splits reached
    leaves: np.ndarray  # and of the leaves

    @classmethod
    def of(cls, digits: Digits) -> "Scratch":
        return cls(
            aligned_zeros(len(digits.bits), PACKET + LANES),
            aligned_zeros(digits.start[-1], LANES),
            (Level.empty(), Level.empty()),
            *np.zeros((2, _WIDEST), np.uint16),
        )


@kernel
def walk_packets(
    plan: Plan,
    digits: Digits,
    s: Scratch,
    tally: Tally,
    totals: Totals,
    bins: np.ndarray,
    order: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write each pixel's best class and, unless `scores` is empty, its (pixels, classes) sums."""
    for start in range(0, len(order), PACKET):
        pixels = order[start : start + PACKET]
        _gather(bins, pixels, s.bins)
        any_missing = fill_table(digits, s.bins, 0, s.table)
        start_from(totals, plan.base)
        for first in range(0, len(plan.roots), GROUP):
            roots, (level, below) = plan.roots[first : first + GROUP], s.levels
            width = _start(roots, level)
            while width:
                splits, leaves = _list_reached(level, width, s.splits, s.leaves)
                for place in leaves:
                    note_leaf(plan, tally, totals.sums, ~level.node[place], load(level.mask, place))
                _split(plan.splits, s.table, any_missing, splits, level, below)
                level, below, width = below, level, 2 * len(splits)
            settle(tally, totals.sums)
        add_shared(tally, totals.sums)
        hand_in(totals, pixels, best, scores)


@step
def _gather(bins: np.ndarray, pixels: np.ndarray, out: np.ndarray) -> None:
    """Copy a packet's bins. A short packet repeats its last pixel."""
    columns, last = len(out), len(pixels) - 1
    for i in range(PACKET):
        coming = pixels[at(min(i + _AHEAD, last))] * columns
        for column in range(0, columns, 64 // bins.itemsize):
            prefetch(bins, coming + column)
        prefetch(bins, coming + columns - 1)
        pixel = pixels[at(min(i, last))]
        for column in range(columns):
            out[at(column), at(i)] = bins[pixel, at(column)]


@step
def _start(roots: np.ndarray, level: Level) -> int:
    for i in range(len(roots)):
        level.node[i], level.reached[i] = roots[i], 1
        store(level.mask, i, everybody())
    return len(roots)


@step
def _list_reached(
    level: Level, width: int, splits: np.ndarray, leaves: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    splits_end = leaves_end = 0
    for i in range(0, width, 8):
        reached = at_least(level.reached, i, 1) & (1 << min(width - i, 8)) - 1
        is_split = at_least(level.node, i, 0)
        splits_end = append_places(splits, splits_end, i, reached & is_split)
        leaves_end = append_places(leaves, leaves_end, i, reached & ~is_split)
    return splits[:splits_end], leaves[:leaves_end]


@step
def _split(
    splits: np.ndarray,
    table: np.ndarray,
    any_missing: bool,
    places: np.ndarray,
    level: Level,
    below: Level,
) -> None:
    """Split each mask in two. No branch and no address waits to learn which halves are empty."""
    for i in range(len(places)):
        j, mask = at(np.uint32(level.node[places[i]])), load(level.mask, places[i])
        goes_left = at_most(table, splits[j], splits[j + at(1)], splits[j + at(2)])
        if any_missing:
            goes_left = goes_left | load(table, splits[j + at(3)])
        left = mask & goes_left
        for side, half in ((0, left), (1, mask ^ left)):
            child, place = splits[j + at(4 + side)], at(2 * i + side)
            prefetch(splits, child + 3)
            below.node[place], below.reached[place] = child, lanes_in_use(half)
            store(below.mask, place, half)
