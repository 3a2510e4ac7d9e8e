"""The features that trees test, binned by the trees' own thresholds. Both engines start here."""

from typing import NamedTuple

import numpy as np

from tesela.model.trees import Trees

_LEVELS = 16  # deeper splits weigh too little to matter


class Columns(NamedTuple):
    """A column is a tested feature. A value's bin is the count of its thresholds below it."""

    edges: dict[int, np.ndarray]  # by feature, its distinct thresholds, rising
    split_column: np.ndarray  # (splits,)
    split_bin: np.ndarray  # (splits,) the highest bin that goes left

    @classmethod
    def of(cls, trees: Trees) -> "Columns":
        narrow = trees.feature.astype(np.min_scalar_type(trees.n_features))  # sorts by radix
        by_feature, counts = np.argsort(narrow, kind="stable"), np.bincount(narrow)
        features = np.flatnonzero(counts)
        ends = np.cumsum(counts[features])
        split_column, split_bin = np.empty((2, len(by_feature)), np.int32)
        edges: dict[int, np.ndarray] = {}
        for feature, splits in zip(features, np.split(by_feature, ends), strict=False):
            distinct, split_bin[splits] = np.unique(trees.threshold[splits], return_inverse=True)
            split_column[splits] = len(edges)
            edges[int(feature)] = distinct
        return cls(edges, split_column, split_bin)

    @property
    def missing_bin(self) -> np.ndarray:
        """Each column's bin for a missing value, above all its others."""
        return np.array([len(edges) + 1 for edges in self.edges.values()], np.int32)


class Ruler(NamedTuple):
    """Where each bin lies, measured in the splits that a pixel crosses to get there.

    A split weighs half as much as its parent, since half as many pixels meet it. Pixels that are
    close by this measure take nearly the same paths.
    """

    start: np.ndarray  # (columns + 1,) each column's first bin in `position`
    position: np.ndarray

    @classmethod
    def of(cls, trees: Trees, columns: Columns) -> "Ruler":
        weight, nodes = np.zeros(len(trees.feature)), trees.roots
        for depth in range(_LEVELS):
            nodes = nodes[nodes >= 0]
            weight[nodes] = 0.5**depth
            nodes = trees.children.take(nodes, axis=0).ravel()
        start = np.append(0, np.cumsum(columns.missing_bin + 1))
        beyond = start[columns.split_column] + columns.split_bin + 1
        return cls(start, np.cumsum(np.bincount(beyond, weight, start[-1]), dtype=np.float64))
