"""Find the purest cut through a node's samples, taken in the order of one feature."""

from typing import NamedTuple

import numpy as np

from tesela import limits
from tesela.engine.cpu.jit import at, step

_CLASS_BITS = limits.CLASSES.bit_length()
_DRAW = 2**_CLASS_BITS
STEP = 2**30  # of scores in fixed point, whose sums do not depend on the order of equal values
NO_CUT = -(2**62)


class Rules(NamedTuple):
    max_depth: int
    min_leaf: int
    min_split: int
    max_features: int
    xlogx: np.ndarray  # of each count, in fixed point, for entropy; empty for Gini impurity


@step
def pack(k: int, count: int) -> np.uint32:
    """A sample's class and number of draws in one word, which is one load from memory."""
    return np.uint32(min(count, 2**32 // _DRAW - 1) * _DRAW + k)


@step
def unpack(entry: np.uint32) -> tuple[np.uint64, np.int64]:
    return at(entry & (_DRAW - 1)), np.int64(entry) >> _CLASS_BITS


@step
def best_cut(
    rows: np.ndarray,
    column: np.ndarray,
    bag: np.ndarray,
    draws: int,
    totals: np.ndarray,
    moved: np.ndarray,
    rules: Rules,
) -> tuple[float, int]:
    """The purity of the best cut, and the samples before it.

    Samples move left one by one. Each side keeps a sum over its classes, of n² or of n log n.
    """
    xlogx, is_gini = rules.xlogx, not len(rules.xlogx)
    left = left_sum = right_sum = 0
    for k in range(len(totals)):
        moved[k] = 0
        right_sum += totals[k] * totals[k] if is_gini else xlogx[at(totals[k])]
    best, size, high = NO_CUT, 0, column[rows[0]]
    for i in range(len(rows) - rules.min_leaf):
        k, count = unpack(bag[rows[at(i)]])
        own, other = moved[k], totals[k] - moved[k]
        moved[k], left = own + count, left + count
        right = draws - left
        if is_gini:
            left_sum += (2 * own + count) * count
            right_sum -= (2 * other - count) * count
            score = int((left_sum / left + right_sum / right) * STEP)
        else:
            left_sum += xlogx[at(own + count)] - xlogx[at(own)]
            right_sum += xlogx[at(other - count)] - xlogx[at(other)]
            score = left_sum + right_sum - xlogx[at(left)] - xlogx[at(right)]
        low, high = high, column[rows[at(i + 1)]]
        score = score if (low < high) & (i + 1 >= rules.min_leaf) else NO_CUT
        best, size = max(score, best), i + 1 if score > best else size
    return best, size
