"""Prepare a task's samples once, and grow any number of trees from them."""

from typing import TYPE_CHECKING

import numpy as np

from tesela.training.assembly import PlainTree
from tesela.training.forest.cuts import STEP, Rules
from tesela.training.forest.growth import Scratch, grow
from tesela.training.task import Task

if TYPE_CHECKING:
    from tesela.parameters import Forest

_PLAIN_TREE = np.int32, np.float32, np.bool_, (np.int32, 2), np.int32, np.int32, np.float64


class Nursery:
    """Any number of threads may grow trees in it at once."""

    def __init__(self, task: Task, parameters: "Forest") -> None:
        self._classes, self._n_classes = task.classes.astype(np.int64), task.n_classes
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

    def tree(self, counts: np.ndarray, seed: np.uint64) -> PlainTree:
        """From so many copies of each sample. In all they are no more than the samples.

        NumPy does little here, since threads would spend a small tree's time passing the GIL.
        """
        drawn = int(np.count_nonzero(counts))
        scratch = Scratch.of(len(self._columns), len(counts), drawn, self._n_classes)
        tree = tuple(np.empty(drawn + 1, kind) for kind in _PLAIN_TREE)
        samples = self._columns, self._orders, self._classes, counts
        splits, values = grow(*samples, self._rules, seed, scratch, tree)
        sizes = splits, splits, splits, splits, splits + 1, values, values
        for array, size in zip(tree, sizes, strict=True):
            array.resize((size, *array.shape[1:]), refcheck=False)
        return PlainTree(*tree)
