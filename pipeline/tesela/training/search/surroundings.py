"""Choose how much to smooth, by classifying the pixels around held-out samples."""

from collections.abc import Sequence

import numpy as np

from tesela.budget import Budget
from tesela.engine.deciding import calibrated, winners
from tesela.features.scattered import features_at
from tesela.features.stack import Stack
from tesela.labels.marks import Marks, around
from tesela.model.decision import Decision
from tesela.sampling.samples import Samples
from tesela.smoothing.windows import blurred
from tesela.tiles import run_tiles
from tesela.training.judging import Judge, first_near_best
from tesela.training.trials import HeldOut

RADIUS = 2
_SIDE = 2 * RADIUS + 1
_VALUES = 2**24  # features of all the pixels that are read
_MOST = 10_000  # samples
_TILE = 512


def best_smoothing(
    stacks: Sequence[Stack], held: HeldOut, decision: Decision, has_windows: bool, workers: int
) -> int:
    """The side of the smallest window that is within one standard error of the best.

    Features that have windows are smooth already, and get the least smoothing at most.
    """
    parts = held.partition
    most = min(_VALUES // _SIDE**2 // parts.samples.features.shape[1], _MOST)
    kept = np.isin(parts.tested, parts.some(parts.tested, most))
    rows, fold = parts.tested[kept], parts.fold[kept]
    features, valid = _around(stacks, parts.samples, rows, workers)
    chances = np.hstack(
        [
            model.chances(features[fold == k].reshape(-1, features.shape[-1]))
            for k, model in enumerate(held.models)
        ]
    )
    chances = np.where(valid.ravel(), calibrated(chances, decision.calibration), np.float32(np.nan))
    squares = chances.reshape(len(chances), -1, _SIDE)  # one below the other
    smoothed = [squares] + [
        blurred(squares, radius) for radius in range(1, 2 if has_windows else RADIUS + 1)
    ]
    judge = Judge(parts, rows)
    scores = [judge(winners(each[:, RADIUS::_SIDE, RADIUS], decision)) for each in smoothed]
    return 2 * first_near_best(scores) + 1


def _around(
    stacks: Sequence[Stack], samples: Samples, rows: np.ndarray, workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features of the square around each sample, and which of its pixels are valid."""
    features = np.zeros((len(rows), _SIDE**2, samples.features.shape[1]), np.float32)
    valid = np.zeros(features.shape[:2], bool)
    down, right = np.indices((_SIDE, _SIDE)).reshape(2, -1) - RADIUS

    def read(members: np.ndarray) -> None:
        own = rows[members]
        stack = stacks[samples.scene[own[0]]]
        height, width = stack.scene.grid.shape
        y, x = samples.marks.row[own, None] + down, samples.marks.column[own, None] + right
        is_inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        y, x = y.clip(0, height - 1).ravel(), x.clip(0, width - 1).ravel()
        window, index = around(Marks(y, x, y, y))
        patch = stack.read(window)
        features[members] = features_at(stack, patch, *index).reshape(len(own), _SIDE**2, -1)
        valid[members] = is_inside & patch.valid[index].reshape(is_inside.shape)

    places = (
        samples.scene[rows],
        samples.marks.row[rows] // _TILE,
        samples.marks.column[rows] // _TILE,
    )
    tile = np.unique(np.column_stack(places), axis=0, return_inverse=True)[1]
    tiles = np.split(np.argsort(tile, kind="stable"), np.cumsum(np.bincount(tile))[:-1])
    run_tiles(read, tiles, Budget(workers, 0), "Trying smoothing")
    return features, valid
