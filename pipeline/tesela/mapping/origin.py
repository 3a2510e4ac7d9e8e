"""What a map says of the model that made it: how it was trained, and where."""

import base64
import zlib
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

from tesela import limits
from tesela.checks import require
from tesela.errors import ImageError
from tesela.model.decision import Decision
from tesela.model.footprint import Footprint, TrainingGrid
from tesela.model.history import Provenance
from tesela.model.model import Model
from tesela.scene.rasters import open_raster
from tesela.scene.stored_legend import LEGEND_TAG

DOMAIN = "TESELA"  # of GDAL's metadata; one of our own keeps long tags out of users' sight


class _Record(BaseModel):
    classes: list[str]
    provenance: Provenance
    decision: Decision
    grids: list[TrainingGrid] = Field(max_length=limits.SCENES)
    pixels: list[NonNegativeInt]  # how many of the packed pixels are on each


@dataclass(frozen=True)
class Origin:
    classes: list[str]  # the names that the provenance's figures of each class belong to
    provenance: Provenance
    footprints: list[Footprint]
    decision: Decision


def origin_tags(model: Model, decision: Decision) -> dict[str, str]:
    record = _Record(
        classes=model.legend.names,
        provenance=model.provenance,
        decision=decision,
        grids=[each.grid for each in model.footprints],
        pixels=[len(each.gaps) for each in model.footprints],
    )
    gaps = b"".join(each.gaps.astype("<i8").tobytes() for each in model.footprints)
    return {
        "MODEL": record.model_dump_json(),
        "TRAINED_ON": base64.b64encode(zlib.compress(gaps)).decode(),
    }


def stored_tags(path: str) -> dict[str, str]:
    with open_raster(path) as dataset:
        return dict(dataset.tags(ns=DOMAIN))


def read_origin(path: str) -> Origin | None:
    """None for a map that was made elsewhere."""
    if not (tags := stored_tags(path)):
        return None
    try:
        record = _Record.model_validate_json(tags["MODEL"])
        require(record.provenance.fits(len(record.classes)), "provenance")
        record.decision.check(len(record.classes))
        require((count := sum(record.pixels)) <= limits.SAMPLES, "pixels")
        packed = base64.b64decode(tags["TRAINED_ON"])
        gaps = np.frombuffer(zlib.decompressobj().decompress(packed, 8 * count + 8), "<i8")
        require(len(gaps) == count, "pixels")
        parts = zip(record.grids, np.split(gaps, np.cumsum(record.pixels, dtype=int)), strict=False)
        footprints = [Footprint(*part) for part in parts]
        return Origin(record.classes, record.provenance, footprints, record.decision)
    except (KeyError, ValueError, zlib.error):
        raise ImageError(f"The {DOMAIN} metadata of {path} are damaged.") from None


def quantity_of(path: str) -> str | None:
    """What a map of Tesela's measures, if it is a regression's."""
    with open_raster(path) as dataset:
        origin = None if LEGEND_TAG in dataset.tags() else read_origin(path)
    return origin.classes[0] if origin and len(origin.classes) == 1 else None
