"""A scene's variables. Each is one band, or the bands of one name in a time series."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from tesela.errors import ImageError
from tesela.features.recipe import Feature, Formula, Recipe
from tesela.legend import name_key

if TYPE_CHECKING:
    from tesela.scene.bands import Band

Item = TypeVar("Item")
Dates = tuple[datetime, ...]  # empty for what is no series


def variables_of(bands: Sequence["Band"]) -> list[list[int]]:
    """The places of each variable's bands."""
    found: dict[str | int, list[int]] = {}
    for place, band in enumerate(bands):
        found.setdefault(name_key(band.name or "") if band.date else place, []).append(place)
    return list(found.values())


def dates_of(bands: Sequence["Band"], variable: Sequence[int]) -> Dates:
    return tuple(date for place in variable if (date := bands[place].date))


def distinct_names(names: Sequence[str | None]) -> tuple[str, ...]:
    """The names, with 'band3' and so on for those that are missing or repeat."""
    counts = Counter(name_key(name or "") for name in names)
    numbered = [f"band{number}" for number in range(1, len(names) + 1)]
    counts.update(numbered)
    return tuple(
        name if name and counts[name_key(name)] == 1 else fallback
        for name, fallback in zip(names, numbered, strict=True)
    )


def with_formulas(dates: dict[str, Dates], formulas: Iterable[Formula]) -> dict[str, Dates]:
    """The dates of every layer, from those of the inputs."""
    dates = dict(dates)
    for formula in formulas:
        series = {dates[layer]: layer for layer in formula.layers if dates[layer]}
        if len(series) > 1:
            raise ImageError(
                f"{formula.name} is computed date by date, but {' and '.join(series.values())} "
                "have different dates. Give the same dates of each."
            )
        dates[formula.name] = next(iter(series), ())
    return dates


def layer_dates(recipe: Recipe, bands: Sequence["Band"]) -> dict[str, Dates]:
    """The dates of each of a recipe's layers, in a scene with these bands."""
    dates = (dates_of(bands, variable) for variable in variables_of(bands))
    return with_formulas(dict(zip(recipe.inputs, dates, strict=True)), recipe.formulas)


def values_of(layer: str, dates: Dates) -> list[Feature]:
    """The layer as it is: one feature, or one for each date."""
    seen: Counter[str] = Counter()
    features = []
    for place, date in enumerate(dates):
        seen[name := f"{layer}_{date:%Y-%m-%d}"] += 1
        again = f"_{seen[name]}" if seen[name] > 1 else ""
        features.append(Feature(name + again, layer, "date", place))
    return features or [Feature(layer, layer)]


def bands_alone(bands: Sequence["Band"]) -> Recipe:
    """A feature for each band, in the bands' order."""
    variables = variables_of(bands)
    names = distinct_names([bands[first].name for first, *_ in variables])
    features: dict[int, Feature] = {}
    for name, variable in zip(names, variables, strict=True):
        features.update(zip(variable, values_of(name, dates_of(bands, variable)), strict=True))
    return Recipe(names, tuple(features[place] for place in range(len(bands))))


def for_each_band(bands: Sequence["Band"], by_variable: Sequence[Item]) -> list[Item]:
    """Each variable's item, once for each of its bands. They must lie variable by variable."""
    pairs = zip(by_variable, variables_of(bands), strict=True)
    return [item for item, variable in pairs for _ in variable]
