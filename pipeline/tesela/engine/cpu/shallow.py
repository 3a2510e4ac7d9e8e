"""Shallow trees, each of one class, filled out to full ones for the sweep."""

from typing import NamedTuple

import numpy as np

from tesela.engine.columns import Columns
from tesela.engine.cpu.tables import Digits
from tesela.model.trees import Trees, owners

DEPTH = 6
LEAVES = 2**DEPTH
BATCH = 24  # trees whose leaves are added together; at most 256, or 16-bit sums would overflow


class Shallow(NamedTuple):
    """Trees in order of class and depth. A leaf above the last level is repeated beneath itself.

    Bit `d` of a node's place on its level says whether the path to it went left at depth `d`.
    """

    tests: np.ndarray  # (tests, 4) the `Digits.rows` of each distinct split
    test: np.ndarray  # (trees, LEAVES) each node's test; level d begins at 2**d
    value_bytes: np.ndarray  # (trees, 4, LEAVES) each leaf's value, from its lowest byte
    depth: np.ndarray  # (trees,)
    tree_class: np.ndarray  # (trees,)
    batch_start: np.ndarray  # (batches + 1,) runs of trees of one class
    base: np.ndarray

    @classmethod
    def of(cls, trees: Trees, columns: Columns, digits: Digits) -> "Shallow | None":
        """None if the trees are not of this kind."""
        levels = _levels(trees)
        if (levels[-1] >= 0).any():
            return None
        value_tree = owners(trees.value_start[trees.leaf_start])
        tree_class = np.zeros(trees.n_trees, np.int32)
        tree_class[value_tree] = trees.value_class
        if (tree_class[value_tree] != trees.value_class).any():
            return None

        parts = columns.split_column, columns.split_bin, trees.missing_left
        shape = len(columns.edges) + 1, columns.missing_bin.max(initial=1), 2
        distinct, split_test = np.unique(np.ravel_multi_index(parts, shape), return_inverse=True)
        column, top_bin, missing_left = np.array(np.unravel_index(distinct, shape), np.int32)
        nodes = np.hstack([levels[0], *levels[:-1]])
        test = np.append(split_test, 0)[np.maximum(nodes, -1)]  # under a leaf, any test will do
        value = np.zeros(trees.leaf_start[-1], "<i4")
        value[owners(trees.value_start)] = trees.value
        value_bytes = value[~levels[-1], None].view(np.uint8).transpose(0, 2, 1)

        depth = np.sum([(level >= 0).any(axis=1) for level in levels], axis=0)
        order = np.lexsort((depth, tree_class))
        tree_class = tree_class[order]
        rank = np.arange(len(order)) - np.searchsorted(tree_class, tree_class)
        return cls(
            tests=np.column_stack(digits.rows(column, top_bin, missing_left == 1)),
            test=test[order].astype(np.uint32),
            value_bytes=np.ascontiguousarray(value_bytes[order]),
            depth=depth[order],
            tree_class=tree_class,
            batch_start=np.append(np.flatnonzero(rank % BATCH == 0), len(order)),
            base=trees.base,
        )


def _levels(trees: Trees) -> list[np.ndarray]:
    """For each depth, (trees, 2**depth) nodes, written like children."""
    levels = [trees.roots[:, None]]
    for _ in range(DEPTH):
        nodes = levels[-1]
        below, is_split = np.stack([nodes, nodes]), nodes >= 0
        below[:, is_split] = trees.children[nodes[is_split], ::-1].T
        levels.append(np.hstack(list(below)))
    return levels
