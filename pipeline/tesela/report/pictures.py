"""The report's pictures, as data URIs."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from affine import Affine
from rasterio.io import MemoryFile

from tesela.budget import Budget
from tesela.palette import to_rgb
from tesela.report.canvas import canvas_of
from tesela.report.findings import Findings
from tesela.report.preview import composite_on, map_on
from tesela.report.wording import GREY, colour
from tesela.scene.grid import Grid
from tesela.scene.scene import Scene

_WHITE = (255, 255, 255)
_PALETTE = 256
_SHRINK = 3  # of the small map of each class


@dataclass(frozen=True)
class Pictures:
    canvas: Grid
    map: str
    backdrop: str  # the map in pale grey
    alone: dict[int, str]  # by index, where each of the chosen classes lies
    image: str | None  # None also where it shows nothing under the map
    image_caption: str

    @classmethod
    def of(cls, findings: Findings, chosen: Sequence[int]) -> "Pictures":
        canvas, classes = canvas_of(findings.mapped.grid), findings.assessment.classes
        index = _class_indices(findings, canvas)
        colours = np.array([*(to_rgb(colour(c.colour)) for c in classes), to_rgb(GREY), _WHITE])
        pale = np.append(135 + colours[:-1].mean(axis=1) * 0.45, 255)
        return cls(
            canvas,
            png(index, colours),
            _encoded(_shrunk(pale[index])[None], "JPEG", quality=70),
            {k: _alone(index, k) for k in chosen},
            *image_picture(findings.image, canvas, findings.budget),
        )


def _class_indices(findings: Findings, canvas: Grid) -> np.ndarray:
    """-1 is nodata, and -2 a code that the assessment did not meet."""
    codes = map_on(findings.mapped, canvas, findings.budget)
    known, places = np.array(sorted(findings.places.items())).T
    nearest = np.searchsorted(known, codes).clip(max=len(known) - 1)
    return np.select([known[nearest] == codes, np.isnan(codes)], [places[nearest], -1], -2)


def _alone(index: np.ndarray, k: int) -> str:
    greys = np.linspace(232, 20, _SHRINK**2 + 1).repeat(3).reshape(-1, 3)
    shade = np.rint(_shrunk(index == k) * _SHRINK**2).astype(int)
    return png(np.where(_shrunk(index != -1) > 0, shade, -1), np.vstack([greys, _WHITE]))


def image_picture(scene: Scene | None, canvas: Grid, budget: Budget) -> tuple[str | None, str]:
    if not scene:
        return None, ""
    brightness, caption = composite_on(scene, canvas, budget)
    if np.isnan(brightness).all():
        return None, ""
    return _encoded(np.nan_to_num(brightness, nan=1) * 255, "JPEG", quality=82), caption


def _shrunk(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, -side % _SHRINK) for side in values.shape], "edge")
    parts = (padded[i::_SHRINK, j::_SHRINK] for i, j in np.ndindex(_SHRINK, _SHRINK))
    return sum(parts, np.zeros(())) / _SHRINK**2


def png(index: np.ndarray, colours: np.ndarray) -> str:
    """With a palette, which keeps it small. Too many colours are rounded to the web's 216."""
    if len(colours) > _PALETTE:
        colours = np.rint(colours / 51) * 51
    palette, place = np.unique(colours.astype(int), axis=0, return_inverse=True)
    return _encoded(place.ravel()[index][None], "PNG", dict(enumerate(map(tuple, palette))))


def _encoded(layers: np.ndarray, driver: str, palette: dict | None = None, **options: Any) -> str:
    count, height, width = layers.shape
    options["transform"] = Affine.scale(2)  # rasterio warns of none; the picture does not hold it
    with MemoryFile() as file:
        with file.open(driver, width, height, count, dtype="uint8", **options) as picture:
            picture.write(layers.astype(np.uint8))
            if palette:
                picture.write_colormap(1, palette)
        return f"data:image/{driver.lower()};base64,{base64.b64encode(file.read()).decode()}"
