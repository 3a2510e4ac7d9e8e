"""Per-class scores that are linear or quadratic in the features, a packet of pixels at a time."""

from typing import NamedTuple

import numpy as np

from tesela.engine.cpu.bins import Pixels
from tesela.engine.cpu.jit import at, kernel, step
from tesela.engine.cpu.masks import PACKET
from tesela.engine.cpu.totals import Totals, hand_in
from tesela.model.quadratic import Quadratic

_ABREAST = 4  # features that a linear score adds in one pass


class Terms(NamedTuple):
    """Each is (classes, features), with zeros up to a multiple of _ABREAST features."""

    centre: np.ndarray
    square: np.ndarray
    slope: np.ndarray
    constant: np.ndarray
    base: np.ndarray
    n_features: int
    is_linear: bool  # about one centre for all classes
    steps: bool

    @classmethod
    def of(cls, model: Quadratic) -> "Terms":
        padded = np.pad(model.terms, ((0, 0), (0, -model.n_features % _ABREAST), (0, 0)))
        centre, square, slope, constant = np.ascontiguousarray(np.moveaxis(padded, -1, 0))
        sizes = model.n_features, model.is_linear, model.steps
        return cls(centre, square, slope, constant, model.base, *sizes)


@kernel
def score_pixels(
    terms: Terms,
    pixels: Pixels,
    values: np.ndarray,
    totals: Totals,
    places: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write each pixel's best class and, unless `scores` is empty, its (pixels, classes) scores.

    `values` has a row of zeros for each feature, to work in. `places` counts up to PACKET.
    """
    for start in range(0, len(best), PACKET):
        count, gaps = min(PACKET, len(best) - start), 0
        for f in range(terms.n_features):
            first, row = f * pixels.feature_step + start * pixels.pixel_step, values[f]
            centre = terms.centre[0, f] if terms.is_linear else 0.0
            if pixels.pixel_step == 1:  # a loop of its own, which runs as vector code
                for i in range(count):
                    row[at(i)] = pixels.flat[at(first + i)] - centre
            else:
                for i in range(count):
                    row[at(i)] = pixels.flat[at(first + i * pixels.pixel_step)] - centre
            for i in range(count):
                gaps += not abs(row[at(i)]) < np.inf
        if terms.is_linear:
            _add_linear(terms, values, gaps, totals.sums)
        else:
            _add_quadratic(terms, values, totals.sums)
        hand_in(totals, places[:count], best[start:], scores[start:])


@step
def _add_quadratic(terms: Terms, values: np.ndarray, sums: np.ndarray) -> None:
    for k in range(len(sums)):
        total = sums[k]
        for i in range(PACKET):
            total[at(i)] = terms.base[k]
        for f in range(terms.n_features):
            centre, square = terms.centre[k, f], terms.square[k, f]
            slope, constant = terms.slope[k, f], terms.constant[k, f]
            for i in range(PACKET):
                offset = values[f, at(i)] - centre
                term = (square * offset + slope) * offset + constant
                total[at(i)] += term if abs(offset) < np.inf else 0.0


@step
def _add_linear(terms: Terms, offsets: np.ndarray, gaps: int, sums: np.ndarray) -> None:
    """The constants come first, added in one order whether or not the packet has gaps."""
    for k in range(len(sums)):
        total, start = sums[k], terms.base[k]
        for f in range(0 if gaps else terms.n_features):
            start += terms.constant[k, f]
        for i in range(PACKET):
            total[at(i)] = start
        for f in range(terms.n_features if gaps else 0):
            for i in range(PACKET):
                total[at(i)] += terms.constant[k, f] if abs(offsets[f, at(i)]) < np.inf else 0.0
    for f in range(terms.n_features if gaps or terms.steps else 0):
        for i in range(PACKET):
            offset = offsets[f, at(i)] if abs(offsets[f, at(i)]) < np.inf else 0.0
            offsets[f, at(i)] = np.float64(offset > 0) if terms.steps else offset
    for f in range(0, len(offsets), _ABREAST):
        w, x, y, z = offsets[f], offsets[f + 1], offsets[f + 2], offsets[f + 3]
        for k in range(len(sums)):
            total, slope = sums[k], terms.slope[k]
            a, b, c, d = slope[f], slope[f + 1], slope[f + 2], slope[f + 3]
            for i in range(PACKET):
                total[at(i)] += (a * w[at(i)] + b * x[at(i)]) + (c * y[at(i)] + d * z[at(i)])
