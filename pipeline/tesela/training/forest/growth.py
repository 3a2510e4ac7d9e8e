"""Grow one classification tree, with no sorting: a split keeps each feature's samples in order.

`lists` has a row for each feature, in which a node's samples lie from `start` to `end`, rising by
that feature. It also has one spare row. A split moves each feature's samples into the row before,
so at any depth feature f is in row f - depth, counted round.
"""

from typing import NamedTuple

import numpy as np

from tesela.engine.cpu.jit import at, kernel, step
from tesela.training.forest.bootstrap import next_random
from tesela.training.forest.cuts import NO_CUT, Rules, best_cut, pack, unpack

_TALLEST = 32  # nodes that wait: the smaller child goes first, so each halves the samples


class Scratch(NamedTuple):
    lists: np.ndarray  # (features + 1, samples drawn + 1)
    waiting: np.ndarray  # a stack of nodes: start, end, place among `children`, and depth
    counted: np.ndarray  # their draws of each class; on top are the present node's
    bag: np.ndarray  # (samples,) from `pack`
    goes_left: np.ndarray  # (samples,)
    deck: np.ndarray  # the features, as last shuffled
    moved: np.ndarray  # (classes,) the draws to the left of a cut

    @classmethod
    def of(cls, features: int, samples: int, drawn: int, classes: int) -> "Scratch":
        return cls(
            np.empty((features + 1, drawn + 1), np.uint32),
            np.empty((_TALLEST, 4), np.int64),
            np.empty((_TALLEST, classes), np.int64),
            np.empty(samples, np.uint32),
            np.empty(samples, np.uint8),
            np.arange(features),
            np.empty(classes, np.int64),
        )


class _Split(NamedTuple):
    feature: int
    size: int  # the samples that go left; 0 for no split
    missing: int  # those of them that lack the feature
    low: float  # the values on either side of the cut
    high: float


_NO_SPLIT = _Split(0, 0, 0, 0.0, 0.0)


@kernel
def grow(
    columns: np.ndarray,
    orders: np.ndarray,
    classes: np.ndarray,
    counts: np.ndarray,
    rules: Rules,
    seed: np.uint64,
    scratch: Scratch,
    tree: tuple[np.ndarray, ...],
) -> tuple[int, int]:
    """Fill the arrays of a `PlainTree`, and count its splits and its leaves' values.

    `columns` is (features, samples), infinite where missing, and `orders` sorts each of them.
    `counts` says how often each sample was drawn.
    """
    feature, threshold, missing_left, children, values_per_leaf, value_class, value = tree
    lists, waiting, counted, bag, goes_left = scratch[:5]
    for row in range(len(bag)):
        bag[at(row)] = pack(classes[at(row)], counts[at(row)])
    for f in range(len(columns)):
        end = 0
        for row in orders[f]:
            lists[f, at(end)] = row
            end += counts[row] > 0
    _count(lists[0, :end], bag, counted[0])
    start = depth = place = height = splits = leaves = values = 0
    while True:
        shift, totals = depth % len(lists), counted[height]
        draws = most = 0
        for total in totals:
            draws, most = draws + total, max(most, total)
        split = _NO_SPLIT
        if most < draws and depth < rules.max_depth and end - start >= rules.min_split:
            node = start, end, shift, draws
            seed, split = _best_split(columns, rules, scratch, node, totals, seed)
        chosen, size, missing, low, high = split
        if depth:
            children[place >> 1, place & 1] = splits if size else ~leaves

        if size:
            rows, middle = lists[chosen - shift, start:end], np.float32((low + high) / 2)
            rounds_up = middle == high and high < np.inf
            feature[splits], threshold[splits] = chosen, low if rounds_up else middle
            is_whole = columns[chosen, rows[-1]] < np.inf  # then later gaps follow the most
            missing_left[splits] = 2 * size > len(rows) if is_whole else missing > 0
            for i in range(len(rows)):
                goes_left[rows[at(i)]] = (i < size - missing) | (i >= len(rows) - missing)
            for f in range(len(columns)):
                _part(lists[f - shift, start:end], goes_left, size, lists[f - shift - 1, start:end])

            left, right = (start, start + size, 2 * splits), (start + size, end, 2 * splits + 1)
            (start, end, place), larger = (left, right) if 2 * size < len(rows) else (right, left)
            later = waiting[height]
            later[0], later[1], later[2], later[3] = larger[0], larger[1], larger[2], depth + 1
            depth, height, splits = depth + 1, height + 1, splits + 1
            _count(lists[-shift - 1, start:end], bag, counted[height])
            for k in range(len(totals)):
                totals[k] -= counted[height, k]
            continue

        first = values
        for k in range(len(totals)):
            value_class[at(values)], value[at(values)] = k, totals[k] / draws
            values += totals[k] > 0
        values_per_leaf[leaves], leaves = values - first, leaves + 1
        if not height:
            return splits, values
        height -= 1
        later = waiting[height]
        start, end, place, depth = later[0], later[1], later[2], later[3]


@step
def _best_split(
    columns: np.ndarray,
    rules: Rules,
    scratch: Scratch,
    node: tuple[int, int, int, int],
    totals: np.ndarray,
    seed: np.uint64,
) -> tuple[np.uint64, _Split]:
    """Among features dealt at random. Dealing goes on while none of them varies."""
    (start, end, shift, draws), lists, deck = node, scratch.lists, scratch.deck
    best, split, tried, any_varies = NO_CUT, _NO_SPLIT, 0, False
    while tried < len(deck) and (tried < rules.max_features or not any_varies):
        seed, f = _deal(deck, tried, seed)
        tried += 1
        rows, column, missing = lists[f - shift, start:end], columns[f], 0
        if column[rows[0]] == column[rows[-1]]:
            continue
        any_varies = True
        for missing_first in range(1 + (column[rows[-1]] == np.inf)):
            if missing_first:
                spare = lists[-1 - shift, start:end]
                missing, rows = _missing_first(rows, column, spare), spare
            score, size = best_cut(rows, column, scratch.bag, draws, totals, scratch.moved, rules)
            if score > best:
                low, high = np.float64(column[rows[size - 1]]), np.float64(column[rows[size]])
                best, split = score, _Split(f, size, missing, low, high)
    return seed, split


@step
def _count(rows: np.ndarray, bag: np.ndarray, totals: np.ndarray) -> None:
    for k in range(len(totals)):
        totals[k] = 0
    for row in rows:
        k, count = unpack(bag[row])
        totals[k] += count


@step
def _deal(deck: np.ndarray, dealt: int, seed: np.uint64) -> tuple[np.uint64, int]:
    """One step of a Fisher-Yates shuffle."""
    seed, share = next_random(seed)
    pick = at(dealt + int(share * (len(deck) - dealt)))
    deck[dealt], deck[pick] = deck[pick], deck[dealt]
    return seed, deck[dealt]


@step
def _missing_first(rows: np.ndarray, column: np.ndarray, out: np.ndarray) -> int:
    """Copy `rows` with the missing ones moved to the front, and count those."""
    missing = 0
    while column[rows[-1 - missing]] == np.inf:
        missing += 1
    for i in range(len(rows)):
        out[i] = rows[i - missing]
    return missing


@step
def _part(rows: np.ndarray, goes_left: np.ndarray, cut: int, out: np.ndarray) -> None:
    left, right = 0, cut
    for row in rows:
        side = goes_left[row]
        out[at(left if side else right)] = row
        left, right = left + side, right + 1 - side
