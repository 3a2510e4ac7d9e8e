"""Tree ensembles as plain arrays, with leaf values in fixed point."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tesela.checks import require, require_array

SUM_LIMIT = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Trees:
    """A class's score is `base` plus the values in the leaves that a pixel reaches, over `unit`.

    Splits and leaves are numbered separately, tree after tree. A tree's root is its first split,
    or its only leaf. The sums are integers, so they do not depend on the order of addition.
    """

    n_features: int
    link: Literal["identity", "softmax"]
    unit: int  # the integer that stands for a score of 1
    base: np.ndarray  # (classes,)
    split_start: np.ndarray  # (trees + 1,) each tree's first split
    leaf_start: np.ndarray  # (trees + 1,) each tree's first leaf
    feature: np.ndarray  # (splits,)
    threshold: np.ndarray  # (splits,) a pixel goes left when feature <= threshold
    missing_left: np.ndarray  # (splits,) where NaN goes
    children: np.ndarray  # (splits, 2) left and right: a split's number, or ~leaf
    value_start: np.ndarray  # (leaves + 1,) each leaf's first value
    value_class: np.ndarray  # (values,) rising within a leaf
    value: np.ndarray  # (values,)

    def __post_init__(self) -> None:
        """Check everything that a kernel relies on, since kernels index without checking."""
        require(self.link in ("identity", "softmax"), f"the link {self.link!r} is unknown")
        require(isinstance(self.unit, int) and self.unit > 0, "the unit is not a positive integer")
        self._check_shapes()
        self._check_splits()
        self._check_values()

    @property
    def n_classes(self) -> int:
        return len(self.base)

    @property
    def n_trees(self) -> int:
        return len(self.leaf_start) - 1

    @property
    def roots(self) -> np.ndarray:
        """Each tree's root, written like a child."""
        has_splits = np.diff(self.split_start) > 0
        return np.where(has_splits, self.split_start[:-1], ~self.leaf_start[:-1])

    def _check_shapes(self) -> None:
        for name in ("base", "split_start", "leaf_start", "feature", "value_start", "value"):
            require_array(name, getattr(self, name), np.int32, (None,))
        splits, values = len(self.feature), len(self.value)
        require_array("threshold", self.threshold, np.float32, (splits,))
        require_array("missing_left", self.missing_left, np.bool_, (splits,))
        require_array("children", self.children, np.int32, (splits, 2))
        require_array("value_class", self.value_class, np.int32, (values,))
        require(_partitions(self.split_start, splits), "split_start does not cover the splits")
        require(_partitions(self.value_start, values), "value_start does not cover the values")
        require(
            _partitions(self.leaf_start, len(self.value_start) - 1)
            and np.array_equal(np.diff(self.leaf_start), np.diff(self.split_start) + 1),
            "a tree does not have one leaf more than it has splits",
        )

    def _check_splits(self) -> None:
        require(_within(self.feature, 0, self.n_features), "a split tests an unknown feature")
        require(not np.isnan(self.threshold).any(), "a threshold is not a number")
        links, numbers = self.children.ravel(), np.arange(len(self.feature), dtype=np.uint32)
        trees = np.flatnonzero(np.diff(self.split_start))
        last_split = np.maximum.reduceat(links, 2 * self.split_start[trees])
        last_leaf = ~np.minimum.reduceat(links, 2 * self.split_start[trees])
        is_onward = all((side.view(np.uint32) > numbers).all() for side in self.children.T)
        is_own = (last_split < self.split_start[trees + 1]) & (
            last_leaf < self.leaf_start[trees + 1]
        )
        require(is_onward and is_own.all(), "a split points outside its subtree")
        # There are as many links as nodes. So if each is reached, none is an earlier tree's leaf.
        is_reached = np.zeros(len(numbers) + self.leaf_start[-1], bool)
        is_reached[links] = is_reached[self.roots] = True
        require(is_reached.all(), "a node has several parents or none")

    def _check_values(self) -> None:
        require(_within(self.value_class, 0, self.n_classes), "a leaf names an unknown class")
        rising = np.ones(len(self.value) + 1, bool)
        rising[1:-1] = self.value_class[1:] > self.value_class[:-1]
        rising[self.value_start] = True
        require(rising.all(), "a leaf's classes are out of order")


def owners(starts: np.ndarray) -> np.ndarray:
    """The run that each item is in, given where each run starts: [0, 2, 3] gives [0, 0, 1]."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def _partitions(starts: np.ndarray, total: int) -> bool:
    ends_fit = len(starts) > 1 and starts[0] == 0 and starts[-1] == total
    return bool(ends_fit and (starts[1:] >= starts[:-1]).all())


def _within(values: np.ndarray, low: int, end: int) -> bool:
    return not values.size or bool(low <= values.min() and values.max() < end)
