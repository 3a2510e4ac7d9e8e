"""Make sure that a time series covers the times of year that a model was trained on."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from tesela.errors import ImageError
from tesela.features.patch import probe
from tesela.features.recipe import Feature, Recipe
from tesela.features.series import YEAR, days_of
from tesela.features.variables import Dates, dates_of, layer_dates, variables_of, with_formulas
from tesela.model.model import ModelBand
from tesela.scene.scene import Scene

_OTHER_SEASON = 60  # days
_MARGIN = 16  # days around the seasons of training
_PROBES = 5  # along each side

log = logging.getLogger(__name__)


def in_season(scene: Scene, expected: Sequence[ModelBand]) -> Scene:
    """The scene without its dates at times of year that training never saw.

    It is refused if its clear dates miss a time of year that was clear in training.
    """
    if not any(band.dates for band in expected):
        return scene
    patches = probe(scene, _PROBES)
    masks = zip(*(patch.pixels.band_valid for patch in patches), strict=True)
    is_clear = np.array([any(mask is None or mask.any() for mask in each) for each in masks])
    unseen: dict[int, datetime] = {}
    for seen, variable in zip(expected, map(np.array, variables_of(scene.bands)), strict=True):
        if not seen.dates:
            continue
        dates = dates_of(scene.bands, variable.tolist())
        old, new = days_of(seen.dates), days_of(dates)
        after, before = _days_from(old, new)
        is_unseen = (after + before > 2 * _OTHER_SEASON) & (np.minimum(after, before) > _MARGIN)
        unseen |= {variable[i]: dates[i] for i in np.flatnonzero(is_unseen)}
        needed = old[np.array(seen.clear)] if seen.clear else old
        found = new[~is_unseen & (is_clear[variable] | ~is_clear[variable].any())]
        gap = np.minimum(*_days_from(found, needed)).clip(max=YEAR / 2).max(initial=0)
        if gap > _OTHER_SEASON:
            raise _season_error(str(seen.name), seen.dates, dates, gap)
    if unseen:
        log.warning(
            f"{len(set(unseen.values()))} dates lie outside the times of year seen in training, "
            "and are left out. --no-range-check keeps them."
        )
    return scene.only(i for i in range(len(scene.bands)) if i not in unseen)


def _days_from(known: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How long after a known time of year each day comes, and how long before the next."""
    apart = days[:, np.newaxis] - known
    return (apart % YEAR).min(axis=1, initial=YEAR), (-apart % YEAR).min(axis=1, initial=YEAR)


def _season_error(layer: str, trained: Dates, found: Dates, gap: float) -> ImageError:
    return ImageError(
        f"The model knows {layer} from {_span(trained)}, and the clear ones of the image's "
        f"{_span(found)} miss some of those seasons by {gap:.0f} days. "
        "Add dates, or --no-range-check to classify all the same."
    )


def in_years_of(
    scene: Scene, recipe: Recipe, expected: Sequence[ModelBand], check_seasons: bool
) -> Recipe:
    """The recipe for a bound scene, with its regular dates moved to the scene's years."""
    inputs = dict(zip(recipe.inputs, (band.dates for band in expected), strict=True))
    trained, found = with_formulas(inputs, recipe.formulas), layer_dates(recipe, scene.bands)
    shifts = {}
    for layer, kind in dict.fromkeys((f.layer, f.kind) for f in recipe.features if found[f.layer]):
        old, new = days_of(trained[layer]), days_of(found[layer])
        if kind == "date" and not np.array_equal(old // 1, new // 1):
            raise ImageError(
                f"The model uses {layer} on each of {_span(trained[layer])}, but the image has "
                f"{_span(found[layer])}. To classify other dates, train without `bands`: "
                "--features percentiles,composites,gapfill,harmonics."
            )
        shifts[layer] = round(YEAR * round((new[0] + new[-1] - old[0] - old[-1]) / 2 / YEAR))
        gap = max(new[0] - old[0] - shifts[layer], old[-1] + shifts[layer] - new[-1])
        if check_seasons and kind == "gapfill" and gap > _OTHER_SEASON:
            raise _season_error(layer, trained[layer], found[layer], gap)

    def moved(feature: Feature) -> Feature:
        is_regular = feature.kind == "gapfill"
        return replace(feature, at=feature.at + shifts[feature.layer]) if is_regular else feature

    return replace(recipe, features=tuple(map(moved, recipe.features)))


def _span(dates: Dates) -> str:
    return f"{len(dates)} dates from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}"
