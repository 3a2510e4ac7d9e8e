"""Sort pixels so that each packet holds pixels that the trees treat alike.

This is a k-d split: cut the pixels into four along the column where they spread most, and repeat.
The order changes only the speed, never a result.
"""

from typing import NamedTuple

import numpy as np

from tesela.engine.columns import Ruler
from tesela.engine.cpu.jit import at, kernel, step
from tesela.engine.cpu.masks import PACKET

_WAYS = 4
_SAMPLE = 48  # pixels looked at to choose a column
_KEYS = 256


class Keys(NamedTuple):
    """The ruler in a byte for each bin, so that a column's keys stay in cache during a sort."""

    start: np.ndarray  # (columns + 1,) each column's first bin in `key`
    key: np.ndarray
    length: np.ndarray  # (columns,) what its keys span on the ruler

    @classmethod
    def of(cls, ruler: Ruler) -> "Keys":
        first, missing, counts = ruler.start[:-1], ruler.start[1:] - 1, np.diff(ruler.start)
        origin = ruler.position[first]
        length = np.maximum(ruler.position[missing] - origin, 1e-9)
        key = (ruler.position - origin.repeat(counts)) * ((_KEYS - 2) / length).repeat(counts)
        key[missing] = _KEYS - 1
        return cls(ruler.start, key.astype(np.uint8), length)


def order_by_likeness(keys: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The order of pixels that have these (columns, pixels) keys."""
    order = np.arange(keys.shape[1], dtype=np.uint32)
    if len(keys):
        _split_all(keys, length, order, np.empty_like(order), np.empty(_KEYS, np.uint32))
    return order


@kernel
def _split_all(
    keys: np.ndarray,
    length: np.ndarray,
    order: np.ndarray,
    spare: np.ndarray,
    places: np.ndarray,
) -> None:
    """Sort runs of 4, 16, 64, ... packets, depth first so that a run stays in cache."""
    longest = PACKET
    while longest < len(order):
        longest *= _WAYS
    for start in range(0, len(order), PACKET * _WAYS):
        size = longest
        while size > PACKET:
            run = order[start : start + size]
            if start % size == 0 and len(run) > size // _WAYS:
                _sort_run(keys[_widest_column(keys, length, run, spare)], run, spare, places)
            size //= _WAYS


@step
def _widest_column(
    keys: np.ndarray, length: np.ndarray, run: np.ndarray, sample: np.ndarray
) -> int:
    for i in range(_SAMPLE):
        sample[i] = run[at(i * len(run) // _SAMPLE)]
    widest, most = 0, 0.0
    for column in range(len(keys)):
        total = squares = np.int64(0)
        for i in range(_SAMPLE):
            key = np.int64(keys[at(column), sample[i]])
            total, squares = total + key, squares + key * key
        spread = (squares * _SAMPLE - total * total) * length[column] * length[column]
        if spread > most:
            widest, most = column, spread
    return widest


@step
def _sort_run(keys: np.ndarray, run: np.ndarray, spare: np.ndarray, places: np.ndarray) -> None:
    """A counting sort."""
    for key in range(_KEYS):
        places[key] = 0
    for i in range(len(run)):
        spare[at(i)] = pixel = run[at(i)]
        places[keys[pixel]] += 1
    filled = 0
    for key in range(_KEYS):
        places[key], filled = filled, filled + places[key]
    for i in range(len(run)):
        pixel = spare[at(i)]
        key = keys[pixel]
        place = places[key]
        run[place], places[key] = pixel, place + 1
