"""Read the pixels that labels touch, tile by tile, keeping a bounded pool of the best."""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.features.scattered import features_at
from tesela.features.stack import Stack
from tesela.labels.marks import Labels, Marks, around
from tesela.labels.raster import RasterLabels
from tesela.legend import require_few_classes
from tesela.sampling.quota import Bar, choose
from tesela.sampling.samples import Samples
from tesela.tiles import stream_tiles

_TILE_PIXELS = 2**18  # small, so that scattered labels read little
_MARK_BYTES = 96
FILL = -1  # stands among band numbers for undeclared fill


def gather(
    stack: Stack, labels: Labels, cap: int, seed: int, budget: Budget, title: str = ""
) -> "Pool":
    # A row of the table has the features, and ends with the bands.
    stacks = [stack] if stack.is_bands else [stack, Stack(stack.scene)]
    pool = Pool(stack, labels, cap, seed)
    band_bytes = 0 if stack.is_bands else 4 * len(stack.scene.bands)
    shape = stack.tile_shape(budget, band_bytes + _MARK_BYTES, _TILE_PIXELS)
    work = partial(_sample_tile, stacks, labels, cap, seed, pool.bar)
    stream_tiles(work, labels.windows(shape), pool.add, budget, title)
    return pool


@dataclass(frozen=True)
class _TileSamples:
    """A tile's best samples, and counts of all its labelled pixels."""

    table: np.ndarray
    marks: Marks
    valid: dict[int, int]  # by class
    by_group: dict[int, int]
    lost: dict[int, dict[int, int]]  # by band, then class


def _sample_tile(
    stacks: list[Stack], labels: Labels, cap: int, seed: int, bar: Bar, tile: Window
) -> tuple[_TileSamples | None, int]:
    """Also gives the pixels on which classes disagree."""
    marks, conflicts = labels.marks(tile), labels.conflicts.get(tile, 0)
    if not len(marks.code):
        return None, conflicts
    window, index = around(marks)
    patch = stacks[0].read(window)
    pixels, valid = patch.pixels, patch.valid[index]
    kept = np.flatnonzero(valid & bar.admits(marks))
    kept = kept[choose(marks.take(kept), cap, seed)]
    table = np.hstack([features_at(s, patch, index[0][kept], index[1][kept]) for s in stacks])

    masks = {
        FILL: None if pixels.fill is None else ~pixels.fill,
        **dict(enumerate(pixels.band_valid)),
    }
    gaps = index[0][~valid], index[1][~valid]
    lost = {
        band: _count(marks.code[~valid][~patch.within(mask)[gaps]])
        for band, mask in masks.items()
        if mask is not None
    }
    counts = _count(marks.code[valid]), _count(marks.group[valid])
    return _TileSamples(table, marks.take(kept), *counts, lost), conflicts


class Pool:
    """The best samples so far, and counts of all labelled pixels. Any thread may add to it."""

    def __init__(self, stack: Stack, labels: Labels, cap: int, seed: int) -> None:
        self._stack, self._labels, self._cap, self._seed = stack, labels, cap, seed
        self._parts: list[tuple[np.ndarray, Marks]] = []
        self._lock = threading.Lock()
        self._by_group: Counter[int] = Counter()
        self.bar = Bar(seed)
        self.valid: Counter[int] = Counter()
        self.lost: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by band, then class

    def add(self, tile: Window, found: tuple[_TileSamples | None, int]) -> None:
        best, self._labels.conflicts[tile] = found
        if not best:
            return
        with self._lock:
            self.valid.update(best.valid)
            self._by_group.update(best.by_group)
            require_few_classes(len(self.valid), self._labels.path)
            for band, counts in best.lost.items():
                self.lost[band].update(counts)
            self._parts.append((best.table, best.marks))
            if sum(len(features) for features, _ in self._parts) > 3 * self._cap:
                self._parts = [self._merged()]

    def samples(self) -> Samples:
        table, marks = self._merged()
        if np.isinf(table).any():
            raise ImageError("Scaled values do not fit in 32 bits. Check --scale and --offset.")
        order = np.lexsort((marks.group, marks.column, marks.row))
        legend = self._labels.legend.of_codes(self.valid)
        stack, table = self._stack, table[order]
        groups, group = np.unique(marks.group[order], return_inverse=True)
        return Samples(
            features=np.ascontiguousarray(table[:, : len(stack.recipe.features)]),
            marks=marks.take(order),
            legend=legend,
            labelled=tuple(self.valid[code] for code in legend.codes.tolist()),
            from_raster=isinstance(self._labels, RasterLabels),
            bands=table[:, -len(stack.scene.bands) :],
            recipe=stack.recipe,
            grids=(stack.scene.grid,),
            coded=stack.coded,
            scene=np.zeros(len(table), np.int32),
            group_pixels=np.array([self._by_group[each] for each in groups.tolist()])[group],
        )

    def _merged(self) -> tuple[np.ndarray, Marks]:
        features, marks = zip(*self._parts, strict=True)
        together = Marks.joined(marks)
        kept = choose(together, self._cap, self._seed)
        self.bar.lower(together.take(np.delete(np.arange(len(together.code)), kept)))
        return np.concatenate(features)[kept], together.take(kept)


def _count(codes: np.ndarray) -> dict[int, int]:
    found, counts = np.unique(codes, return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))
