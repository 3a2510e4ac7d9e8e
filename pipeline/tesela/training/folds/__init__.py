"""Split samples into folds that lie apart on the ground."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its parts are imported on first use

from tesela.labels.marks import Marks
from tesela.training.folds.linking import patches
from tesela.training.task import Split

_BLOCKS_A_SIDE = 6
_MOST_POLYGONS = 150  # more lie so close together that they are held out by the block


@dataclass(frozen=True)
class SpatialFolds:
    group: np.ndarray  # each sample's polygon or block, from 0
    fold: np.ndarray
    block_side: int | None  # None where the groups are polygons
    position: np.ndarray  # (samples, 2)

    @classmethod
    def of(
        cls,
        marks: Marks,
        spacing: np.ndarray | None,
        folds: int,
        seed: int,
        block_side: int | None = None,
        buffer: int = 0,
    ) -> "SpatialFolds":
        """No polygon is ever cut: in blocks, it goes with its centre.

        In a raster, patches stand for polygons; `spacing` has the pixels between a class's samples.
        """
        position = np.column_stack([marks.row, marks.column])
        classes = np.unique(marks.code, return_inverse=True)[1]
        whole = marks.group if spacing is None else _patches(position, classes, spacing, block_side)
        shape = np.unique(whole, return_inverse=True)[1]
        sizes = np.bincount(shape)
        if not block_side and len(sizes) <= _MOST_POLYGONS and np.median(sizes) > 1:
            group = shape
        else:
            centres = np.column_stack([np.bincount(shape, axis) / sizes for axis in position.T])
            block_side = block_side or _block_side(centres, folds, buffer)
            group = _blocks(centres, block_side)[shape]
        return cls(group, _deal(group, classes, folds, seed)[group], block_side, position)

    @property
    def unit(self) -> str:
        return "blocks" if self.block_side else "polygons"

    def among(self, rows: np.ndarray, classes: np.ndarray, folds: int, seed: int) -> "SpatialFolds":
        """Some of the samples, with their groups dealt anew."""
        group = np.unique(self.group[rows], return_inverse=True)[1]
        fold = _deal(group, np.unique(classes[rows], return_inverse=True)[1], folds, seed)
        return SpatialFolds(group, fold[group], self.block_side, self.position[rows])

    def splits(self, buffer: int) -> list[Split]:
        """The training and test samples of each fold, over `buffer` pixels apart."""
        splits = []
        for fold in np.unique(self.fold):
            test, train = np.flatnonzero(self.fold == fold), np.flatnonzero(self.fold != fold)
            splits.append((train[_apart(self.position[train], self.position[test], buffer)], test))
        return splits


def quarters(values: np.ndarray) -> np.ndarray:
    """Each value's quarter of them all. Folds share these out as they would classes."""
    return np.searchsorted(np.quantile(values, (0.25, 0.5, 0.75)), values)


def _apart(places: np.ndarray, others: np.ndarray, buffer: int) -> np.ndarray:
    """Whether each place is over `buffer` pixels from all the others."""
    if not buffer:
        return np.isin(places @ (2**32, 1), others @ (2**32, 1), invert=True)
    tree = scipy.spatial.KDTree(others)
    return np.asarray(tree.query(places, p=np.inf, distance_upper_bound=buffer + 1)[0] > buffer)


def _patches(
    position: np.ndarray, classes: np.ndarray, spacing: np.ndarray, block_side: int | None
) -> np.ndarray:
    """A number for each patch of one class. One that is larger than a block falls apart."""
    side = np.where(spacing > 1, np.ceil(2 * spacing), 1).astype(int)[classes]
    patch = patches(classes, *position.T // side)
    count = patch.max() + 1
    low, high = np.full((count, 2), np.inf), np.zeros((count, 2))
    np.minimum.at(low, patch, position)
    np.maximum.at(high, patch, position)
    largest = 1.5 * (block_side or np.ptp(position, axis=0).max() / _BLOCKS_A_SIDE)
    is_large = (high - low).max(axis=1) > largest
    return np.where(is_large[patch], count + np.arange(len(patch)), patch)


def _block_side(centres: np.ndarray, folds: int, buffer: int) -> int:
    """Large blocks, made smaller only until there are two for each fold."""
    height, width = np.ptp(centres, axis=0) + 1
    side = max(math.ceil(math.sqrt(height * width) / _BLOCKS_A_SIDE), 2 * buffer)
    while side > 1 and _blocks(centres, side).max() + 1 < min(2 * folds, len(centres)):
        side = side * 2 // 3
    return side


def _blocks(centres: np.ndarray, side: int) -> np.ndarray:
    row, column = ((centres - centres.min(axis=0)) // side).astype(np.int64).T
    return np.unique(row * (column.max() + 1) + column, return_inverse=True)[1]


def _deal(group: np.ndarray, classes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each group's fold: the heaviest first, each to the fold that has least of its classes."""
    shares = np.zeros((group.max() + 1, classes.max() + 1))
    np.add.at(shares, (group, classes), 1 / np.bincount(classes)[classes])
    shuffled = np.random.default_rng(seed).permutation(len(shares))
    held, fold = np.zeros((folds, shares.shape[1])), np.empty(len(shares), int)
    for index in shuffled[np.argsort(-shares.max(axis=1)[shuffled], kind="stable")]:
        fold[index] = np.lexsort((held.sum(axis=1), held @ shares[index]))[0]
        held[fold[index]] += shares[index]
    return fold
