"""The CPU engine, in Numba. One call uses one thread, and any number may run at once."""

import numpy as np

from tesela.engine.columns import Columns, Ruler
from tesela.engine.cpu.bins import Bins, bin_pixels
from tesela.engine.cpu.order import order_by_likeness
from tesela.engine.cpu.plan import lay_out
from tesela.engine.cpu.quadratic import BATCH, score_pixels
from tesela.engine.cpu.walk import Scratch, walk_packets
from tesela.engine.rule import Rule
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees


class TreeScorer:
    def __init__(self, trees: Trees, rule: Rule) -> None:
        self._rule = rule
        columns = Columns.of(trees)
        self._plan = lay_out(trees, columns)
        self._bins = Bins.from_edges(columns.edges)
        self._ruler = Ruler.of(trees, columns)

    def __call__(self, features: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
        bins = np.empty((len(best), len(self._bins.feature)), np.int32)
        bin_pixels(self._bins, _writable(features), bins)
        order = order_by_likeness(self._ruler, bins)
        scratch = Scratch.for_plan(self._plan)
        walk_packets(self._plan, self._rule, scratch, bins, order, best, scores)


class QuadraticScorer:
    def __init__(self, model: Quadratic, rule: Rule) -> None:
        self._model = model.terms, model.base, rule

    def __call__(self, features: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
        totals = np.empty((scores.shape[1], BATCH))
        score_pixels(*self._model, _writable(features), totals, best, scores)


def _writable(features: np.ndarray) -> np.ndarray:
    """Numba would compile each kernel again for a read-only array."""
    return np.require(features, requirements="W")
