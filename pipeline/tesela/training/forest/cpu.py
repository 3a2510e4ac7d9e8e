"""A forest grown by Tesela itself, a tree to a thread."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from tesela.training.assembly import PlainTree, assemble
from tesela.training.forest.growth import STEP, Rules, Scratch, grow, pack
from tesela.training.forest.out_of_bag import Ballot
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Forest

_SCRATCH_BYTES = 2**31  # for the trees that grow at once, if that is more than two
_PLAIN_TREE = np.int32, np.float32, np.bool_, (np.int32, 2), np.int32, np.int32, np.float64


def fit_on_cpu(task: Task, parameters: "Forest") -> Fit:
    """Each tree has its own random stream, so the forest does not depend on the threads."""
    is_final, task = task.final, task.rows(_alike_together(task.features))
    nursery, samples = Nursery(task, parameters), len(task.classes)
    edges = None if task.weights is None else np.append(0, np.cumsum(task.weights, dtype=float))
    ballot = Ballot(task) if is_final else None

    def one_tree(number: int) -> tuple[PlainTree, np.ndarray | None]:
        random = np.random.default_rng([task.seed, number])
        counts = _bootstrap(samples, edges, random)
        return nursery.tree(counts, random), ballot.left_out(counts) if ballot else None

    trees, threads = [], min(task.workers, max(_SCRATCH_BYTES // task.features.nbytes, 2))
    with ThreadPoolExecutor(threads) as pool:  # an interrupt cancels the trees not yet begun
        try:
            for tree, left_out in pool.map(one_tree, range(parameters.trees)):
                trees.append(tree)
                if ballot:
                    ballot.add(tree, left_out)
        finally:
            pool.shutdown(cancel_futures=True)
    forest = assemble(trees, task.features.shape[1], np.zeros(task.n_classes), averaged=True)
    return Fit(forest, "tesela", "cpu", ballot.findings() if ballot else {})


def _alike_together(features: np.ndarray) -> np.ndarray:
    """An order in which a node's samples lie close in memory. It halves a large forest's time."""
    some = np.sort(features[:: len(features) // 1000 + 1, :4], axis=0)
    edges = some[:: len(some) // 16 + 1].T
    steps = [own.searchsorted(features[:, f]).astype(np.uint8) for f, own in enumerate(edges)]
    return np.lexsort(steps)


def _bootstrap(samples: int, edges: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """How often each sample is drawn. Its chance is the gap between its two `edges`, if given."""
    if edges is None:
        return np.bincount(random.integers(samples, size=samples), minlength=samples)
    darts = np.sort(random.uniform(0, edges[-1], samples))  # in order, they are quick to place
    drawn = np.interp(darts, edges, np.arange(samples + 1.0)).astype(int)
    return np.bincount(drawn.clip(max=samples - 1), minlength=samples)


class Nursery:
    """A task's samples, sorted once by each feature for all the trees."""

    def __init__(self, task: Task, parameters: "Forest") -> None:
        self._task = task
        self._columns = np.array(task.features.T, np.float32, order="C")
        self._columns[~np.isfinite(self._columns)] = np.inf
        self._orders = np.array([column.argsort().astype(np.uint32) for column in self._columns])
        features, samples = self._columns.shape
        counts = np.arange(samples + 1 if parameters.criterion == "entropy" else 0)
        self._rules = Rules(
            parameters.max_depth or samples,
            parameters.min_leaf,
            max(parameters.min_split, 2 * parameters.min_leaf),
            parameters.features_per_split(features),
            np.rint(counts * np.log(counts.clip(1)) * STEP).astype(np.int64),
        )

    def tree(self, counts: np.ndarray, random: np.random.Generator) -> PlainTree:
        """From so many copies of each sample. In all they are no more than the samples."""
        bag, drawn = pack(self._task.classes, counts), int(np.count_nonzero(counts))
        scratch = Scratch.of(*self._columns.shape, drawn, self._task.n_classes)
        room = tuple(np.empty(drawn + 1, kind) for kind in _PLAIN_TREE)
        seed = np.uint64(random.bit_generator.random_raw())
        splits, values = grow(self._columns, self._orders, bag, self._rules, seed, scratch, room)
        sizes = splits, splits, splits, splits, splits + 1, values, values
        return PlainTree(*(array[:size].copy() for array, size in zip(room, sizes, strict=True)))
