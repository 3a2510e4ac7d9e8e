"""How wide the windows of features and smoothing may be, and still leave samples to test on."""

from tesela.features.recipe import Recipe
from tesela.sampling.samples import Samples
from tesela.settings import Settings
from tesela.training.feature_sets import Candidate
from tesela.training.folds.partition import Partition
from tesela.training.search.candidates import FEW_SAMPLES
from tesela.training.search.surroundings import RADIUS

_NARROW, _WIDE = 4, 13  # radii of windows
_LEFT_TO_TRAIN = 0.4  # of the samples that a fold has without a buffer
_PLENTY = 500  # samples; short of so many, a fold must keep three quarters
_LEFT_TO_SCORE = 0.8  # of the classes


def testable(
    sets: list[Candidate], samples: Samples, settings: Settings
) -> tuple[list[Candidate], Partition]:
    """The sets whose windows leave enough to test them on, and the folds that all then share."""
    radii = sorted({each.recipe.radius for each in sets})
    loosest = Partition.of(samples, settings, radii[0])
    # Inside polygons no window meets a boundary, so validation would flatter the wide ones.
    widest = _WIDE if len(loosest.rows) < FEW_SAMPLES else radii[-1]
    widest = _NARROW if loosest.folds.unit == "polygons" else widest
    enough = max(_LEFT_TO_TRAIN * loosest.training_size, min(0.75 * loosest.training_size, _PLENTY))
    for radius in (r for r in radii[::-1] if r <= max(widest, radii[0])):
        parts = Partition.of(samples, settings, radius + RADIUS // 2 * _chooses_smoothing(settings))
        if (
            parts.training_size >= enough
            and parts.scored.sum() >= _LEFT_TO_SCORE * loosest.scored.sum()
        ):
            return [each for each in sets if each.recipe.radius <= radius], parts
    return [each for each in sets if each.recipe.radius == radii[0]], loosest


def _chooses_smoothing(settings: Settings) -> bool:
    return settings.algorithm == "auto" and not settings.smooths


def smoothing_sides(recipe: Recipe, whole: Partition) -> range:
    """Of the smoothing windows to try. Features with wide windows are smooth already."""
    widest = 1 if recipe.radius > _NARROW else RADIUS
    room = whole.buffer - 2 * recipe.radius if _chooses_smoothing(whole.settings) else 0
    return range(1, 2 * min(widest, room) + 2, 2)
