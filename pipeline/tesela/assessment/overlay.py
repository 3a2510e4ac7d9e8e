"""Lay a reference over a map, tile by tile, and count which codes meet where."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Self

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.errors import LabelError
from tesela.labels.marks import Labels, around
from tesela.labels.raster import RasterLabels
from tesela.legend import require_codes
from tesela.mapping.combinations import count_combinations
from tesela.scene.classmap import ClassMap, read_together
from tesela.scene.grid import Grid
from tesela.tiles import map_tiles

_CELLS = 576
_CELLS_A_BLOCK = 3  # along each side
_FEWEST_BLOCKS = 30
_RASTER_TILE, _RASTER_PIXEL_BYTES = 2**22, 40
_VECTOR_TILE, _VECTOR_PIXEL_BYTES = 2**18, 160  # small, so that scattered points read little


@dataclass(frozen=True)
class Overlay:
    """Each row counts the samples that are alike in every column. Classes are the files' codes."""

    cell: np.ndarray  # a square of `cell_side` pixels, numbered row by row
    group: np.ndarray  # the polygon or point; 0 in a raster
    trained: np.ndarray  # a bit for each map whose model was trained on the pixel
    truth: np.ndarray
    mapped: np.ndarray
    other: np.ndarray  # the code of a second map, or 0
    count: np.ndarray

    def where(self, kept: np.ndarray) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[kept] for f in fields(self)})


def cell_side(grid: Grid) -> int:
    return math.ceil(math.sqrt(grid.height * grid.width / _CELLS))


def cell_shape(grid: Grid) -> tuple[int, int]:
    return -(-grid.height // cell_side(grid)), -(-grid.width // cell_side(grid))


def blocks_of(cell: np.ndarray, grid: Grid) -> np.ndarray:
    """The larger square that each cell lies in, unless that leaves too few."""
    row, column = np.divmod(cell, across := cell_shape(grid)[1])
    blocks = row // _CELLS_A_BLOCK * across + column // _CELLS_A_BLOCK
    return blocks if len(np.unique(blocks)) >= _FEWEST_BLOCKS else cell


def _tiles(mapped: ClassMap, reference: Labels, budget: Budget) -> list[Window]:
    block, size = mapped.scene.block, (_VECTOR_PIXEL_BYTES, _VECTOR_TILE)
    if isinstance(reference, RasterLabels):
        block = max(block[0], reference.block[0]), max(block[1], reference.block[1])
        size = _RASTER_PIXEL_BYTES, _RASTER_TILE
    return reference.windows(budget.tile_shape(mapped.grid.shape, block, *size))


def overlay(
    mapped: ClassMap,
    reference: Labels,
    other: ClassMap | None,
    trained: list[np.ndarray],
    budget: Budget,
) -> tuple[Overlay, list[str]]:
    """The counts, and notes on what was left out. `trained` has each map's sorted, flat pixels."""
    counter = _Counter(mapped, other, trained)

    def count(tile: Window) -> tuple[list[np.ndarray], int, int]:
        if isinstance(reference, RasterLabels):
            parts, lost = counter.raster(reference, tile)
        else:
            parts, lost = counter.vector(reference, tile)
        if parts:
            paths = (reference.path, mapped.path, (other or mapped).path)
            for codes, path in zip(np.concatenate(parts).T[3:6], paths, strict=True):
                require_codes(np.unique(codes), path)
        return parts, lost, reference.conflicts.get(tile, 0)

    tiles = _tiles(mapped, reference, budget)
    results = map_tiles(count, tiles, budget, "Comparing")
    reference.conflicts.update(zip(tiles, (n for _, _, n in results), strict=True))
    rows = np.concatenate([np.empty((0, 7)), *(part for parts, _, _ in results for part in parts)])
    maps = " and ".join(source.path for source in (mapped, other) if source)
    if not len(rows):
        raise LabelError(f"Nothing in {reference.path} lies on a valid pixel of {maps}.")
    lost = sum(lost for _, lost, _ in results)
    notes = [f"{reference.path}: samples left out for want of data in {maps}: {lost:,}."]
    return Overlay(*rows.astype(np.int64).T), reference.notes() + notes * bool(lost)


@dataclass(frozen=True)
class _Counter:
    """Its methods give tables with the columns of `Overlay`, and the samples lost to nodata."""

    mapped: ClassMap
    other: ClassMap | None
    trained: list[np.ndarray]

    def vector(self, reference: Labels, tile: Window) -> tuple[list[np.ndarray], int]:
        marks, grid = reference.marks(tile), self.mapped.grid
        if not len(marks.code):
            return [], 0
        window, index = around(marks)
        layers, valid = read_together(self.mapped, self.other, window)
        side, valid = cell_side(grid), valid[index]
        cell = marks.row // side * cell_shape(grid)[1] + marks.column // side
        trained = self._trained_in(window)[index]
        columns = [cell, marks.group, trained, marks.code, *(layer[index] for layer in layers)]
        return [_table([column[valid] for column in columns])], int((~valid).sum())

    def raster(self, reference: RasterLabels, tile: Window) -> tuple[list[np.ndarray], int]:
        truth, labelled = reference.read(tile)
        if not labelled.any():
            return [], 0
        layers, valid = read_together(self.mapped, self.other, tile)
        valid = valid & labelled
        layers, parts = [self._trained_in(tile), truth, *layers], []
        for cell, part in self._cells_in(tile):
            kept = ... if valid[part].all() else valid[part]
            parts.append(_table([layer[part][kept] for layer in layers], before=(cell, 0)))
        return parts, int(np.count_nonzero(labelled) - np.count_nonzero(valid))

    def _trained_in(self, window: Window) -> np.ndarray:
        (top, bottom), (left, right) = window.toranges()
        width = self.mapped.grid.width
        mask = np.zeros((window.height, window.width), np.uint8)
        for bit, pixels in enumerate(self.trained):
            first, last = np.searchsorted(pixels, [top * width, bottom * width])
            rows, columns = np.divmod(pixels[first:last], width)
            inside = (left <= columns) & (columns < right)
            mask[rows[inside] - top, columns[inside] - left] |= 1 << bit
        return mask

    def _cells_in(self, tile: Window) -> Iterator[tuple[int, tuple[slice, slice]]]:
        side, across = cell_side(self.mapped.grid), cell_shape(self.mapped.grid)[1]
        rows, columns = (
            [
                (low // side, slice(low - start, high - start))
                for low, high in pairwise(
                    [start, *range((start // side + 1) * side, end, side), end]
                )
            ]
            for start, end in tile.toranges()
        )
        return ((i * across + j, (down, along)) for i, down in rows for j, along in columns)


def _table(columns: list[np.ndarray], before: tuple[int, ...] = ()) -> np.ndarray:
    found, counts = count_combinations(columns)
    table = np.zeros((len(counts), 7))
    table[:, : len(before)], table[:, -1] = before, counts
    table[:, len(before) : len(before) + len(columns)] = found
    return table
