"""Decide every node of shallow trees for a whole packet, and look up each pixel's leaf."""

from typing import Any, NamedTuple

import numpy as np

from tesela.engine.cpu.bins import RUN, Bins, Pixels, bin_run
from tesela.engine.cpu.jit import at, kernel, step
from tesela.engine.cpu.masks import LANES, PACKET, aligned_zeros, load, nobody, store
from tesela.engine.cpu.shallow import BATCH, LEAVES, Shallow
from tesela.engine.cpu.shuffles import REACH, look_up, next_turn, odd_bytes, store_as_bytes
from tesela.engine.cpu.tables import Digits, at_most, fill_table
from tesela.engine.cpu.totals import Totals, hand_in, start_from


class Scratch(NamedTuple):
    """One thread's working memory."""

    table: np.ndarray
    goes_left: np.ndarray  # a mask for each test
    leaves: np.ndarray  # (BATCH * 8,) rows of 64 pixels' leaves, a byte each
    in_order: np.ndarray  # 0, 1, 2, ...

    @classmethod
    def of(cls, trees: Shallow, digits: Digits) -> "Scratch":
        return cls(
            table=aligned_zeros(digits.start[-1], LANES),
            goes_left=aligned_zeros(len(trees.tests) + 1, LANES),
            leaves=aligned_zeros(BATCH * 8, LANES),
            in_order=np.arange(PACKET, dtype=np.uint32),
        )


@kernel
def sweep_packets(
    trees: Shallow,
    bins: Bins,
    digits: Digits,
    pixels: Pixels,
    s: Scratch,
    totals: Totals,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write each pixel's best class and, unless `scores` is empty, its (pixels, classes) sums."""
    for start in range(0, len(best), PACKET):
        count = min(PACKET, len(best) - start)
        if start % RUN == 0:
            bin_run(bins, pixels, start, min(RUN, len(best) - start))
        fill_table(digits, pixels.run, start % RUN, s.table)
        for test in range(len(trees.tests)):
            rows = trees.tests[at(test)]
            goes_left = at_most(s.table, rows[0], rows[1], rows[2]) | load(s.table, rows[3])
            store(s.goes_left, test, goes_left)
        start_from(totals, trees.base)
        for batch in range(len(trees.batch_start) - 1):
            first, end = trees.batch_start[batch], trees.batch_start[batch + 1]
            for tree in range(first, end):
                _find_leaves(trees.test[at(tree)], trees.depth[at(tree)], s, 8 * (tree - first))
            for part in range(8):
                _add_leaves(trees, first, end, s.leaves, part, totals.sums[trees.tree_class[first]])
        hand_in(totals, s.in_order[:count], best[start:], scores[start:])


@step
def _find_leaves(test: np.ndarray, depth: int, s: Scratch, row: int) -> None:
    """A pixel's turns, one bit for each level, spell the number of its leaf."""
    a = next_turn(s.goes_left, test, ())
    b = next_turn(s.goes_left, test, (a,))
    c = next_turn(s.goes_left, test, (a, b))
    d = next_turn(s.goes_left, test, (a, b, c)) if depth > 3 else nobody()
    e = next_turn(s.goes_left, test, (a, b, c, d)) if depth > 4 else nobody()
    f = next_turn(s.goes_left, test, (a, b, c, d, e)) if depth > 5 else nobody()
    store_as_bytes(s.leaves, row, (a, b, c, d, e, f))


@step
def _add_leaves(
    trees: Shallow, first: int, end: int, leaves: np.ndarray, part: int, sums: np.ndarray
) -> None:
    """Add a batch of trees for an eighth of the pixels, summing each byte of the values apart."""
    sum0 = sum1 = sum2 = sum3 = (nobody(), nobody())
    for tree in range(first, end):
        leaf = load(leaves, 8 * (tree - first) + part)
        v0, v1, v2, v3 = look_up(trees.value_bytes, tree, 0, leaf)
        for skip in range(REACH, LEAVES, REACH):
            if skip < 1 << trees.depth[at(tree)]:
                w0, w1, w2, w3 = look_up(trees.value_bytes, tree, skip, leaf)
                v0, v1, v2, v3 = v0 | w0, v1 | w1, v2 | w2, v3 | w3
        sum0, sum1, sum2, sum3 = _plus(sum0, v0), _plus(sum1, v1), _plus(sum2, v2), _plus(sum3, v3)
    shift = 0  # of this byte in the values; a lane's four pixels lie eight rows apart in `sums`
    for whole, odd in (sum0, sum1, sum2, sum3):
        even = whole - (odd << 8)
        row = part
        for total in (even << 16 >> 16, odd << 16 >> 16, even >> 16, odd >> 16):
            store(sums, row, load(sums, row) + (total << shift))
            row += 8
        shift += 8


@step
def _plus(sums: tuple[Any, Any], values: Any) -> tuple[Any, Any]:
    """Sum whole lanes, and their odd bytes alone. The even bytes' sums follow by subtraction."""
    return sums[0] + values, sums[1] + odd_bytes(values)
