"""Quinlan's trees: ID3 splits by information gain, and C4.5 by gain ratio."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from tesela.training.learners.tree.gain import Gains, entropy, gains_of
from tesela.training.learners.tree.pruning import Grown
from tesela.training.task import Task

if TYPE_CHECKING:
    from tesela.parameters import Tree

_ROUNDING = 1e-12


@dataclass
class _Node:
    shares: np.ndarray
    risk: float = np.inf
    counted: bool = False
    children: tuple[int, int] = (-1, -1)
    feature: int = 0
    threshold: np.float32 = np.float32(0)  # noqa: RUF009
    missing_left: bool = True


def grow(task: Task, parameters: "Tree") -> tuple[Grown, dict[str, float]]:
    """The tree, and the gain and gain ratio at its root."""
    tree, findings = _Growing(task), {}
    waiting = [(tree.leaf(everything := np.arange(len(task.classes))), everything, 0)]
    while waiting:
        node, rows, depth = waiting.pop()
        if not node.risk or len(rows) < parameters.min_split or depth == parameters.max_depth:
            continue
        gains = gains_of(task.rows(rows), parameters.min_leaf)
        if gains.gain.max() < 0:
            continue
        node.feature = feature = _choose(gains, parameters.criterion)
        if depth == 0:
            gain, information = float(gains.gain[feature]), float(gains.information[feature])
            findings = {"root_gain": gain, "root_gain_ratio": gain / information}
        if feature in task.categorical:
            branches = tree.branch_by_code(node, rows)
        else:
            node.threshold = gains.threshold[feature]
            node.missing_left = gains.heavier_left[feature]
            branches = tree.branch_in_two(node, rows)
        waiting += [(child, own, depth + 1) for child, own in branches]
    arrays = {f.name: np.array([getattr(n, f.name) for n in tree.nodes]) for f in fields(Grown)}
    return Grown(**arrays), findings


def _choose(gains: Gains, criterion: str) -> int:
    """C4.5 takes the best ratio among the splits that gain at least the average."""
    if criterion == "id3":
        return int(gains.gain.argmax())
    good = np.flatnonzero(gains.gain >= gains.gain[gains.gain >= 0].mean() - _ROUNDING)
    return int(good[(gains.gain[good] / gains.information[good]).argmax()])


class _Growing:
    def __init__(self, task: Task) -> None:
        self.nodes: list[_Node] = []
        self._task, self._weights = task, task.sample_weights / task.sample_weights.sum()

    def leaf(self, rows: np.ndarray) -> _Node:
        totals = np.bincount(self._task.classes[rows], self._weights[rows], self._task.n_classes)
        self.nodes.append(_Node(totals / totals.sum(), entropy(totals) * totals.sum(), True))
        return self.nodes[-1]

    def branch_in_two(self, node: _Node, rows: np.ndarray) -> list[tuple[_Node, np.ndarray]]:
        values = self._task.features[rows, node.feature]
        left = np.where(np.isnan(values), node.missing_left, values <= node.threshold)
        node.children = len(self.nodes), len(self.nodes) + 1
        return [(self.leaf(own), own) for own in (rows[left], rows[~left])]

    def branch_by_code(self, node: _Node, rows: np.ndarray) -> list[tuple[_Node, np.ndarray]]:
        """A chain of two splits for each code: just below it, and at it.

        A code that is missing, or was not seen here, ends with this node's own shares.
        """
        values, branches, link = self._task.features[rows, node.feature], [], node
        stranded = self._weights[rows[np.isnan(values)]].sum() * float(entropy(node.shares))
        for code in np.unique(values[~np.isnan(values)]).astype(np.float32):
            first, own = len(self.nodes), rows[values == code]
            lesser, at_code, equal, greater = range(first, first + 4)
            link.threshold = np.nextafter(code, np.float32(-np.inf))
            link.children = lesser, at_code
            self.nodes.append(_Node(node.shares, risk=0.0))
            self.nodes.append(
                _Node(node.shares, children=(equal, greater), feature=node.feature, threshold=code)
            )
            branches.append((self.leaf(own), own))
            self.nodes.append(link := _Node(node.shares, feature=node.feature))
        link.risk = stranded
        return branches
