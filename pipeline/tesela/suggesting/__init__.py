"""Suggest where further training labels would teach a model most."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.errors import ImageError
from tesela.layers import APPLICABILITY, margin
from tesela.legend import Legend
from tesela.mapping.footprints import trained_pixels
from tesela.mapping.tile import TileClassifier
from tesela.scene.grid import Grid, moved
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.shown import Shown
from tesela.suggesting.candidates import draw_candidates

_POOL, _POOL_VALUES = 50_000, 2**23  # pixels, and their features in all
_LEAST_DOUBT = 0.01
_DOUBT_OUTSIDE = 0.5  # at least, since probabilities mean little outside the area of applicability
_NOVEL = 0.9  # the quantile of dissimilarity past which more counts for nothing, as in clouds
_BESIDE = 1.5  # pixels; it takes in a training sample's eight neighbours
_APART = 0.25  # of the spacing of an even grid of the points

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Suggestions(Shown):
    """Points to label, the most useful first. They are no random sample."""

    legend: Legend
    x: np.ndarray
    y: np.ndarray
    mapped: np.ndarray  # the index of the class that the model gives each
    outside: np.ndarray  # whether it is outside the area of applicability

    def __repr__(self) -> str:
        return f"<Suggestions of {len(self.x):,} points to label>"


def suggest_points(scene: Scene, model: Classifier, settings: Settings) -> Suggestions:
    wanted = settings.need("suggest")
    on_cpu = settings.model_copy(update={"device": "cpu", "gpus": 1})
    tiles = model.for_tiles(scene, on_cpu, (APPLICABILITY,))[0]
    source, grid = tiles.source, tiles.source.scene.grid
    assert isinstance(source, TileClassifier) and source.dissimilarity
    most = min(_POOL, max(_POOL_VALUES // len(model.features), 2 * wanted))
    pool, pixels = draw_candidates(
        source.stack, tiles.aoi, most, settings.seed, Budget.of(settings)
    )
    position = np.column_stack([pool.row, pool.column])
    clearance = _from_training(model, grid, position)
    if not (free := clearance > _BESIDE).any():
        raise ImageError(
            "The image has no valid pixel that is not on or beside a training sample, so there is "
            "nothing to suggest. Try another image, or a wider --aoi."
        )
    features, position, area = pool.features[:, free], position[free], source.dissimilarity.area
    mapped, chances = source.engine.predict(features, probabilities=True)
    assert chances is not None
    index, outside = source.dissimilarity(features[area.columns])
    apart = _APART * math.sqrt(pixels / wanted)
    chosen = _choose(
        wanted,
        doubt=1 + _LEAST_DOUBT - np.abs(margin(np, chances, mapped)),
        mapped=mapped,
        points=area.place(features[area.columns]).T.astype(np.float64) / area.mean_distance,
        index=index,
        threshold=area.threshold,
        position=position / apart,
        clearance=clearance[free] / apart,
    )
    if len(chosen) < wanted:
        log.warning(f"Only {len(chosen):,} pixels are unlike the samples and each other.")
    row, column = position[chosen].T
    x, y = moved(grid.transform, column + 0.5, row + 0.5)
    return Suggestions(model.legend, x, y, mapped[chosen], outside[chosen] == 1)


def _from_training(model: Classifier, grid: Grid, position: np.ndarray) -> np.ndarray:
    """In pixels; infinite where the model was trained elsewhere."""
    from scipy.spatial import KDTree

    trained = trained_pixels(model.footprints, grid)
    return np.asarray(KDTree(np.column_stack(np.divmod(trained, grid.width))).query(position)[0])


def _choose(
    wanted: int,
    doubt: np.ndarray,
    mapped: np.ndarray,
    points: np.ndarray,
    index: np.ndarray,
    threshold: float,
    position: np.ndarray,
    clearance: np.ndarray,
) -> list[int]:
    """One at a time, each counting as a sample for the next. On the ground, 1 is far enough."""
    novel, lengths = np.quantile(index, _NOVEL) or 1, np.square(points).sum(axis=1)
    away, spread = np.minimum(clearance, 1), np.ones(len(doubt))
    of_class = np.zeros(mapped.max() + 1)
    chosen: list[int] = []
    while len(chosen) < wanted:
        worth = np.maximum(doubt, _DOUBT_OUTSIDE * (index > threshold))
        worth = worth * np.minimum(index, novel) * away * spread / (1 + of_class[mapped])
        if not worth[best := int(worth.argmax())] and chosen:
            break
        chosen.append(best)
        of_class[mapped[best]] += 1
        squares = lengths + lengths[best] - 2 * (points @ points[best])
        index = np.minimum(index, np.sqrt(np.where(squares < 1e-12, 0, squares)))
        spread = np.minimum(spread, np.hypot(*(position - position[best]).T))
    return chosen
