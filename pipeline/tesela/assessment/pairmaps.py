"""Maps of how two layers of classes meet: agreement with a reference, and change between maps."""

from functools import partial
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
from tesela.mapping.cog import Cog
from tesela.mapping.combinations import combined
from tesela.palette import coloured
from tesela.scene.classmap import ClassMap
from tesela.tiles import stream_tiles

_AGREEMENT = Legend((LandClass(1, "Agrees", "#56b4e9"), LandClass(2, "Disagrees", "#d55e00")))
_UNCHANGED = LandClass(0, "No change", "#f0f0f0")
_RASTER_COLUMNS = 8 * BLOCK

Painted = tuple[np.ndarray, Window] | None


def write_agreement(pairing: Pairing, path: Path, budget: Budget) -> None:
    """Where several samples share a pixel, it agrees only if all do."""
    table = 2 - np.eye(len(pairing.matching.legend))
    _Painter(pairing.mapped, pairing.matching, table, _AGREEMENT).write(
        pairing.reference, path, budget
    )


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
    _Painter(first, matching, codes, legend).write(
        RasterLabels(second, first.grid, ()), path, budget
    )


class _Painter:
    """`table` has a code of the legend, by the map's class and then the labels'."""

    def __init__(self, mapped: ClassMap, matching: Matching, table: np.ndarray, legend: Legend):
        self.mapped, self.matching, self.legend = mapped, matching, legend
        self._nodata = legend.dtype.type(legend.nodata)
        self._padded = np.pad(table.astype(legend.dtype), (0, 1), constant_values=self._nodata)

    def write(self, labels: Labels, path: Path, budget: Budget) -> None:
        # Whole blocks of the output, and whole strips of a striped input, so each is coded once.
        if isinstance(labels, RasterLabels):
            paint, across = partial(self._raster, labels), max(labels.block[1], _RASTER_COLUMNS)
        else:
            paint, across = partial(self._marks, labels), 1
        blocks = -(-max(across, self.mapped.scene.block[1]) // BLOCK)
        with Cog(self.mapped.grid, legend=self.legend).writer(path) as writer:

            def take(_: Window, painted: Painted) -> None:
                if painted:
                    writer.write(*painted)

            stream_tiles(paint, labels.windows((BLOCK, blocks * BLOCK)), take, budget)
            writer.finish(budget.workers)

    def _raster(self, labels: RasterLabels, tile: Window) -> Painted:
        (codes, valid), (truth, labelled) = self.mapped.read(tile), labels.read(tile)
        valid = valid & labelled
        if valid.all():
            return self._look_up(codes, truth), tile
        if not valid.any():
            return None
        painted = np.full(valid.shape, self._nodata)
        painted[valid] = self._look_up(codes[valid], truth[valid])
        return painted, tile

    def _marks(self, labels: Labels, tile: Window) -> Painted:
        if not len((marks := labels.marks(tile)).code):
            return None
        window, (rows, columns) = around(marks)
        codes, valid = (layer[rows, columns] for layer in self.mapped.read(window))
        if not valid.any():
            return None
        values = self._look_up(codes[valid], marks.code[valid])
        painted = np.zeros((window.height, window.width), values.dtype)
        np.maximum.at(painted, (rows[valid], columns[valid]), values * (values != self._nodata))
        return np.where(painted, painted, self._nodata), window

    def _look_up(self, *layers: np.ndarray) -> np.ndarray:
        """A code that has no class gives nodata."""
        key, values = combined(layers)
        places = (
            [self.matching.places[side].get(code, -1) for code in codes.tolist()]
            for side, codes in enumerate(values)
        )
        return np.asarray(self._padded[np.ix_(*places)].ravel().take(key))
