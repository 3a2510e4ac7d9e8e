"""A few hundred squares over a map, which say roughly where each sample lies."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from rasterio.windows import Window

from tesela.scene.grid import Grid

_CELLS = 576
_CELLS_A_BLOCK = 3  # along each side
_FEWEST_BLOCKS = 30


class Cells:
    """Numbered row by row. The last of each row and column may reach past the map."""

    def __init__(self, grid: Grid) -> None:
        self.side = math.ceil(math.sqrt(grid.height * grid.width / _CELLS))
        self.shape = -(-grid.height // self.side), -(-grid.width // self.side)

    def at(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        return row // self.side * self.shape[1] + column // self.side

    def blocks_of(self, cell: np.ndarray) -> np.ndarray:
        """The larger square that each cell lies in, unless that leaves too few."""
        row, column = np.divmod(cell, self.shape[1])
        blocks = row // _CELLS_A_BLOCK * self.shape[1] + column // _CELLS_A_BLOCK
        return blocks if len(np.unique(blocks)) >= _FEWEST_BLOCKS else cell

    def within(self, tile: Window) -> Iterator[tuple[int, tuple[slice, slice]]]:
        """Each cell that a tile touches, and its part of the tile."""
        rows, columns = (self._spans(*ends) for ends in tile.toranges())
        return ((i * self.shape[1] + j, (down, along)) for i, down in rows for j, along in columns)

    def _spans(self, start: int, end: int) -> list[tuple[int, slice]]:
        edges = [start, *range((start // self.side + 1) * self.side, end, self.side), end]
        return [(a // self.side, slice(a - start, b - start)) for a, b in pairwise(edges)]
