"""Maps of how two layers of classes meet: agreement with a reference, and change between maps."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from tesela.assessment.comparison import Transitions
from tesela.assessment.matching import Matching
from tesela.assessment.pairing import Pairing
from tesela.budget import Budget
from tesela.labels.marks import Labels, around
from tesela.labels.raster import RasterLabels
from tesela.legend import LandClass, Legend
from tesela.mapping.blocks import BLOCK
from tesela.mapping.cog import Cog, CogWriter
from tesela.mapping.combinations import combined
from tesela.palette import coloured
from tesela.scene.classmap import ClassMap
from tesela.tiles import stream_tiles

_AGREEMENT = Legend((LandClass(1, "Agrees", "#56b4e9"), LandClass(2, "Disagrees", "#d55e00")))
_UNCHANGED = LandClass(0, "No change", "#f0f0f0")
_BLOCKS_ACROSS = 8

Lookup = Callable[[np.ndarray, np.ndarray], np.ndarray]
Painted = tuple[np.ndarray, Window] | None


def write_agreement(pairing: Pairing, path: Path, budget: Budget) -> None:
    """Where several samples share a pixel, it agrees only if all do."""
    size = len(pairing.matching.legend)
    lookup = _lookup(2 - np.eye(size), pairing.matching, _AGREEMENT)
    with Cog(pairing.mapped.grid, legend=_AGREEMENT).writer(path) as writer:
        _paint(writer, pairing.mapped, pairing.reference, lookup, _AGREEMENT, budget)


def write_change(
    first: ClassMap,
    second: ClassMap,
    matching: Matching,
    found: Transitions,
    path: Path,
    budget: Budget,
) -> None:
    """0 where the class is the same; each transition that occurs has a code, from the largest."""
    pixels, names = np.array(found.pixels), matching.legend.names
    np.fill_diagonal(pixels, 0)
    order = np.argsort(-pixels, axis=None, kind="stable")[: np.count_nonzero(pixels)]
    pairs = zip(*np.unravel_index(order, pixels.shape), strict=True)
    changes = (LandClass(code, f"{names[a]} to {names[b]}") for code, (a, b) in enumerate(pairs, 1))
    legend = coloured(Legend((_UNCHANGED, *changes)), customary=False)
    codes = np.zeros_like(pixels)
    codes.flat[order] = np.arange(len(order)) + 1
    labels = RasterLabels(second, first.grid, ())
    with Cog(first.grid, legend=legend).writer(path) as writer:
        _paint(writer, first, labels, _lookup(codes, matching, legend), legend, budget)


def _lookup(table: np.ndarray, matching: Matching, legend: Legend) -> Lookup:
    """`table` is indexed by the classes of both sides. A code that has no class gives nodata."""
    padded = np.pad(table.astype(legend.dtype), (0, 1), constant_values=legend.nodata)

    def lookup(*layers: np.ndarray) -> np.ndarray:
        key, values = combined(layers)
        places = (
            [matching.places[side].get(code, -1) for code in codes.tolist()]
            for side, codes in enumerate(values)
        )
        return np.asarray(padded[np.ix_(*places)].ravel().take(key))

    return lookup


def _paint(
    writer: CogWriter,
    mapped: ClassMap,
    labels: Labels,
    lookup: Lookup,
    legend: Legend,
    budget: Budget,
) -> None:
    def paint_raster(tile: Window) -> Painted:
        assert isinstance(labels, RasterLabels)
        (codes, valid), (truth, labelled) = mapped.read(tile), labels.read(tile)
        valid = valid & labelled
        if valid.all():
            return lookup(codes, truth), tile
        if not valid.any():
            return None
        painted = np.full(valid.shape, legend.nodata, legend.dtype)
        painted[valid] = lookup(codes[valid], truth[valid])
        return painted, tile

    def paint_marks(tile: Window) -> Painted:
        if not len((marks := labels.marks(tile)).code):
            return None
        window, (rows, columns) = around(marks)
        codes, valid = (layer[rows, columns] for layer in mapped.read(window))
        if not valid.any():
            return None
        values = lookup(codes[valid], marks.code[valid])
        painted = np.zeros((window.height, window.width), legend.dtype)
        np.maximum.at(painted, (rows[valid], columns[valid]), values * (values != legend.nodata))
        return np.where(painted, painted, legend.dtype.type(legend.nodata)), window

    def write(_: Window, painted: Painted) -> None:
        if painted:
            writer.write(*painted)

    # Whole blocks of the output, and whole strips of a striped input, so each is coded once.
    across = max(mapped.scene.block[1], labels.block[1] if isinstance(labels, RasterLabels) else 1)
    wide = max(-(-across // BLOCK), _BLOCKS_ACROSS if isinstance(labels, RasterLabels) else 1)
    tiles = labels.windows((BLOCK, wide * BLOCK))
    paint = paint_raster if isinstance(labels, RasterLabels) else paint_marks
    stream_tiles(paint, tiles, write, budget)
    writer.finish(budget.workers)
