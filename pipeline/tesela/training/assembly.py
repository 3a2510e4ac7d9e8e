"""Join trees, each given as arrays over its nodes, into one ensemble in fixed point."""

from dataclasses import dataclass, replace

import numpy as np

from tesela.errors import ModelError
from tesela.model.trees import SUM_LIMIT, Trees
from tesela.model.value_trees import ValueTrees


@dataclass(frozen=True)
class PlainTree:
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    children: np.ndarray
    values_per_leaf: np.ndarray
    value_class: np.ndarray
    value: np.ndarray

    @classmethod
    def of(
        cls,
        children: np.ndarray,
        feature: np.ndarray,
        threshold: np.ndarray,
        missing_left: np.ndarray,
        leaves: np.ndarray,
        first_class: int = 0,
    ) -> "PlainTree":
        """From arrays over all nodes, where a leaf's children are -1, and (leaves, values)."""
        is_split = children[:, 0] >= 0
        number = np.where(is_split, np.cumsum(is_split) - 1, np.negative(np.cumsum(~is_split)))
        leaf, column = np.nonzero(leaves)
        return cls(
            feature=feature[is_split],
            threshold=threshold[is_split],
            missing_left=missing_left[is_split].astype(bool),
            children=number[children[is_split]],
            values_per_leaf=np.bincount(leaf, minlength=len(leaves)),
            value_class=column + first_class,
            value=leaves[leaf, column].astype(np.float64),
        )

    @classmethod
    def empty(cls) -> "PlainTree":
        """One leaf that adds nothing."""
        zero = np.zeros(1, np.float32)
        return cls.of(np.full((1, 2), -1), zero.astype(int), zero, zero, zero[:, None])


def assemble(trees: list[PlainTree], n_features: int, base: np.ndarray, averaged: bool) -> Trees:
    """Leaves are either averaged, or added to `base`. A single score is a quantity."""
    return (_of_values if len(base) == 1 else _of_scores)(trees, n_features, base, averaged)


def _of_scores(trees: list[PlainTree], n_features: int, base: np.ndarray, averaged: bool) -> Trees:
    step = _finest_step(trees, base)
    split_start = _starts([len(tree.feature) for tree in trees])
    leaf_start = _starts([len(tree.values_per_leaf) for tree in trees])
    children = [
        tree.children + np.where(tree.children >= 0, split, -leaf)
        for tree, split, leaf in zip(trees, split_start, leaf_start, strict=False)
    ]
    return Trees(
        n_features=n_features,
        link="identity" if averaged else "softmax",
        unit=step * len(trees) if averaged else step,
        base=np.rint(base * step).astype(np.int32),
        split_start=split_start,
        leaf_start=leaf_start,
        feature=np.concatenate([tree.feature for tree in trees], dtype=np.int32),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        missing_left=np.concatenate([tree.missing_left for tree in trees]),
        children=np.concatenate(children, dtype=np.int32),
        value_start=_starts(np.concatenate([tree.values_per_leaf for tree in trees])),
        value_class=np.concatenate([tree.value_class for tree in trees], dtype=np.int32),
        value=np.concatenate([np.rint(tree.value * step).astype(np.int32) for tree in trees]),
    )


def _of_values(
    trees: list[PlainTree], n_features: int, base: np.ndarray, averaged: bool
) -> ValueTrees:
    """Each tree is centred, so all 31 bits go to what varies, in any units."""
    leaves = [_every_leaf(tree) for tree in trees]
    middles = [(each.min() + each.max()) / 2 for each in leaves]
    reach = float(np.mean([np.ptp(each) / 2 for each in leaves])) or 1.0
    centred = [
        replace(
            tree,
            values_per_leaf=np.ones(len(each), int),
            value_class=np.zeros(len(each), int),
            value=(each - middle) / reach,
        )
        for tree, each, middle in zip(trees, leaves, middles, strict=True)
    ]
    mean = _of_scores(centred, n_features, np.zeros(1), averaged=True)
    count = 1 if averaged else len(trees)
    offset = float(base[0] + count * np.mean(middles))
    return ValueTrees(**vars(mean), offset=offset, scale=count * reach)


def _every_leaf(tree: PlainTree) -> np.ndarray:
    """A plain tree leaves out its zeros."""
    leaves = np.zeros(len(tree.values_per_leaf))
    leaves[tree.values_per_leaf > 0] = tree.value
    return leaves


def at_most(threshold: np.ndarray, strict: np.ndarray | bool = False) -> np.ndarray:
    """The largest float32 that goes left, so that `<=` on float32 decides as the source does."""
    with np.errstate(over="ignore"):
        narrow = threshold.astype(np.float32)
        goes_right = np.where(strict, narrow >= threshold, narrow > threshold)
        return np.where(goes_right, np.nextafter(narrow, np.float32(-np.inf)), narrow)


def _finest_step(trees: list[PlainTree], base: np.ndarray) -> int:
    """The largest power of two by which leaves can be scaled with no sum leaving 32 bits."""
    reach = np.abs(base)
    for tree in trees:
        largest = np.zeros_like(reach)
        np.maximum.at(largest, tree.value_class, np.abs(tree.value))
        reach += largest
    room = SUM_LIMIT - len(trees) - 1  # less what rounding may add
    if reach.max() > room:
        raise ModelError(
            f"The trees' leaves add up to {reach.max():.2g}, so the boosting has diverged. "
            "Fit it with an L2 penalty, or a lower learning rate."
        )
    return 2 ** int(np.log2(room / max(reach.max(), 1)))


def _starts(counts: list[int] | np.ndarray) -> np.ndarray:
    return np.cumsum(np.append(np.int32(0), counts), dtype=np.int32)
