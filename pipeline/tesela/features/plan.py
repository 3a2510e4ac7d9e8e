"""Turn the user's settings and a scene's bands into a recipe."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice, product

from tesela import limits
from tesela.errors import SettingsError, some
from tesela.features.learning import learn
from tesela.features.naming import Names
from tesela.features.recipe import Feature, Recipe
from tesela.features.series import EPOCH, YEAR, days_of, longest_gap
from tesela.features.variables import bands_alone, values_of
from tesela.scene.scene import Scene
from tesela.settings import Settings

_OVER_TIME = ("percentiles", "composites", "gapfill", "harmonics")
_WORDS = ("bands", "indices", "context", "texture", "terrain", *_OVER_TIME)
_SETTINGS = {  # and the families that they shape
    "windows": ("context", "terrain"),
    "context_of": ("context",),
    **{f"texture_{key}": ("texture",) for key in ("of", "windows", "levels", "measures")},
    "series_of": _OVER_TIME,
    "percentiles": ("percentiles",),
    "composite_months": ("composites",),
    "gapfill_days": ("gapfill",),
    "harmonics": ("harmonics",),
}

log = logging.getLogger(__name__)


def plan_features(scene: Scene, settings: Settings) -> tuple[Scene, Recipe]:
    """The recipe, and the scene less the bands that it can do without."""
    words = [word.casefold() for word in settings.features]
    if settings.algorithm != "auto":
        _warn_of_idle_settings(words, settings)
    if words == ["bands"] and not settings.expression:
        return scene, bands_alone(scene.bands)

    names = Names(scene.bands, _WORDS)
    features = tuple(dict.fromkeys(islice(_features(names, settings), 2 * limits.FEATURES)))
    if len(features) > limits.FEATURES:
        raise SettingsError(
            f"These settings give over {limits.FEATURES:,} features. Use fewer windows or dates, "
            "or fewer layers with --context-of and --series-of."
        )
    if twice := [name for name, n in Counter(f.name for f in features).items() if n > 1]:
        raise SettingsError(f"Two features would be named {some(twice)}. Rename that layer.")
    recipe = Recipe(
        tuple(names.variables),
        features,
        tuple(names.formulas.values()),
        levels=settings.texture_levels,
        months=settings.composite_months,
        harmonics=settings.harmonics,
    )
    needed = recipe.sources(features)
    asked = (word for word in settings.features if word.casefold() not in _WORDS)
    if idle := [word for word in asked if names.layer(word) not in needed]:
        log.warning(f"{some(idle)} gives no feature, since --series-of leaves it out.")
    if unused := [name for name in _further_layers(names, settings) if name not in needed]:
        log.warning(f"No feature uses {some(unused)}. To use a layer, add its name to --features.")
    # Bands with no name bind by position, and all bands together tell undeclared fill.
    kept = {
        name: names.variables[name]
        for name, band in names.bands.items()
        if name in needed or name != band.name or band.may_have_fill
    }
    scene = replace(scene, bands=tuple(scene.bands[i] for bands in kept.values() for i in bands))
    formulas = tuple(formula for formula in recipe.formulas if formula.name in needed)
    indices = [index for index in names.indices if index.name in needed]
    return scene, learn(replace(recipe, inputs=tuple(kept), formulas=formulas), scene, indices)


def _further_layers(names: Names, settings: Settings) -> list[str]:
    """Elevation, codes, and the layers made of vectors, which come last."""
    first_vector = len(names.bands) - len(settings.burn) - len(settings.distance)
    return [
        name
        for place, (name, band) in enumerate(names.bands.items())
        if place >= first_vector or not band.is_imagery
    ]


def _warn_of_idle_settings(words: list[str], settings: Settings) -> None:
    for key, families in _SETTINGS.items():
        is_changed = getattr(settings, key) != Settings.model_fields[key].default
        if is_changed and set(families).isdisjoint(words):
            flag = key.replace("_", "-")
            log.warning(f"--{flag} does nothing without --features {' or '.join(families)}.")


def _features(names: Names, settings: Settings) -> Iterator[Feature]:
    """In the order of the user's words, and then their expressions."""
    own = names.define(settings.expression)
    words = [word.casefold() if word.casefold() in _WORDS else word for word in settings.features]
    named = {
        word: names.usual_indices() if word == "indices" else [names.layer(word, _WORDS)]
        for word in words
        if word == "indices" or word not in _WORDS
    }
    quantities = [name for name, band in names.bands.items() if not band.categorical]
    quantities += names.formulas
    by_date = "bands" in words or not {*words} & {*_OVER_TIME}

    def values(layers: list[str]) -> Iterator[Feature]:
        for layer in layers:
            is_summarised = not by_date and names.dates[layer] and layer in quantities
            yield from () if is_summarised else values_of(layer, names.dates[layer])

    for word in dict.fromkeys(words):
        if word in named:
            yield from values(named[word])
        elif word == "bands":
            yield from values(list(names.bands))
        elif word == "terrain":
            yield from _terrain(names, settings)
        elif word in _OVER_TIME:
            yield from _over_time(word, names, quantities, settings)
        else:
            yield from _in_windows(word, names, quantities, settings)
    yield from values(own)


def _in_windows(
    word: str, names: Names, layers: list[str], settings: Settings
) -> Iterator[Feature]:
    layers = [layer for layer in layers if layer != names.by_role.get("elevation")] or layers
    if word == "context":
        given, sizes, kinds = settings.context_of, settings.windows, ["mean", "std"]
    else:
        given, sizes = settings.texture_of, settings.texture_windows
        kinds = list(settings.texture_measures)
        sharp = [names.by_role[role] for role in ("nir", "nir08", "pan") if role in names.by_role]
        layers = (sharp + layers)[:1]
    if not (layers := [names.quantity(each) for each in given or ()] or layers):
        raise SettingsError(f"--features {word} needs a band that does not hold codes.")
    for layer, size, kind in product(layers, sizes, kinds):
        yield Feature(f"{layer}_{kind}_{size}", layer, kind, size)


def _terrain(names: Names, settings: Settings) -> Iterator[Feature]:
    layer = names.by_role.get("elevation")
    if layer is None or names.dates[layer]:
        raise SettingsError(
            "--features terrain needs one band of elevation. Give it with --dem, or name it "
            "'elevation' with --bands."
        )
    yield Feature(layer, layer)
    yield from (Feature(kind, layer, kind, 3) for kind in ("slope", "aspect_sin", "aspect_cos"))
    yield from (Feature(f"tpi_{size}", layer, "tpi", size) for size in settings.windows)


def _over_time(word: str, names: Names, layers: list[str], settings: Settings) -> Iterator[Feature]:
    layers = [names.quantity(each) for each in settings.series_of or ()] or [
        layer for layer in layers if names.dates[layer]
    ]
    if not layers or not all(names.dates[layer] for layer in layers):
        undated = some(layer for layer in layers or names.bands if not names.dates[layer])
        raise SettingsError(
            f"--features {word} needs a time series, and {undated} has no dates. "
            "Give several dates of the same bands."
        )
    for layer in dict.fromkeys(layers):
        dates, days = names.dates[layer], days_of(names.dates[layer])
        if word == "percentiles":
            kind, labels = "percentile", {p: f"p{p}" for p in settings.percentiles}
        elif word == "composites":
            step = settings.composite_months
            firsts = sorted({(date.month - 1) // step * step + 1 for date in dates})
            kind, labels = "composite", {m: _months(m, min(m + step - 1, 12)) for m in firsts}
        elif word == "gapfill":
            regular = range(math.floor(days[0]), math.floor(days[-1]) + 1, settings.gapfill_days)
            kind, labels = "gapfill", {d: f"on_{EPOCH + timedelta(d):%Y-%m-%d}" for d in regular}
        else:
            waves = [f"{f}{n + 1}" for n in range(settings.harmonics) for f in ("cos", "sin")]
            if len(set(days // 1)) <= len(waves):
                raise SettingsError(
                    f"{settings.harmonics} harmonics need {len(waves) + 1} dates, and {layer} has "
                    f"{len(set(days // 1))}. Lower --harmonics, or use --features percentiles."
                )
            if longest_gap(days) > YEAR / (2 * settings.harmonics) + 30:
                log.warning(f"The dates of {layer} miss much of the year, so harmonics will swing.")
            kind, labels = "harmonic", dict(enumerate(["level", *waves]))
        yield from (Feature(f"{layer}_{label}", layer, kind, at) for at, label in labels.items())


def _months(first: int, last: int) -> str:
    return f"m{first:02}" if first == last else f"m{first:02}-{last:02}"
