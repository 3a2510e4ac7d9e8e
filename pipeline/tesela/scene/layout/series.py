"""Time series: give bands their dates, and one name for each variable."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath

from tesela.errors import ImageError, SettingsError, some
from tesela.scene.bands import Band
from tesela.scene.dates import date_in, distinct, timestamp
from tesela.scene.grouping import grouped
from tesela.scene.layout.places import by_place, corresponding, retagged, stacked
from tesela.scene.parts import Group, Part


def as_series(mosaics: Group) -> Group:
    """Each mosaic is one acquisition, dated by its first part."""
    dates = distinct(_taken(mosaic[0]) for mosaic in mosaics)
    parts = iter(corresponding([part for mosaic in mosaics for part in mosaic]))
    names = _variable_names([mosaic[0] for mosaic in mosaics])
    return [
        [_dated(next(parts), names, [date] * len(names)) for _ in mosaic]
        for mosaic, date in zip(mosaics, dates, strict=True)
    ]


def files_by_date(files: list[Part], dates: Sequence[datetime], combine: str | None) -> Group:
    """A mosaic for each date, where each file is of one date; else nothing."""
    if not dates and combine == "dates" and not any(map(_holds_dates, files)):
        if len(files) == 1:
            raise SettingsError(f"The bands of {files[0]} have no dates. Give them with --dates.")
        dates = [_own_date(file) for file in files]
    are_cubes = any(len(file.bands) == len(dates) != len(files) for file in files)
    if len(files) == 1 or not dates or len(files) % len(dates) or are_cubes:
        return []
    each, days = len(files) // len(dates), {date.date() for date in dates}
    files = [replace(file, taken=dates[place // each]) for place, file in enumerate(files)]
    for file in files:
        if (named := date_in(file.label)) and named.date() in days - {_taken(file).date()}:
            raise SettingsError(
                f"--dates gives {file} the date {file.taken:%Y-%m-%d}. List the files date by "
                "date, or take the dates from their names with --combine dates."
            )
    mosaics = [
        [stacked(retagged(place)) for place in by_place([files[i] for i in same])]
        for same in grouped(files, _taken).values()
    ]
    is_ragged = len({len(part.bands) for mosaic in mosaics for part in mosaic}) > 1
    are_alike = len({len(file.bands) for file in files}) == 1
    if is_ragged and are_alike and len(mosaics) > len(files) / 2:
        return [retagged([file]) for file in files]  # a few days have two acquisitions
    return mosaics


def with_band_dates(
    files: list[Part], dates: Sequence[datetime], use_descriptions: bool
) -> list[Part]:
    """Files that hold several dates each: as given, or as their bands' descriptions say."""
    found = []
    for file in files:
        own = [timestamp(band.name) for band in file.bands] if use_descriptions else [None]
        if dates and len(file.bands) % len(dates) == 0:
            file = _cube(file, distinct(dates))
        elif len(own) > 1 and all(own):
            file = _dated(file, [_stem(file)] * len(own), distinct(filter(None, own)))
        found.append(file)
    if dates and all(new is old for new, old in zip(found, files, strict=True)):
        raise SettingsError(
            f"--dates lists {len(dates)} dates, which fit neither the {len(files)} files nor "
            f"their bands ({some(len(file.bands) for file in files)}). Give one for each."
        )
    return found


def as_one_variable(files: list[Part]) -> list[Part]:
    """Files that each hold some dates of one variable, such as a year, take the first's name."""
    dates = [band.date for file in files for band in file.bands]
    if not all(dates) or len(set(dates)) < len(dates):
        return files
    name = files[0].bands[0].name
    return [replace(f, bands=tuple(replace(band, name=name) for band in f.bands)) for f in files]


def _holds_dates(file: Part) -> bool:
    return any(band.date or (len(file.bands) > 1 and timestamp(band.name)) for band in file.bands)


def _cube(file: Part, dates: list[datetime]) -> Part:
    """Bands run date by date, unless each name comes once for each date."""
    counts, each = Counter(band.name for band in file.bands), len(file.bands) // len(dates)
    if None not in counts and set(counts.values()) == {len(dates)}:
        turns = {name: iter(dates) for name in counts}
        names = [str(band.name) for band in file.bands]
        return _dated(file, names, [next(turns[name]) for name in names])
    if len({band.role for band in file.bands} - {None}) > each:
        raise SettingsError(f"{file} has bands, not {len(dates)} dates: {some(file.bands, 4)}.")
    names = [_stem(file)] if each == 1 else [f"band{number + 1}" for number in range(each)]
    return _dated(file, names * len(dates), [date for date in dates for _ in range(each)])


def _dated(part: Part, names: Sequence[str], dates: Sequence[datetime]) -> Part:
    bands = zip(part.bands, names, dates, strict=True)
    return replace(part, bands=tuple(replace(band, name=n, date=d) for band, n, d in bands))


def _variable_names(parts: list[Part]) -> list[str]:
    def name(place: int, band: Band) -> str:
        is_shared = all(band.name in [other.name for other in part.bands] for part in parts)
        tag = "" if ":" in (band.file_tag or ":") else band.file_tag
        return (is_shared and band.name) or band.role or tag or stem or f"band{place + 1}"

    stems = {re.sub(r"[\d\W_]{6,}", " ", _stem(part)).strip() for part in parts}  # less the date
    stem = stems.pop() if len(stems) == len(parts[0].bands) == 1 else ""
    names = [name(*each) for each in enumerate(parts[0].bands)]
    return names if len(set(names)) == len(names) else [f"band{i + 1}" for i in range(len(names))]


def _stem(part: Part) -> str:
    return PurePath(part.label).stem


def _own_date(file: Part) -> datetime:
    if date := timestamp(file.bands[0].name) or date_in(file.label):
        return date
    raise ImageError(f"The name of {file} holds no date. Give each file's with --dates.")


def _taken(part: Part) -> datetime:
    if not part.taken:
        raise ImageError(f"{part} has no date, so it cannot be part of a time series.")
    return part.taken
