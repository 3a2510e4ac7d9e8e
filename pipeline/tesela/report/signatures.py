"""Spectral signatures from a reference, for a map that brings none, from a bounded read."""

from dataclasses import replace

import numpy as np
from rasterio.windows import Window

from tesela.assessment.cells import Cells
from tesela.assessment.pairing import REFERENCE, Pairing
from tesela.budget import Budget
from tesela.features import scaled_bands
from tesela.model.history import Signatures
from tesela.report.canvas import stored_values
from tesela.sampling.signatures import signatures_of
from tesela.scene.scene import Scene
from tesela.tiles import map_tiles

_SAMPLES = 20_000
_SQUARE, _MOST_SQUARES = 512, 48


def reference_signatures(pairing: Pairing, image: Scene, budget: Budget) -> Signatures | None:
    """The image may be on another grid than the map's, where the samples lie."""
    samples = _samples(pairing, budget)
    bands, by_square = range(len(image.bands)), replace(budget, tile_size=_SQUARE)
    raw = stored_values(image, bands, pairing.mapped.grid, samples[:2], by_square)
    values = scaled_bands(list(raw), image.scaling).T
    if not (valid := np.isfinite(values).all(axis=1)).any():
        return None
    classes = pairing.matching.indices(REFERENCE, samples[2, valid])
    return signatures_of(values[valid], classes, image, pairing.matching.legend)


def _samples(pairing: Pairing, budget: Budget) -> np.ndarray:
    """Rows, columns and codes of a random part of each class."""
    codes, index = np.unique(pairing.counts.truth, return_inverse=True)
    reference, (squares, share) = pairing.reference, _squares(pairing)
    chance = _SAMPLES / len(codes) / share / np.bincount(index, pairing.counts.count)

    def draw(square: Window) -> np.ndarray:
        marks = reference.marks(square)
        place = np.searchsorted(codes, marks.code).clip(max=len(codes) - 1)
        dice = np.random.default_rng([square.row_off, square.col_off]).random(len(place))
        kept = (codes[place] == marks.code) & (dice < chance[place])
        return np.array([marks.row[kept], marks.column[kept], marks.code[kept]], np.int64)

    return np.hstack(map_tiles(draw, squares, budget))


def _squares(pairing: Pairing) -> tuple[list[Window], float]:
    """Where to read, and what share of the reference's squares that is. Each class picks some."""
    counts, cells = pairing.counts, Cells(pairing.mapped.grid)
    side = _SQUARE // cells.side * cells.side or _SQUARE  # whole cells, so a class is surely found
    squares = pairing.reference.windows((side, side))
    if len(squares) <= _MOST_SQUARES:
        return squares, 1
    centres = np.array([(s.row_off, s.col_off) for s in squares]) // side * side + side / 2
    random, codes, picks = np.random.default_rng(0), np.unique(counts.truth), set()
    for own in (counts.truth == code for code in codes):
        odds = counts.count[own] / counts.count[own].sum()
        for index in random.choice(counts.cell[own], -(-_MOST_SQUARES // len(codes)), p=odds):
            centre = (np.array(divmod(index, cells.shape[1])) + 0.5) * cells.side
            picks.add(int(np.abs(centres - centre).sum(axis=1).argmin()))
    return [squares[i] for i in sorted(picks)], len(picks) / len(squares)
