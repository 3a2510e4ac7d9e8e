"""Turn what the user gave, and their overrides, into a scene."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from tesela import limits
from tesela.budget import Budget
from tesela.errors import ImageError, SettingsError, some
from tesela.scene.assembling import assembled, is_view
from tesela.scene.bands import Band
from tesela.scene.inputs import open_inputs, part_of
from tesela.scene.layout.arranging import arrange
from tesela.scene.layout.target import check_overlap, require_placed, target_grid
from tesela.scene.masking import names_a_band, with_masks
from tesela.scene.overrides import as_categorical, overridden
from tesela.scene.parts import Group, Part, parts_in
from tesela.scene.remote import is_remote
from tesela.scene.scene import Scene
from tesela.scene.strips import require_room
from tesela.settings import Settings
from tesela.settings.image import ImageSettings

log = logging.getLogger(__name__)


def open_scene(settings: Settings) -> Scene:
    return _scene(open_inputs(settings.need("image"), settings), settings)


def as_scene(image: Any, keywords: Mapping[str, Any]) -> tuple[Scene, Settings]:
    """The scene and the settings of a Python call, whose image may be of any kind."""
    if isinstance(image, str | os.PathLike | list | tuple):
        settings = Settings.of(image=image, **keywords)
        return open_scene(settings), settings
    settings = Settings.of(**keywords)
    if isinstance(image, Scene):
        return _reopened(image, settings), settings
    from tesela.scene.arrays import open_xarray

    return _scene([replace(part_of("array", *open_xarray(image)), paths=())], settings), settings


def _reopened(scene: Scene, settings: Settings) -> Scene:
    given = settings.model_fields_set & ImageSettings.model_fields.keys()
    has_views = any(map(is_view, scene.bands))
    if has_views and (late := given & {"nodata", "cloud_mask", "combine"}):
        raise SettingsError(f"The scene is open already. Give {some(sorted(late))} to open_scene.")
    part = replace(part_of("scene", scene.grid, scene.bands), paths=scene.paths)
    return _scene([part], settings) if given else scene


def _scene(parts: list[Part], settings: Settings) -> Scene:
    _require_bands(min(len(part.bands) for part in parts))
    mask_files = [mask for mask in settings.mask if not names_a_band(mask)]
    masks, dems = (open_inputs(paths, Settings.of()) for paths in (mask_files, settings.dem))
    require_placed(parts + dems)
    require_room(
        (b.source for p in parts + masks + dems for b in p.bands), Budget.of(settings).total
    )
    groups = with_masks(overridden(arrange(parts, settings), settings), masks, settings)
    inputs = len(groups)
    groups += _elevation(dems)

    # --categorical may also name a column of --burn, which is no band yet.
    burnt = {os.path.basename(text).rpartition(":")[2].casefold() for text in settings.burn}
    groups = as_categorical(groups, [w for w in settings.categorical if w.casefold() not in burnt])
    grid = target_grid(groups[0], settings)
    is_guess = settings.combine != "stack" and not settings.grid  # that the inputs are a stack
    for number, group in enumerate(groups):
        if number or settings.grid:
            check_overlap(parts_in(group), grid, is_doubtful=is_guess and number < inputs)
    bands = [b for group in groups for m in group for b in assembled(m, grid, settings.resampling)]
    bands.sort(key=lambda band: band.date or datetime.max)
    paths = [path for part in (*parts, *masks, *dems) for path in part.paths]
    if settings.burn or settings.distance:
        from tesela.scene.vectors import vector_bands  # GeoPandas is slow to import

        for path, band in vector_bands(grid, settings):
            if band.name in (other.name for other in bands):
                raise SettingsError(
                    f"Two bands would be named '{band.name}'. Rename one, in {path}."
                )
            bands.append(band)
            paths.append(path)
    _require_bands(len(bands))
    _report(groups)
    return Scene(grid, tuple(bands), tuple(dict.fromkeys(p for p in paths if not is_remote(p))))


def _require_bands(count: int) -> None:
    if not 0 < count <= limits.FEATURES:
        raise ImageError(f"The image has {count:,} bands. Tesela takes 1 to {limits.FEATURES:,}.")


def _elevation(tiles: list[Part]) -> list[Group]:
    for tile in tiles:
        if len(tile.bands) != 1:
            raise ImageError(f"--dem {tile} has {len(tile.bands)} bands, but elevation is one.")
    fields: dict[str, Any] = {"name": "elevation", "role": "elevation", "may_have_fill": False}

    def height(band: Band) -> Band:
        is_void = band.nodata is None and band.dtype == "int16"  # as in SRTM
        return replace(band, categorical=False, nodata=-32768 if is_void else band.nodata, **fields)

    named = [replace(tile, bands=(height(tile.bands[0]),)) for tile in tiles]
    return [[named]] if tiles else []


def _report(groups: list[Group]) -> None:
    for group in groups:
        if len(group) > 1:
            log.info(f"{some(parts_in(group), 3)} are a time series of {len(group)} dates.")
        elif len(group[0]) > 1:
            log.info(f"{some(group[0], 3)} are a mosaic.")
