"""Grow one classification tree, with no sorting: a split keeps each feature's samples in order.

`lists` has a row for each feature, in which a node's samples lie from `start` to `end`, rising by
that feature. It also has one spare row. A split moves each feature's samples into the row before,
so at any depth feature f is in row f - depth, counted round.
"""

from typing import NamedTuple

import numpy as np

from tesela import limits
from tesela.engine.cpu.jit import at, kernel, step

_CLASS_BITS = limits.CLASSES.bit_length()
_DRAW = 2**_CLASS_BITS
STEP = 2**30  # of scores in fixed point, whose sums do not depend on the order of equal values
_NO_CUT = -(2**62)


class Rules(NamedTuple):
    max_depth: int
    min_leaf: int
    min_split: int
    max_features: int
    xlogx: np.ndarray  # of each count, in fixed point, for entropy; empty for Gini impurity


class Scratch(NamedTuple):
    lists: np.ndarray  # (features + 1, samples drawn + 1)
    waiting: np.ndarray  # a stack of nodes: start, end, depth, and place among `children`
    goes_left: np.ndarray  # (samples,)
    deck: np.ndarray  # the features, as last shuffled
    totals: np.ndarray  # (classes,) the node's draws
    moved: np.ndarray  # (classes,) those to the left of a cut

    @classmethod
    def of(cls, features: int, samples: int, drawn: int, classes: int) -> "Scratch":
        return cls(
            np.empty((features + 1, drawn + 1), np.uint32),
            np.empty((drawn, 4), np.int64),
            np.empty(samples, np.uint8),
            np.arange(features),
            *np.empty((2, classes), np.int64),
        )


def pack(classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each sample's class and number of draws in one word, which is one load from memory."""
    return (np.minimum(counts, 2**32 // _DRAW - 1) * _DRAW + classes).astype(np.uint32)


@kernel
def grow(
    columns: np.ndarray,
    orders: np.ndarray,
    bag: np.ndarray,
    rules: Rules,
    seed: np.uint64,
    scratch: Scratch,
    tree: tuple[np.ndarray, ...],
) -> tuple[int, int]:
    """Fill the arrays of a `PlainTree`, and count its splits and its leaves' values.

    `columns` is (features, samples), infinite where missing, and `orders` sorts each of them.
    `bag` is from `pack`.
    """
    feature, threshold, missing_left, children, values_per_leaf, value_class, value = tree
    lists, waiting, goes_left, deck, totals, moved = scratch
    for f in range(len(columns)):
        end = 0
        for row in orders[f]:
            lists[f, at(end)] = row
            end += bag[row] >= _DRAW
    start = depth = place = height = splits = leaves = values = 0
    while True:
        shift = depth % len(lists)
        draws, is_pure = _count(lists[-shift, start:end], bag, totals)
        best, chosen, cut, low, high, with_missing = _NO_CUT, 0, 0, 0.0, 0.0, False
        if not is_pure and depth < rules.max_depth and end - start >= rules.min_split:
            tried, any_varies = 0, False
            while tried < len(deck) and (tried < rules.max_features or not any_varies):
                seed, f = _deal(deck, tried, seed)
                tried += 1
                rows, column = lists[f - shift, start:end], columns[f]
                if column[rows[0]] == column[rows[-1]]:
                    continue
                any_varies = True
                for missing_first in range(1 + (column[rows[-1]] == np.inf)):
                    if missing_first:
                        rows = _missing_first(rows, column, lists[-1 - shift, start:end])
                    score, size = _best_cut(rows, column, bag, draws, totals, moved, rules)
                    if score > best:
                        best, chosen, cut, with_missing = score, f, size, missing_first > 0
                        low, high = column[rows[size - 1]], column[rows[size]]

        if depth:
            children[place >> 1, place & 1] = splits if cut else ~leaves
        if cut:
            rows, column = lists[chosen - shift, start:end], columns[chosen]
            if column[rows[-1]] < np.inf:  # none is missing here; later ones follow the most
                with_missing = 2 * cut > end - start
            middle = np.float32((low + high) / 2)  # which may round up to `high`
            limit = np.float32(low) if middle == high < np.inf else middle
            feature[splits], threshold[splits], missing_left[splits] = chosen, limit, with_missing
            for row in rows:
                goes_left[row] = with_missing if column[row] == np.inf else column[row] <= limit
            for f in range(len(columns)):
                _part(lists[f - shift, start:end], goes_left, cut, lists[f - shift - 1, start:end])
            depth, place, splits = depth + 1, 2 * splits, splits + 1
            right = waiting[height]
            right[0], right[1], right[2], right[3] = start + cut, end, depth, place + 1
            end, height = start + cut, height + 1
            continue

        first = values
        for k in range(len(totals)):
            value_class[at(values)], value[at(values)] = k, totals[k] / draws
            values += totals[k] > 0
        values_per_leaf[leaves], leaves = values - first, leaves + 1
        if not height:
            return splits, values
        height -= 1
        right = waiting[height]
        start, end, depth, place = right[0], right[1], right[2], right[3]


@step
def _count(rows: np.ndarray, bag: np.ndarray, totals: np.ndarray) -> tuple[int, bool]:
    """Fill `totals`. Gives their sum, and whether one class has it all."""
    for k in range(len(totals)):
        totals[k] = 0
    draws = 0
    for row in rows:
        k, count = _unpack(bag[row])
        totals[k] += count
        draws += count
    return draws, totals[_unpack(bag[rows[0]])[0]] == draws


@step
def _unpack(entry: np.uint32) -> tuple[np.uint64, np.int64]:
    return at(entry & (_DRAW - 1)), np.int64(entry) >> _CLASS_BITS


@step
def _deal(deck: np.ndarray, dealt: int, seed: np.uint64) -> tuple[np.uint64, int]:
    """One step of a Fisher-Yates shuffle, by Knuth's linear congruential generator."""
    seed = seed * at(6364136223846793005) + at(1442695040888963407)
    pick = at(dealt) + ((seed >> at(32)) * at(len(deck) - dealt) >> at(32))
    deck[dealt], deck[pick] = deck[pick], deck[dealt]
    return seed, deck[dealt]


@step
def _missing_first(rows: np.ndarray, column: np.ndarray, out: np.ndarray) -> np.ndarray:
    missing = 0
    while column[rows[-1 - missing]] == np.inf:
        missing += 1
    for i in range(len(rows)):
        out[i] = rows[i - missing]
    return out


@step
def _best_cut(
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
    best, size, high = _NO_CUT, 0, column[rows[0]]
    for i in range(len(rows) - rules.min_leaf):
        k, count = _unpack(bag[rows[at(i)]])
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
        score = score if (low < high) & (i + 1 >= rules.min_leaf) else _NO_CUT
        best, size = max(score, best), i + 1 if score > best else size
    return best, size


@step
def _part(rows: np.ndarray, goes_left: np.ndarray, cut: int, out: np.ndarray) -> None:
    left, right = 0, cut
    for row in rows:
        side = goes_left[row]
        out[at(left if side else right)] = row
        left, right = left + side, right + 1 - side
