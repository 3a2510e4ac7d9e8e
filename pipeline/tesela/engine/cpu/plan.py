"""Trees of any shape, laid out for the walk."""

from typing import NamedTuple

import numpy as np

from tesela.engine.columns import Columns
from tesela.engine.cpu.tables import Digits
from tesela.model.trees import Trees, owners

GROUP = 28  # trees walked side by side; a multiple of 7, the most votes that three bits count
SLOTS = 32  # of a class: one for each tree of a group, rounded up to be quick to divide by
_SPLIT_WIDTH = 6


class Plan(NamedTuple):
    """What the walk reads. A child is where a split begins in `splits`, or ~code for a leaf.

    A leaf that casts one whole vote has its slot as its code. Any other leaf's code is its
    number plus the count of slots. A slot is `class * SLOTS + tree % GROUP`.
    """

    roots: np.ndarray  # (trees,)
    splits: np.ndarray  # for each, its four `Digits.rows` and then its two children
    value_start: np.ndarray
    value_slot: np.ndarray
    value: np.ndarray
    base: np.ndarray
    vote: int  # the value of one whole vote; 0 where the trees do not vote

    @classmethod
    def of(cls, trees: Trees, columns: Columns, digits: Digits) -> "Plan":
        vote = trees.unit // trees.n_trees if trees.link == "identity" else 0
        value_tree = owners(trees.value_start[trees.leaf_start])
        value_slot = trees.value_class * SLOTS + value_tree % GROUP
        places = _SPLIT_WIDTH * np.arange(len(trees.feature), dtype=np.int32)
        by_child = np.append(places, ~_leaf_codes(trees, value_slot, vote)[::-1])
        rows = digits.rows(columns.split_column, columns.split_bin, trees.missing_left)
        return cls(
            roots=by_child[trees.roots],  # ~leaf counts from the end
            splits=np.column_stack([*rows, by_child.take(trees.children)]).ravel(),
            value_start=trees.value_start,
            value_slot=value_slot,
            value=trees.value,
            base=trees.base,
            vote=vote,
        )


def _leaf_codes(trees: Trees, value_slot: np.ndarray, vote: int) -> np.ndarray:
    code = np.arange(trees.leaf_start[-1], dtype=np.int32) + trees.n_classes * SLOTS
    lone = np.flatnonzero(np.diff(trees.value_start) == 1)
    voting = lone[trees.value.take(trees.value_start[lone]) == vote]
    code[voting] = value_slot.take(trees.value_start[voting])
    return code
