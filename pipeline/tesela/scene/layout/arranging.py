"""Tell whether inputs are a stack of bands, a mosaic or dates, or ask the user."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import combinations, groupby
from typing import NoReturn

from tesela.errors import ImageError, SettingsError
from tesela.scene.grouping import clustered
from tesela.scene.layout.places import are_alike, by_place, corresponding, retagged, stacked
from tesela.scene.layout.series import as_one_variable, as_series, files_by_date, with_band_dates
from tesela.scene.locating import coverage, overlap
from tesela.scene.parts import Group, Part
from tesela.settings.image import ImageSettings

_ONE_PASS = timedelta(minutes=20)  # a satellite crosses a continent
_SAME_PLACE = 0.85  # of each; Landsat's frames wander by a few percent
_ADJACENT = 0.5  # of the smaller, at most


def arrange(parts: Sequence[Part], settings: ImageSettings) -> list[Group]:
    """The first group is that of the first input. --combine is about products, if several are."""
    products = [part for part in parts if part.is_product]
    files = [part for part in parts if not part.is_product]
    if settings.dates and not files:
        raise SettingsError("Products have their own dates. Leave out --dates.")
    # Products with no band in common, such as optical and radar ones, are stacked.
    kinds = clustered(products, lambda a, b: settings.combine != "stack" and _share_a_band(a, b))
    of_products = [_of_products(kind, settings.combine) for kind in kinds]
    of_files = _of_files(files, settings, None if len(products) > 1 else settings.combine)
    return of_products + of_files if parts[0].is_product else of_files + of_products


def _share_a_band(one: Part, other: Part) -> bool:
    return bool({band.name for band in one.bands} & {band.name for band in other.bands})


def _of_products(products: list[Part], combine: str | None) -> Group:
    products = corresponding(products)
    passes = clustered(products, _is_one_pass)
    if combine == "mosaic" or len(passes) == 1:
        return [products]
    pairs = [(a, b) for one, other in combinations(passes, 2) for a in one for b in other]
    if combine == "dates" or any(_is_same_place(a, b) for a, b in pairs):
        return as_series(passes)
    for a, b in pairs:
        if overlap(a.grid, b.grid) > _ADJACENT:
            _ask(a, b, "are of different dates and partly overlap", "mosaic", "dates")
    return [products]


def _is_one_pass(one: Part, other: Part) -> bool:
    return not (one.taken and other.taken) or abs(one.taken - other.taken) < _ONE_PASS


def _is_same_place(one: Part, other: Part) -> bool:
    return min(coverage(one.grid, other.grid), coverage(other.grid, one.grid)) >= _SAME_PLACE


def _of_files(files: list[Part], settings: ImageSettings, combine: str | None) -> list[Group]:
    if not files:
        return []
    if dated := files_by_date(files, settings.dates, combine):
        return [as_series(dated)]
    named = len(settings.bands or ())
    names_all = named == sum(len(file.bands) for file in files)
    files = with_band_dates(files, settings.dates, use_descriptions=not names_all)
    files = as_one_variable(files) if combine == "dates" else files
    places = by_place(files)
    if combine == "mosaic":
        counts = {len(file.bands) for file in files}
        are_whole = len(places) == 1 or (len(counts) == 1 and counts != {1})
        pieces = [[file] for file in files] if are_whole else places
        return [[corresponding([stacked(retagged(piece)) for piece in pieces])]]
    if combine == "stack" or names_all:
        mosaics = []
    else:
        for place in places:
            _refuse_twins(place)
        mosaics = _mosaics(places, named)

    groups: list[Group] = []
    mosaic_of = {id(file): mosaic for mosaic in mosaics for place in mosaic for file in place}
    place_of = {id(file): number for number, place in enumerate(places) for file in place}
    for _, found in groupby(files, lambda file: place_of[id(file)]):  # keeps the bands' order
        run = list(found)
        if not (mosaic := mosaic_of.get(id(run[0]))):
            groups.append([[stacked(run)]])
        elif run[0] is mosaic[0][0]:
            groups.append([corresponding([stacked(retagged(place)) for place in mosaic])])
    return groups


def _refuse_twins(place: list[Part]) -> None:
    seen: dict[object, Part] = {}
    for file in place:
        names = tuple((band.name, band.date) for band in file.bands)
        is_named = len(names) > 1 and all(name for name, _ in names)
        if is_named and seen.setdefault(names, file) is not file:
            _ask(seen[names], file, "have the same bands and extent", "dates", "mosaic", "stack")


def _mosaics(places: list[list[Part]], named: int) -> list[list[list[Part]]]:
    """The sets of places that hold the same bands side by side."""
    sets = clustered(places, lambda one, other: are_alike(stacked(one), stacked(other)))
    for each in sets:
        for a, b in combinations(map(stacked, each), 2):
            if overlap(a.grid, b.grid) > _ADJACENT:
                _ask(a, b, "are alike, and overlap on different grids", "stack", "mosaic", "dates")
            if len(a.bands) == 1 and not (named == 1 or (a.bands[0].name and b.bands[0].name)):
                _ask(a, b, "have one unnamed band each, and hardly overlap", "mosaic", "stack")
    return [each for each in sets if len(each) > 1]


def _ask(one: Part, other: Part, why: str, *choices: str) -> NoReturn:
    meanings = {
        "stack": "--combine stack if they are different bands",
        "mosaic": "--combine mosaic if the first is to be filled from the next",
        "dates": "--combine dates if they are a time series",
    }
    raise ImageError(
        f"{one} and {other} {why}: {one.grid}, against {other.grid}. "
        f"Add {', or '.join(meanings[choice] for choice in choices)}."
    )
