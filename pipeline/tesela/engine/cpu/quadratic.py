"""Per-class scores that are quadratic in the features."""

import numpy as np

from tesela.engine.cpu.jit import at, kernel
from tesela.engine.rule import Rule

BATCH = 256  # pixels scored together, so that the loops over them run as vector code


@kernel
def score_pixels(
    terms: np.ndarray,
    base: np.ndarray,
    rule: Rule,
    features: np.ndarray,
    totals: np.ndarray,
    best: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Write each pixel's best class and, unless `scores` is empty, its (pixels, classes) scores.

    `totals` is working memory of shape (classes, BATCH).
    """
    for start in range(0, len(best), BATCH):
        count = min(BATCH, len(best) - start)
        for k in range(len(base)):
            total = totals[k]
            for i in range(count):
                total[at(i)] = base[k]
            for f in range(len(features)):
                values = features[f, start : start + count]
                centre, square = terms[k, f, 0], terms[k, f, 1]
                slope, constant = terms[k, f, 2], terms[k, f, 3]
                for i in range(count):
                    offset = values[at(i)] - centre
                    term = (square * offset + slope) * offset + constant
                    total[at(i)] += term if abs(offset) < np.inf else 0.0
        for i in range(count):
            winner, top = 0, totals[0, at(i)] * rule.gain[0] + rule.bias[0]
            for k in range(1, len(base)):
                merit = totals[k, at(i)] * rule.gain[k] + rule.bias[k]
                winner, top = (k, merit) if merit > top else (winner, top)
            best[at(start + i)] = winner
            if len(scores):
                for k in range(len(base)):
                    scores[at(start + i), k] = totals[k, at(i)]
