"""Choose samples under a cap: evenly across classes, and evenly across a class's polygons.

Each pixel's place in line is a hash of where it lies. So choosing within each tile and then among
the chosen gives what choosing among all pixels at once would, in any order and in bounded memory.
"""

import numpy as np

from tesela.labels.marks import Marks


def choose(marks: Marks, cap: int, seed: int) -> np.ndarray:
    """The indices of at most `cap` marks. Of a quantity, any pixel is as likely as another."""
    if len(marks.code) <= cap:
        return np.arange(len(marks.code))
    luck = _luck(marks, seed)
    if marks.value is not None:
        return np.lexsort((marks.row, marks.group, luck))[:cap]
    place = _scramble(marks.group, seed).astype(np.uint64) << np.uint64(32) | luck
    order = _in_line(place, marks.row)
    group = marks.group[order]
    starts = np.flatnonzero(np.append(True, group[1:] != group[:-1]))
    sizes = np.diff(starts, append=len(order))

    _, group_class = np.unique(marks.code[order[starts]], return_inverse=True)
    quotas = np.empty_like(sizes)
    for index, share in enumerate(fair_shares(np.bincount(group_class, sizes).astype(int), cap)):
        quotas[group_class == index] = fair_shares(sizes[group_class == index], share)
    rank = np.arange(quotas.sum()) - np.repeat(np.cumsum(quotas) - quotas, quotas)
    return order[np.repeat(starts, quotas) + rank]


class Bar:
    """For each group that has been cut, the place in line from which no pixel can be chosen.

    It only saves work: the choice is the same with an older bar, or with none.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._cuts = np.empty(0, np.int64), np.empty(0, np.uint32)  # swapped whole, for threads

    def lower(self, dropped: Marks) -> None:
        groups, places = self._cuts
        groups, index = np.unique(np.append(groups, dropped.group), return_inverse=True)
        lowest = np.full(len(groups), 2**32 - 1, np.uint32)
        np.minimum.at(lowest, index, np.append(places, _luck(dropped, self._seed)))
        self._cuts = groups, lowest

    def admits(self, marks: Marks) -> np.ndarray:
        groups, places = self._cuts
        if not len(groups):
            return np.ones(len(marks.code), bool)
        index = groups[:-1].searchsorted(marks.group)
        is_early: np.ndarray = _luck(marks, self._seed) <= places[index]
        return is_early | (groups[index] != marks.group)


def fair_shares(sizes: np.ndarray, total: int) -> np.ndarray:
    """Cut the largest sizes level, to sum to `total`: [2, 9, 9] and 9 give [2, 4, 3]."""
    if sizes.sum() <= total:
        return sizes
    rising = np.sort(sizes)
    level = ((total - (np.cumsum(rising) - rising)) // np.arange(len(sizes), 0, -1)).max()
    shares: np.ndarray = np.minimum(sizes, level)
    shares[np.flatnonzero(sizes > level)[: total - shares.sum()]] += 1
    return shares


def _in_line(place: np.ndarray, row: np.ndarray) -> np.ndarray:
    """`np.lexsort((row, place))`, but quicker. Few pixels share a place, and none in one row."""
    order = np.argsort(place)
    ties = np.flatnonzero(np.diff(place[order]) == 0)
    ties = np.union1d(ties, ties + 1)
    tied = order[ties]
    order[ties] = tied[np.lexsort((row[tied], place[tied]))]
    return order


def _luck(marks: Marks, seed: int) -> np.ndarray:
    return _scramble(_scramble(marks.row, seed) + marks.column.astype(np.uint32), seed)


def _scramble(values: np.ndarray, seed: int) -> np.ndarray:
    """A one-to-one shuffle of 32-bit integers: the finaliser of MurmurHash3."""
    mixed: np.ndarray = values.astype(np.uint32) + np.uint32(seed * 0x9E3779B9 % 2**32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        mixed ^= mixed >> np.uint32(shift)
        mixed *= np.uint32(factor)
    return mixed
