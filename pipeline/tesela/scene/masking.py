"""The user's own masks: rasters, or a band of the image."""

import logging
import os
from dataclasses import replace
from datetime import datetime
from itertools import compress

from tesela.errors import ImageError, SettingsError, some
from tesela.scene.bands import Band
from tesela.scene.dates import date_in, distinct, timestamp
from tesela.scene.layout.target import check_overlap, require_placed
from tesela.scene.locating import overlap
from tesela.scene.overrides import find_variables, variable_key, variables_of
from tesela.scene.parts import Group, Part, each_part, parts_in
from tesela.scene.remote import is_remote
from tesela.scene.sensors import CLOUD_LAYERS, quality_layer
from tesela.scene.views.masked import Mask, Ranges
from tesela.settings.image import ImageSettings

log = logging.getLogger(__name__)


def names_a_band(mask: str) -> bool:
    return not (os.path.exists(mask) or is_remote(mask) or set(os.path.basename(mask)) & set(".:"))


def with_masks(groups: list[Group], files: list[Part], settings: ImageSettings) -> list[Group]:
    """Masks apply to the first input, and to every time series."""
    values = tuple(settings.mask_values)
    own = [] if settings.mask else _cloud_layers(groups, settings)
    for word in [*filter(names_a_band, settings.mask), *own]:
        groups, apart = _with_own_band(groups, os.path.basename(word), values)
        files = files + apart
    if values and not settings.mask:
        if not any(part.masks for group in groups for part in parts_in(group)):
            raise SettingsError("--mask-values needs a --mask.")
        return each_part(
            groups, lambda _, p: replace(p, masks=tuple(replace(m, ranges=values) for m in p.masks))
        )
    return _with_mask_files(groups, files, values) if files else groups


def _with_mask_files(groups: list[Group], files: list[Part], values: Ranges) -> list[Group]:
    """A mask for each date, a mask for each piece of a mosaic, or else every mask for all."""
    parts = parts_in(groups[0]) + [p for g in groups[1:] for p in parts_in(g) if p.bands[0].date]
    require_placed(parts[:1] + files)
    if len(parts) == 1 or not any(
        overlap(file.grid, part.grid) for file in files for part in parts
    ):
        check_overlap(files, parts[0].grid)
    bands = [band for file in files for band in file.bands]
    dates = list(dict.fromkeys(band.date for part in parts for band in part.bands if band.date))
    if dates and len(bands) > 1:
        masks = [_mask(*each, values) for each in zip(bands, _dates(bands, dates), strict=True)]
    elif len(bands) == len(files):
        masks = [_mask(band, None, values) for band in bands]
    else:
        raise ImageError(
            f"The mask {some(files)} has {len(bands)} bands, but the image is of one date. "
            "Give a mask of one band."
        )
    one_each = not dates and len(masks) == len(parts)
    of_part = {id(part): masks[i : i + 1] if one_each else masks for i, part in enumerate(parts)}
    return each_part(groups, lambda _, p: replace(p, masks=(*p.masks, *of_part.get(id(p), ()))))


def _cloud_layers(groups: list[Group], settings: ImageSettings) -> list[str]:
    """The name of an SCL or QA_PIXEL layer among other bands, which is a mask by default."""
    bands = list(variables_of(groups).values())
    if len(bands) < 2 or settings.categorical or not settings.cloud_mask:
        return []
    words = (band.name or band.origin for band in bands if band.categorical)
    found = [word for word in words if quality_layer(word) in CLOUD_LAYERS][:1]
    for word in found:
        log.info(f"{word} is used as the cloud mask.")
    return found


def _with_own_band(
    groups: list[Group], word: str, values: Ranges
) -> tuple[list[Group], list[Part]]:
    """The groups without the band, and any parts that were nothing else."""
    variables, apart = variables_of(groups), []
    keys = find_variables(variables, word, "--mask")
    if len(keys) > 1 or len(variables) == 1:
        raise SettingsError(f"--mask '{word}' must be one band, and not the only one.")

    def without(number: int, part: Part) -> Part:
        is_mask = [variable_key(number, *each) in keys for each in enumerate(part.bands)]
        if all(is_mask):
            apart.append(part)
        masks = (_mask(band, band.date, values) for band in compress(part.bands, is_mask))
        bands = compress(part.bands, (not each for each in is_mask))
        return replace(part, bands=tuple(bands), masks=(*part.masks, *masks))

    return each_part(groups, without), apart


def _mask(band: Band, date: datetime | None, values: Ranges) -> Mask:
    mask = Mask.of(band, quality_layer(band.name) or quality_layer(band.origin), date)
    return replace(mask, ranges=values) if values else mask


def _dates(bands: list[Band], dates: list[datetime]) -> list[datetime]:
    """The date that each mask is for: by its own, to the second or to the day, or else in order."""
    found = [band.date or timestamp(band.name) or date_in(band.origin) for band in bands]
    own = [date for date in found if date]
    if len(own) == len(bands) and set(dates) <= set(distinct(own)):
        return distinct(own)
    if len(bands) != len(dates):
        raise ImageError(
            f"The mask has {len(bands)} bands, but the image has {len(dates)} dates. "
            "Give one for each date, or one for all."
        )
    if len(own) < len(bands) or len(set(own)) == 1:
        return dates
    if [date.date() for date in sorted(own)] != [date.date() for date in sorted(dates)]:
        raise ImageError(
            f"The mask's dates ({some((d.date() for d in sorted(own)), 4)}) are not the image's "
            f"({some((d.date() for d in sorted(dates)), 4)}). Give the masks of those."
        )
    pairs = dict(zip(sorted(distinct(own)), sorted(dates), strict=True))
    return [pairs[date] for date in distinct(own)]
