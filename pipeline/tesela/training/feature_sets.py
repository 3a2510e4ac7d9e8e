"""The features that the user asks for, or the sets of them that `auto` chooses among."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tesela.errors import SettingsError
from tesela.features.naming import Names
from tesela.features.plan import plan_features
from tesela.features.recipe import Recipe
from tesela.scene.scene import Scene
from tesela.settings import Settings

_WINDOWS = ([3, 9], [3, 9, 27], [3, 9, 27, 63])
_BANDS_IN_CONTEXT, _INDICES_IN_CONTEXT = 6, 4
_MOST_RATIOS = 12

Changes = dict[str, Any]  # to the user's settings


class Candidate(NamedTuple):
    """A way to train, and the features that it needs."""

    changes: Changes
    recipe: Recipe


def plan_feature_sets(
    scene: Scene, settings: Settings, is_only_scene: bool
) -> tuple[Scene, list[Candidate]]:
    """The scene with the bands that are needed, and the sets that they allow, simplest first."""
    found: dict[tuple[str, ...], Candidate] = {}
    if settings.algorithm == "auto" and "features" not in settings.model_fields_set:
        for changes in _options(scene, settings, is_only_scene):
            with suppress(SettingsError):  # too many features, say
                needed, recipe = plan_features(scene, settings.changed(**changes))
                if len(needed.bands) == len(scene.bands):
                    found.setdefault(recipe.names, Candidate(changes, recipe))
    if found:
        return scene, list(found.values())
    needed, recipe = plan_features(scene, settings)
    return needed, [Candidate({}, recipe)]


def all_of(sets: list[Candidate]) -> Recipe:
    recipes = [each.recipe for each in sets]
    return replace(
        max(recipes, key=lambda recipe: recipe.radius),
        features=tuple(dict.fromkeys(chain.from_iterable(r.features for r in recipes))),
        formulas=tuple({f.name: f for recipe in recipes for f in recipe.formulas}.values()),
    )


def _options(scene: Scene, settings: Settings, is_only_scene: bool) -> list[Changes]:
    names = Names(scene.bands, ())
    height = names.by_role.get("elevation")
    measured = [n for n, band in names.bands.items() if not band.categorical and n != height]
    more, indices = _indices(names, measured, settings)
    words = ["indices"] * bool(indices and not more) + ["terrain"] * bool(height)
    more |= {"windows": [3]} if height else {}
    if any(names.dates[name] for name in measured):
        undated = [name for name in names.bands if not names.dates[name]]
        plain = ["percentiles", "composites", *undated]
        words = [*plain, *words, "gapfill"]
    else:
        plain = ["bands"]
        words = [*plain, *words]
    options = [{"features": plain}, {"features": words} | more]
    if is_only_scene:  # for a series, each of its dates, which another scene would not share
        options.append({"features": ["bands"]})
    spread = np.unique(np.linspace(0, len(measured) - 1, _BANDS_IN_CONTEXT).round().astype(int))
    layers = [measured[i] for i in spread if measured] + indices[:_INDICES_IN_CONTEXT]
    context = {"features": [*words, "context"], "context_of": settings.context_of or layers}
    sides = [settings.windows] if "windows" in settings.model_fields_set else _WINDOWS
    return options + [more | context | {"windows": windows} for windows in sides if layers]


def _indices(names: Names, measured: list[str], settings: Settings) -> tuple[Changes, list[str]]:
    """The usual indices or, for bands without roles, each one's difference from the next."""
    with suppress(SettingsError):
        return {}, names.usual_indices()
    numbers = [number for number, name in enumerate(names.bands, 1) if name in measured]
    if not 2 <= len(numbers) <= _MOST_RATIOS or any(names.dates.values()):
        return {}, []
    pairs = sorted({tuple(sorted(pair)) for pair in zip(numbers, np.roll(numbers, 1), strict=True)})
    ratios = {f"nd_{a}_{b}": f"(band{b}-band{a})/(band{b}+band{a})" for a, b in pairs}
    return {"expression": settings.expression | ratios}, list(ratios)
