"""A forest grown by Tesela itself, a tree to a thread."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from tesela.training.assembly import PlainTree, assemble
from tesela.training.forest.bootstrap import Bootstrap
from tesela.training.forest.nursery import Nursery
from tesela.training.forest.out_of_bag import Ballot
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Forest

_SCRATCH_BYTES = 2**31  # a growing tree holds about as much as the features do


def fit_on_cpu(task: Task, parameters: "Forest") -> Fit:
    """Each tree has its own random stream, so the forest does not depend on the threads."""
    ordered = task.rows(_alike_together(task.features))
    nursery, bootstrap = Nursery(ordered, parameters), Bootstrap(len(task.classes), ordered.weights)
    ballot = Ballot(ordered) if task.final else None
    seeds = np.random.SeedSequence(task.seed).generate_state(2 * parameters.trees, np.uint64)

    def one_tree(drawing: np.uint64, growing: np.uint64) -> tuple[PlainTree, np.ndarray]:
        counts = bootstrap.draw(drawing)
        return nursery.tree(counts, growing), ballot.left_out(counts) if ballot else np.empty(0)

    trees = []
    pool = ThreadPoolExecutor(min(task.workers, max(_SCRATCH_BYTES // task.features.nbytes, 2)))
    try:
        for tree, left_out in pool.map(one_tree, seeds[::2], seeds[1::2]):
            trees.append(tree)
            if ballot:
                ballot.add(tree, left_out)
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C waits only for the trees under way
    forest = assemble(trees, task.features.shape[1], np.zeros(task.n_classes), averaged=True)
    return Fit(forest, "tesela", "cpu", ballot.findings() if ballot else {})


def _alike_together(features: np.ndarray) -> np.ndarray:
    """An order in which a node's samples lie close in memory. It halves a large forest's time.

    It sorts by the first four features, each in 16 steps of about equal size.
    """
    some = np.sort(features[:: len(features) // 1000 + 1, :4], axis=0)
    edges = some[:: len(some) // 16 + 1].T
    steps = [own.searchsorted(features[:, f]).astype(np.uint8) for f, own in enumerate(edges)]
    return np.lexsort(steps)
