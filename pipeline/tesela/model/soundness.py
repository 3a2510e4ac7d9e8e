"""What a model from a file must satisfy, beyond what each of its parts checks of itself."""

import re

import numpy as np

from tesela import limits
from tesela.checks import require, require_at_most
from tesela.model.model import Model
from tesela.model.trees import SUM_LIMIT, Trees, owners


def require_sound(model: Model) -> None:
    colours = (entry.colour or "" for entry in model.legend.classes)
    require(all(re.fullmatch("#[0-9a-fA-F]{6}", c) for c in colours), "a class has no valid colour")
    require(model.provenance.fits(len(model.legend)), "its provenance does not fit its legend")
    dates = sum(len(band.dates) or 1 for band in model.bands)
    require_at_most(dates, limits.FEATURES, "bands on all dates")
    require_at_most(len(model.footprints), limits.SCENES, "training scenes")
    require_at_most(sum(len(each.gaps) for each in model.footprints), limits.SAMPLES, "samples")
    if isinstance(trees := model.estimator, Trees):
        require_at_most(trees.n_trees, limits.TREES * trees.n_classes, "trees")
        require_at_most(2 * len(trees.feature) + trees.n_trees, limits.NODES, "nodes")
        require(_sums_fit(trees), "its sums could overflow")


def _sums_fit(trees: Trees) -> bool:
    """Whether each class's base and its largest value in every tree add up within 32 bits."""
    room = SUM_LIMIT - np.abs(trees.base.astype(np.int64))
    peak = max(int(trees.value.max(initial=0)), -int(trees.value.min(initial=0)))
    if peak * trees.n_trees <= room.min():  # as in most forests, which are slow to sort
        return True
    tree = owners(trees.value_start[trees.leaf_start]).astype(np.int64)
    pairs, pair = np.unique(tree * trees.n_classes + trees.value_class, return_inverse=True)
    largest = np.zeros(len(pairs), np.int64)
    np.maximum.at(largest, pair, np.abs(trees.value.astype(np.int64)))
    return bool((np.bincount(pairs % trees.n_classes, largest, trees.n_classes) <= room).all())
