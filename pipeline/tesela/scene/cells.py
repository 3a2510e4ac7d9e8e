"""Read a source in fixed cells, and keep the latest, so that a block is decoded only once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Condition
from uuid import uuid4

import numpy as np
from cachetools import LRUCache, cached
from rasterio.windows import Window

from tesela.scene.bands import Layers, Source
from tesela.scene.grid import Grid, slices_in
from tesela.scene.rasters import Caches

_KEPT_BYTES = 128 * 2**20  # by the whole process
_KEPT_SLOW_BYTES = 512 * 2**20  # a row of tiles with margins touches 430 MB of Sentinel-2's blocks
_SIDE = 512  # at least, since a file is opened for each cell
_TILE, _WASTE = 128**2, 1.5  # the fewest pixels of a tile; those decoded for each one wanted


@dataclass(frozen=True, eq=False)
class Cells:
    """For a source whose blocks straddle the tiles, or whose pixels depend on the window."""

    source: Source  # no view
    grid: Grid
    is_slow: bool = False
    # A file may change between openings.
    key: str = field(default_factory=lambda: uuid4().hex, compare=False)

    @property
    def block(self) -> tuple[int, int]:
        return self.source.block

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        cells = self._cells(window)
        shared = [cell.intersection(window) for cell in cells]
        most = _KEPT_SLOW_BYTES if self.is_slow else _KEPT_BYTES
        keep = _keeping(min(most, Caches.block_bytes or most))
        read = _read if shared == cells else keep  # whole cells are not wanted again
        if cells == [window]:
            return read(self, tuple(layers), window)
        raw: list[np.ndarray] = []
        shape, valid = (int(window.height), int(window.width)), None
        for cell, part in zip(cells, shared, strict=True):
            values, mask = read(self, tuple(layers), cell)
            here, there = slices_in(window, part), slices_in(cell, part)
            raw = raw or [np.empty(shape, layer.dtype) for layer in values]
            for whole, layer in zip(raw, values, strict=True):
                whole[here] = layer[there]
            if isinstance(mask, np.ndarray):
                valid = np.empty(shape, bool) if valid is None else valid
                valid[here] = mask[there]
        return raw, valid

    def straddled_by(self, window: Window) -> bool:
        """Whether this is a tile whose halo reaches into large blocks that others will want."""
        size = window.width * window.height
        if max(self.block) < _SIDE or size < _TILE:
            return False
        touched = [cell.width * cell.height for cell in self._cells(window)]
        return len(touched) > 1 and sum(touched) > _WASTE * size

    def _cells(self, window: Window) -> list[Window]:
        columns = math.ceil(_SIDE / self.block[1]) * self.block[1]
        rows = math.ceil(min(_SIDE, _SIDE**2 / columns) / self.block[0]) * self.block[0]
        (top, bottom), (left, right) = np.array(window.toranges(), int).tolist()
        return [
            Window(x, y, min(columns, self.grid.width - x), min(rows, self.grid.height - y))
            for y in range(top - top % rows, bottom, rows)
            for x in range(left - left % columns, right, columns)
        ]


def _read(cells: Cells, layers: tuple[int, ...], cell: Window) -> Layers:
    return cells.source.read(layers, cell)


def _size(found: Layers) -> int:
    return sum(layer.nbytes for layer in found[0])


@lru_cache(2)
def _keeping(most_bytes: int) -> Callable[[Cells, tuple[int, ...], Window], Layers]:
    return cached(
        LRUCache(most_bytes, _size),
        key=lambda cells, layers, cell: (cells.key, layers, cell),
        condition=Condition(),  # a thread waits for a cell that another is decoding
    )(_read)
