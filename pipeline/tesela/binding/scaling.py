"""Make sure that a scene's values are on the scale that a model was trained on."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tesela.errors import ImageError
from tesela.features.patch import Patch, probe
from tesela.features.variables import for_each_band, variables_of
from tesela.model.model import ModelBand
from tesela.scene.bands import Band
from tesela.scene.scene import Scene

_OTHER_SCALE = 8  # brighter or darker than this factor is no season, sun angle or cloud
_PROBES = 3  # along each side

log = logging.getLogger(__name__)


def on_training_scale(scene: Scene, expected: Sequence[ModelBand]) -> Scene:
    """Refuse a scene most of whose bands are on another scale than in training.

    Scaling that the user gave in training is used again where only that fits the values.
    """
    patches = probe(scene, _PROBES)
    if not any(patch.valid.any() for patch in patches):
        return scene
    seen = for_each_band(scene.bands, expected)
    again = replace(scene, bands=tuple(map(_scaled_as, scene.bands, seen)))
    fault = _fault(scene, patches, expected)
    if again.scaling != scene.scaling and not _fault(again, patches, expected):
        scales, offsets = (
            ",".join(f"{x:g}" for x in (values if len(set(values)) > 1 else values[:1]))
            for values in zip(*again.scaling, strict=True)
        )
        flags = f"--scale {scales} --offset {offsets}"
        if not fault:
            raise ImageError(
                f"The model was trained with {flags}, and this image declares no scaling. "
                "Give the same, or --offset 0 if its values are right as they are."
            )
        log.warning(f"The image is scaled as in training, with {flags}.")
        return again
    if fault:
        raise ImageError(
            f"The image is on another scale than the training image: {fault} in training. "
            "Convert it with --scale and --offset, or add --no-range-check if it is right."
        )
    return scene


def _scaled_as(band: Band, seen: ModelBand) -> Band:
    is_bare = (band.scale, band.offset) == (1, 0) and not band.scaled_by_user
    if is_bare and seen.scaled_by_user:
        return replace(band, scale=seen.scale, offset=seen.offset)
    return band


def _fault(scene: Scene, patches: list[Patch], expected: Sequence[ModelBand]) -> str | None:
    """Heights and codes have no say, unless there is nothing else."""
    pairs = zip(variables_of(scene.bands), expected, strict=True)
    everything = [(variable, seen) for variable, seen in pairs if seen.median is not None]
    measured = [
        (variable, seen)
        for variable, seen in everything
        if seen.role != "elevation" and not scene.bands[variable[0]].categorical
    ]
    odd = []
    for variable, seen in measured or everything:
        parts = [replace(p, scene=scene).at(variable, np.flatnonzero(p.valid), np) for p in patches]
        values = np.concatenate([part.values() for part in parts], axis=None)
        band, found = scene.bands[variable[0]], values[~np.isnan(values)]
        if _on_another_scale(band, found, seen):
            odd.append(
                f"{band} runs from {found.min():g} to {found.max():g}, "
                f"against {seen.low:g} to {seen.high:g}"
            )
    return odd[0] if 2 * len(odd) > len(measured or everything) else None


def _on_another_scale(band: Band, found: np.ndarray, seen: ModelBand) -> bool:
    if seen.low is None or seen.median is None or seen.high is None:
        return False
    typical, peak = np.quantile(np.abs(found), [0.5, 0.99])
    middle = abs(seen.median)
    too_dark = peak * _OTHER_SCALE < middle and peak < abs(seen.low) + middle / 100
    too_bright = typical > _OTHER_SCALE * max(abs(seen.low), abs(seen.high))
    return bool(too_dark or too_bright or middle > _ceiling(band) or typical > _ceiling(seen))


def _ceiling(band: Band | ModelBand) -> float:
    """The most that an 8-bit band can say. No factor tells its stretch from 0 to 10,000."""
    return 255 * abs(band.scale) + abs(band.offset) if band.dtype == "uint8" else np.inf
