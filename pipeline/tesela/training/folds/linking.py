"""Find what hangs together. SciPy could, but takes longer to import than a forest to fit."""

import numpy as np


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the connected groups of `count` nodes from 0, given the two ends of each link."""
    root = np.arange(count)
    while (apart := root[first] != root[second]).any():
        first, second = root[first[apart]], root[second[apart]]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while ((higher := root[root]) != root).any():
            root = higher
    return np.unique(root, return_inverse=True)[1]


def patches(kind: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Number the groups of cells of one kind that touch, if only at a corner, from 0."""
    height, width = row.max() + 2, column.max() + 2  # with a margin, so that nothing wraps
    cells, cell = np.unique((kind * height + row) * width + column, return_inverse=True)
    beside = cells + np.array([[1], [width - 1], [width], [width + 1]])
    place = cells.searchsorted(beside).clip(max=len(cells) - 1)
    exists = cells[place] == beside
    return components(len(cells), exists.nonzero()[1], place[exists])[cell]
