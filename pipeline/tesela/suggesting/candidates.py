"""A bounded, random pool of a scene's pixels, with their features."""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.features.stack import Stack
from tesela.tiles import run_tiles

if TYPE_CHECKING:
    from tesela.mapping.aoi import Aoi

_TILE_PIXELS = 2**21
_LUCK_BYTES = 32


class Candidates(NamedTuple):
    luck: np.ndarray  # a pixel's place in line, which depends only on the seed and where it lies
    row: np.ndarray
    column: np.ndarray
    features: np.ndarray  # (features, pixels)


def draw_candidates(
    stack: Stack, aoi: "Aoi | None", most: int, seed: int, budget: Budget
) -> tuple[Candidates, int]:
    """The first in line, whatever the tiles, and how many valid pixels they were drawn from."""
    grid, lock, none = stack.scene.grid, threading.Lock(), np.empty(0, np.int64)
    no_features = np.empty((len(stack.recipe.features), 0), np.float32)
    pool = Candidates(np.empty(0), none, none, no_features)

    def add(window: Window) -> int:
        nonlocal pool
        patch, luck = stack.read(window), _luck(window, grid.width, seed)
        valid = patch.valid & aoi.inside(window) if aoi else patch.valid
        chosen = np.flatnonzero(valid & (luck < (pool.luck[-1] if len(pool.luck) == most else 1)))
        if len(chosen) > most:
            chosen = np.sort(chosen[np.argpartition(luck.flat[chosen], most)[:most]])
        row, column = np.divmod(chosen, window.width)
        place = row + window.row_off, column + window.col_off
        own = Candidates(luck.flat[chosen], *place, stack.compute(patch, chosen))
        with lock:
            first = np.argsort(np.append(pool.luck, own.luck), kind="stable")[:most]
            pool = Candidates(*(np.hstack(p)[..., first] for p in zip(pool, own, strict=True)))
        return int(np.count_nonzero(valid))

    windows = grid.windows(stack.tile_shape(budget, _LUCK_BYTES, _TILE_PIXELS))
    pixels = sum(run_tiles(add, aoi.cut(windows) if aoi else windows, budget, "Searching"))
    return pool, pixels


def _luck(window: Window, width: int, seed: int) -> np.ndarray:
    """This window's part of one stream of random numbers, which runs row by row over the grid."""
    stream = np.random.PCG64(seed).advance(int(window.row_off) * width + int(window.col_off))
    random, luck = np.random.Generator(stream), np.empty((window.height, window.width))
    for row in luck:
        random.random(out=row)
        stream.advance(width - int(window.width))
    return luck
