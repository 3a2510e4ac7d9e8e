"""A grown tree, and cutting it back by cost and complexity (Breiman et al. 1984)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tesela.model.trees import Trees
from tesela.training.assembly import PlainTree, assemble
from tesela.training.task import Task


@dataclass(frozen=True)
class Grown:
    """Arrays over all the nodes of a binary tree. Children come after their parent."""

    children: np.ndarray  # (nodes, 2); -1 in a leaf
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    shares: np.ndarray  # (nodes, classes); in a regression, the one column is the mean
    risk: np.ndarray  # impurity times share of the weight; infinite where there can be no leaf
    counted: np.ndarray  # whether a leaf here adds to the tree's complexity

    def pruned(self, alpha: float, n_features: int) -> Trees:
        """The subtree with the least risk plus `alpha` for each leaf. 0 prunes nothing."""
        is_leaf = self.ends(np.array([alpha]))[:, 0] if alpha else self.children[:, 0] < 0
        kept = np.arange(len(is_leaf)) == 0
        for nodes in self._levels:
            kept[self.children[nodes[kept[nodes] & ~is_leaf[nodes]]]] = True
        children = np.where(is_leaf[:, None], -1, (np.cumsum(kept) - 1)[self.children])
        splits = self.feature[kept], self.threshold[kept], self.missing_left[kept]
        tree = PlainTree.of(children[kept], *splits, self.shares[kept & is_leaf])
        return assemble([tree], n_features, np.zeros(self.shares.shape[1]), averaged=True)

    def ends(self, alphas: np.ndarray) -> np.ndarray:
        """(nodes, alphas): whether a node is best made a leaf, if the tree gets that far."""
        cost = self.risk[:, None] + self.counted[:, None] * alphas
        is_end = np.ones(cost.shape, bool)
        for nodes in reversed(self._levels):
            below = cost[self.children[nodes]].sum(axis=1)
            is_end[nodes] = cost[nodes] <= below
            cost[nodes] = np.minimum(cost[nodes], below)
        return is_end

    def losses(self, test: Task, alphas: np.ndarray) -> np.ndarray:
        """The summed Brier score of held-out samples, under each alpha's pruning."""
        loss, is_end = np.repeat(self._as_leaves(test)[:, None], len(alphas), 1), self.ends(alphas)
        for nodes in reversed(self._levels):
            below = loss[self.children[nodes]].sum(axis=1)
            loss[nodes] = np.where(is_end[nodes], loss[nodes], below)
        return loss[0]

    def _as_leaves(self, test: Task) -> np.ndarray:
        """Each node's loss over the samples that pass through it."""
        squares, weights = (self.shares**2).sum(axis=1), test.sample_weights
        rows, node = np.arange(len(weights)), np.zeros(len(weights), int)
        loss = np.zeros(len(squares))
        while len(rows):
            brier = 1 - 2 * self.shares[node, test.classes[rows]] + squares[node]
            miss = (self.shares[node, 0] - test.target[rows]) ** 2 if test.is_regression else brier
            np.add.at(loss, node, weights[rows] * miss)
            goes_on = self.children[node, 0] >= 0
            rows, node = rows[goes_on], node[goes_on]
            value = test.features[rows, self.feature[node]]
            left = np.where(np.isnan(value), self.missing_left[node], value <= self.threshold[node])
            node = self.children[node, np.where(left, 0, 1)]
        return loss

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        """The splits at each depth."""
        levels, nodes = [], np.zeros(1, int)
        while len(nodes := nodes[self.children[nodes, 0] >= 0]):
            levels.append(nodes)
            nodes = self.children[nodes].ravel()
        return levels
