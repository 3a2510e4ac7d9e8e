"""Join trees that predict a quantity into one ensemble in fixed point."""

from dataclasses import replace

import numpy as np

from tesela.model.value_trees import ValueTrees
from tesela.training.assembly import PlainTree, assemble


def assemble_values(
    trees: list[PlainTree], n_features: int, base: np.ndarray, averaged: bool
) -> ValueTrees:
    """Like `assemble`. Each tree is centred, so all 31 bits go to what varies, in any units."""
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
    mean = assemble(centred, n_features, np.zeros(1), averaged=True)
    count = 1 if averaged else len(trees)
    offset = float(base[0] + count * np.mean(middles))
    return ValueTrees(**vars(mean), offset=offset, scale=count * reach)


def _every_leaf(tree: PlainTree) -> np.ndarray:
    """A plain tree leaves out its zeros."""
    leaves = np.zeros(len(tree.values_per_leaf))
    leaves[tree.values_per_leaf > 0] = tree.value
    return leaves
