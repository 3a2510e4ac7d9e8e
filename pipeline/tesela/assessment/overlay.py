"""Lay a reference over a map, tile by tile, and count which codes meet where."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

import numpy as np
from rasterio.windows import Window

from tesela.assessment.cells import Cells
from tesela.budget import Budget
from tesela.errors import LabelError
from tesela.labels.marks import Labels, around
from tesela.labels.raster import RasterLabels
from tesela.legend import require_codes
from tesela.mapping.combinations import count_combinations
from tesela.scene.classmap import ClassMap, read_together
from tesela.tiles import map_tiles

Part = TypeVar("Part")

_RASTER_TILE, _RASTER_PIXEL_BYTES = 2**22, 40
_VECTOR_TILE, _VECTOR_PIXEL_BYTES = 2**18, 160  # small, so that scattered points read little


@dataclass(frozen=True)
class Overlay:
    """Each row counts the samples that are alike in every column. Classes are the files' codes."""

    cell: np.ndarray  # of `Cells`
    group: np.ndarray  # the polygon or point; 0 in a raster
    trained: np.ndarray  # a bit for each map whose model was trained on the pixel
    truth: np.ndarray
    mapped: np.ndarray
    other: np.ndarray  # the code of a second map, or 0
    count: np.ndarray

    def where(self, kept: np.ndarray) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[kept] for f in fields(self)})


def over_reference(
    work: Callable[[Window], tuple[list[Part], int]],
    tiles: Sequence[Window],
    reference: Labels,
    maps: Sequence[ClassMap],
    budget: Budget,
) -> tuple[list[Part], list[str]]:
    """What `work` finds in all the tiles, and notes. It also counts the samples lost to nodata."""

    def compare(tile: Window) -> tuple[list[Part], int, int]:
        return *work(tile), reference.conflicts.get(tile, 0)

    results = map_tiles(compare, tiles, budget, "Comparing")
    reference.conflicts.update(zip(tiles, (n for _, _, n in results), strict=True))
    paths, notes = " and ".join(each.path for each in maps), reference.notes()
    if not (parts := [part for found, _, _ in results for part in found]):
        raise LabelError(f"Nothing in {reference.path} lies on a valid pixel of {paths}.")
    if lost := sum(lost for _, lost, _ in results):
        notes = [
            *notes,
            f"{reference.path}: samples left out for want of data in {paths}: {lost:,}.",
        ]
    return parts, notes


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
    counter = _Counter(mapped, other, trained, Cells(mapped.grid))

    def count(tile: Window) -> tuple[list[np.ndarray], int]:
        if isinstance(reference, RasterLabels):
            tables, lost = counter.raster(reference, tile)
        else:
            tables, lost = counter.vector(reference, tile)
        if tables := [table for table in tables if len(table)]:
            found = Overlay(*np.concatenate(tables).T)
            require_codes(np.unique(found.truth), reference.path)
            require_codes(np.unique(found.mapped), mapped.path)
            require_codes(np.unique(found.other), (other or mapped).path)
        return tables, lost

    tiles, maps = _tiles(mapped, reference, budget), [mapped, other] if other else [mapped]
    tables, notes = over_reference(count, tiles, reference, maps, budget)
    return Overlay(*np.concatenate(tables).astype(np.int64).T), notes


@dataclass(frozen=True)
class _Counter:
    """Its methods give tables with the columns of `Overlay`, and the samples lost to nodata."""

    mapped: ClassMap
    other: ClassMap | None
    trained: list[np.ndarray]
    cells: Cells

    def vector(self, reference: Labels, tile: Window) -> tuple[list[np.ndarray], int]:
        marks = reference.marks(tile)
        if not len(marks.code):
            return [], 0
        window, index = around(marks)
        layers, valid = read_together(self.mapped, self.other, window)
        cell, valid = self.cells.at(marks.row, marks.column), valid[index]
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
        for cell, part in self.cells.within(tile):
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


def _table(columns: list[np.ndarray], before: tuple[int, ...] = ()) -> np.ndarray:
    found, counts, _ = count_combinations(columns)
    table = np.zeros((len(counts), len(fields(Overlay))))
    table[:, : len(before)], table[:, -1] = before, counts
    table[:, len(before) : len(before) + len(columns)] = found
    return table
