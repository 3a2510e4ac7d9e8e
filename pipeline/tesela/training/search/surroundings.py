"""Try smoothing on held-out samples, by classifying the pixels around them too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tesela.budget import Budget
from tesela.features.scattered import features_at
from tesela.features.stack import Stack
from tesela.labels.marks import Marks, around
from tesela.smoothing.windows import blurred
from tesela.tiles import run_tiles
from tesela.training.folds.partition import Partition
from tesela.training.validation.trials import HeldOut

RADIUS = 2
_SIDE = 2 * RADIUS + 1
_VALUES = 2**24  # features of all the pixels that are read
_MOST = 4_000  # samples; the largest classes give way
_TILE = 512


@dataclass(frozen=True)
class Surroundings:
    rows: np.ndarray  # of some samples, rising
    features: np.ndarray  # (those, the pixels of a square around each, features)
    valid: np.ndarray

    @classmethod
    def of(cls, stacks: Sequence[Stack], whole: Partition, workers: int) -> "Surroundings":
        samples, width = whole.samples, whole.samples.features.shape[1]
        rows = whole.some(whole.rows, min(_VALUES // _SIDE**2 // width, _MOST))
        scene, marks = samples.scene[rows], samples.marks.take(rows)
        row, column = marks.row, marks.column
        features = np.zeros((len(rows), _SIDE**2, width), np.float32)
        valid = np.zeros(features.shape[:2], bool)
        down, right = np.indices((_SIDE, _SIDE)).reshape(2, -1) - RADIUS

        def read(own: np.ndarray) -> None:
            stack = stacks[scene[own[0]]]
            y, x, grid = row[own, None] + down, column[own, None] + right, stack.scene.grid
            is_inside = (y >= 0) & (y < grid.height) & (x >= 0) & (x < grid.width)
            y, x = y.clip(0, grid.height - 1).ravel(), x.clip(0, grid.width - 1).ravel()
            window, index = around(Marks(y, x, y, y))
            patch = stack.read(window)
            features[own] = features_at(stack, patch, *index).reshape(len(own), _SIDE**2, -1)
            valid[own] = is_inside & patch.valid[index].reshape(is_inside.shape)

        places = np.column_stack([scene, row // _TILE, column // _TILE])
        tile = np.unique(places, axis=0, return_inverse=True)[1]
        tiles = np.split(np.argsort(tile, kind="stable"), np.cumsum(np.bincount(tile))[:-1])
        run_tiles(read, tiles, Budget(workers, 0), "Reading around samples")
        return cls(rows, features, valid)

    def smoothed(self, held: HeldOut, sides: Sequence[int]) -> list[np.ndarray]:
        """The held-out probabilities for each side of window. Other samples stay as they are."""
        found, parts = [held.chances.copy() for _ in sides], held.partition
        is_known = np.isin(parts.tested, self.rows) & (max(sides) > 1)
        for k, model in enumerate(held.models):
            if not (own := is_known & (parts.fold == k)).any():
                continue
            place = np.searchsorted(self.rows, parts.tested[own])
            chances = model.chances(np.concatenate(self.features[place]))
            chances[:, ~self.valid[place].ravel()] = np.nan
            squares = chances.reshape(len(chances), -1, _SIDE)  # one below the other
            for side, result in zip(sides, found, strict=True):
                if side > 1:
                    result[:, own] = blurred(squares, side // 2)[:, RADIUS::_SIDE, RADIUS]
        return found
