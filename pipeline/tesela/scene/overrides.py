"""What the user says of the bands, in place of what the files say."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from tesela.errors import SettingsError, some
from tesela.legend import name_key
from tesela.scene.bands import Band
from tesela.scene.parts import Group, Part, each_part
from tesela.scene.roles import role_of
from tesela.scene.sensors import band_number, with_roles
from tesela.settings.image import ImageSettings

Variables = dict[Hashable, Band]  # an undated band, or a whole series


def overridden(groups: list[Group], settings: ImageSettings) -> list[Group]:
    if groups[0][0][0].is_product:
        _require_reflectance_units(settings)
    if settings.bands:
        groups = _named(groups, settings.bands)
    variables = variables_of(groups)
    changes: dict[Hashable, dict[str, Any]] = {key: {} for key in variables}
    for field in ("scale", "offset"):
        if values := getattr(settings, field):
            values = values * (len(variables) if len(values) == 1 else 1)
            for key, value in _paired(variables, values, f"--{field}").items():
                changes[key] |= {field: value, "scaled_by_user": True}
    bands = with_roles(list(variables.values()), settings.sensor)
    for key, band in zip(variables, bands, strict=True):
        changes[key] |= {"role": band.role, "categorical": band.categorical}
        if not band.is_imagery:
            changes[key]["may_have_fill"] = False
        if settings.nodata is not None:
            nodata = None if settings.nodata == "none" else settings.nodata
            changes[key] |= {"nodata": nodata, "may_have_fill": False, "nodata_by_user": True}
    return _changed(groups, changes)


def _require_reflectance_units(settings: ImageSettings) -> None:
    """A product has a scale and an offset of its own, and one alone would not suit the other."""
    if settings.scale and not settings.offset:
        raise SettingsError("A product has its own scale and offset. To replace one, give both.")
    if settings.offset and not settings.scale and max(map(abs, settings.offset)) > 1:
        raise SettingsError(
            "--offset is added after a product is scaled to reflectance, so -1000 is written -0.1. "
            "The metadata's own offset is applied without it."
        )


def as_categorical(groups: list[Group], words: Sequence[str]) -> list[Group]:
    variables = variables_of(groups)
    keys = [key for word in words for key in find_variables(variables, word, "--categorical")]
    return _changed(groups, {key: {"categorical": True, "may_have_fill": False} for key in keys})


def variables_of(groups: list[Group]) -> Variables:
    variables: Variables = {}
    for number, group in enumerate(groups):
        for place, band in enumerate(group[0][0].bands):
            variables.setdefault(variable_key(number, place, band), band)
    return variables


def variable_key(group: int, place: int, band: Band) -> Hashable:
    return band.name if band.date else (group, place)


def find_variables(variables: Variables, word: str, flag: str) -> list[Hashable]:
    """Those that a name, a number from 1, or a file's name stands for."""
    found = []
    for number, (key, band) in enumerate(variables.items(), 1):
        file = PurePath(band.origin.rpartition(" of ")[2])
        known = {name_key(text) for text in (band.name or "", str(number), file.name, file.stem)}
        if {name_key(word), name_key(PurePath(word).name)} & known:
            found.append(key)
    if not found:
        raise SettingsError(
            f"{flag} '{word}' is none of the bands: {some(variables.values(), 20)}."
        )
    return found


def _changed(groups: list[Group], changes: Mapping[Hashable, dict[str, Any]]) -> list[Group]:
    return _rebuilt(groups, lambda found: [replace(b, **changes.get(key, {})) for key, b in found])


def _rebuilt(
    groups: list[Group], bands: Callable[[list[tuple[Hashable, Band]]], list[Band]]
) -> list[Group]:
    def rebuilt(number: int, part: Part) -> Part:
        keyed = [(variable_key(number, place, band), band) for place, band in enumerate(part.bands)]
        return replace(part, bands=tuple(bands(keyed)))

    return each_part(groups, rebuilt)


def _named(groups: list[Group], names: Sequence[str]) -> list[Group]:
    """A product's bands have names already, so those that are listed are kept, in that order."""
    counts = Counter(map(name_key, names))
    if faulty := [repr(name) for name, count in counts.items() if count > 1 or not name]:
        raise SettingsError(f"--bands has an empty or duplicate name: {some(faulty)}.")
    variables = variables_of(groups)
    of_products = variables_of([g if g[0][0].is_product else _emptied(g) for g in groups])
    listed = {
        name: key for name in names for key, band in of_products.items() if _is_called(band, name)
    }
    if not listed:
        paired = _paired(variables, names, "--bands")
        return _changed(groups, {key: {"name": name} for key, name in paired.items()})

    others = [name for name in names if name not in listed]
    of_files = [key for key in variables if key not in of_products]
    if len(set(listed.values())) < len(listed) or len(others) not in (0, len(of_files)):
        raise SettingsError(
            f"--bands lists {some(others or names)}, but the product's bands are "
            f"{some((band.name for band in of_products.values()), 20)}. List each once at most."
        )
    named = {key: name for name, key in listed.items()} | dict(zip(of_files, others, strict=False))
    order = {name: place for place, name in enumerate(names)}

    def kept(found: list[tuple[Hashable, Band]]) -> list[Band]:
        bands = [
            replace(band, name=named.get(key, band.name))
            for key, band in found
            if key in named or key not in of_products
        ]
        return sorted(bands, key=lambda band: order.get(band.name or "", 0))

    return _rebuilt(groups, kept)


def _emptied(group: Group) -> Group:
    return [[replace(group[0][0], bands=())]]


def _is_called(band: Band, name: str) -> bool:
    """By its name, its role or its number."""
    role, number = role_of(name), band_number(name)
    return (
        name_key(name) == name_key(band.name or "")
        or (role is not None and role == band.role)
        or (number is not None and number == band_number(band.file_tag))
    )


def _paired(variables: Variables, values: Sequence[Any], flag: str) -> dict[Hashable, Any]:
    if len(values) != len(variables):
        raise SettingsError(
            f"{flag} lists {len(values)} bands ({some(values)}), but the image has "
            f"{len(variables)}. Give one for each band, in order."
        )
    return dict(zip(variables, values, strict=True))
