"""Make sure that a scene is read as the training scene was: its nodata, codes and clouds."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from tesela.errors import ImageError
from tesela.features.patch import probe
from tesela.features.variables import for_each_band
from tesela.model.model import ModelBand
from tesela.scene.assembling import is_view
from tesela.scene.bands import Band
from tesela.scene.scene import Scene
from tesela.settings import Settings

log = logging.getLogger(__name__)


def treated_alike(scene: Scene, expected: Sequence[ModelBand], settings: Settings) -> Scene:
    """`scene` is bound to the model's bands."""
    seen = for_each_band(scene.bands, expected)
    bands = tuple(_treated(*pair, scene, settings) for pair in zip(scene.bands, seen, strict=True))
    if taken := {
        new.nodata
        for new, old in zip(bands, scene.bands, strict=True)
        if new.nodata != old.nodata and new.nodata_by_user
    }:
        log.warning(f"{taken.pop():g} is taken for nodata, as in training.")
    scene = replace(scene, bands=bands)
    unmasked = [i for i, band in enumerate(bands) if seen[i].masked and not band.masked]
    if unmasked and settings.cloud_mask:
        _require_mask(scene.only(unmasked))
    return scene


def _treated(band: Band, seen: ModelBand, scene: Scene, settings: Settings) -> Band:
    if seen.categorical and not band.categorical:
        if band.native and not band.native.matches(scene.grid) and settings.resampling != "nearest":
            raise ImageError(
                f"{band} held codes in training, but would be interpolated onto the grid. "
                "Name it with --categorical."
            )
        band = replace(band, categorical=True, may_have_fill=False)
    if seen.nodata is None or band.nodata is not None or settings.nodata is not None:
        return band
    if is_view(band):
        raise ImageError(
            f"The model was trained with --nodata {seen.nodata:g}, and {band} declares none. "
            "Give the same, or --nodata none."
        )
    return replace(band, nodata=seen.nodata, nodata_by_user=True, may_have_fill=False)


def _require_mask(scene: Scene) -> None:
    """One cloudy date spoils only its own pixels, but clouds spoil every summary of a series."""
    advice = "Give its mask with --mask, or add --no-cloud-mask if it is clear."
    if not any(band.date for band in scene.bands):
        log.warning(f"The training image was masked, and this one is not. {advice}")
        return
    masks = (mask for patch in probe(scene, 3) for mask in patch.pixels.band_valid)
    if all(mask is None or mask.all() for mask in masks):
        raise ImageError(f"The model learned from a masked series, and this has no gaps. {advice}")
