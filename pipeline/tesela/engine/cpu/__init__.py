"""The CPU engine, in Numba. One call uses one thread, and any number may run at once."""

import numpy as np

from tesela.engine.columns import Columns, Ruler
from tesela.engine.cpu import sweep, walk
from tesela.engine.cpu.bins import Bins, Pixels, bin_pixels
from tesela.engine.cpu.leaves import Tally
from tesela.engine.cpu.masks import LANES, PACKET, aligned_zeros
from tesela.engine.cpu.order import Keys, order_by_likeness
from tesela.engine.cpu.plan import Plan
from tesela.engine.cpu.quadratic import Terms, score_pixels
from tesela.engine.cpu.shallow import Shallow
from tesela.engine.cpu.shuffles import sweep_pays
from tesela.engine.cpu.tables import Digits
from tesela.engine.cpu.totals import Totals
from tesela.engine.rule import Rule
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees


class TreeScorer:
    """Sweeps the trees where that is possible and pays, and else walks them."""

    def __init__(self, trees: Trees, rule: Rule) -> None:
        columns = Columns.of(trees)
        self._rule = rule
        self._bins, self._digits = Bins.from_edges(columns.edges), Digits.of(columns)
        may_sweep = sweep_pays(len(columns.edges))
        self._shallow = Shallow.of(trees, columns, self._digits) if may_sweep else None
        if not self._shallow:
            self._plan = Plan.of(trees, columns, self._digits)
            self._bin_type = np.uint16 if columns.missing_bin.max(initial=0) < 2**16 else np.int32
            self._keys = Keys.of(Ruler.of(trees, columns))

    def __call__(self, features: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
        pixels, totals = Pixels.of(features, len(self._bins.feature)), Totals.of(self._rule)
        if self._shallow:
            model = self._shallow, self._bins, self._digits
            scratch = sweep.Scratch.of(self._shallow, self._digits)
            sweep.sweep_packets(*model, pixels, scratch, totals, best, scores)
            return
        bins = np.empty((len(best), len(self._bins.feature)), self._bin_type)
        keys = np.empty(bins.shape[::-1], np.uint8)
        bin_pixels(self._bins, self._keys, pixels, bins, keys)
        order = order_by_likeness(keys, self._keys.length)
        memory = walk.Scratch.of(self._digits), Tally.of(self._plan), totals
        walk.walk_packets(self._plan, self._digits, *memory, bins, order, best, scores)


class QuadraticScorer:
    def __init__(self, model: Quadratic, rule: Rule) -> None:
        self._terms, self._rule = Terms.of(model), rule

    def __call__(self, features: np.ndarray, best: np.ndarray, scores: np.ndarray) -> None:
        values = aligned_zeros(self._terms.slope.shape[1], 2 * PACKET + LANES).view(np.float64)
        memory = values, Totals.of(self._rule, np.float64), np.arange(PACKET, dtype=np.uint32)
        score_pixels(self._terms, Pixels.of(features, 0), *memory, best, scores)
