"""What a map says of the model that made it: how it was trained, and where."""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from affine import Affine
from pydantic import BaseModel, Field, NonNegativeInt
from rasterio.crs import CRS
from rasterio.errors import CRSError

from tesela import limits
from tesela.checks import require
from tesela.errors import ImageError
from tesela.model.decision import Decision
from tesela.model.footprint import Footprint, TrainingGrid
from tesela.model.history import Provenance
from tesela.model.model import Model
from tesela.scene.classmap import LEGEND_TAG
from tesela.scene.grid import Grid
from tesela.scene.locating import locate_if_possible, pixels_at
from tesela.scene.rasters import open_raster

DOMAIN = "TESELA"  # of GDAL's metadata; one of our own keeps long tags out of users' sight
_MOST_SUBDIVISIONS = 4
_BATCH = 2**16  # training pixels placed at a time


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
    decision: Decision = field(default_factory=Decision)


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


def trained_pixels(origin: Origin | None, grid: Grid) -> np.ndarray:
    """The sorted, flat indices of a grid's pixels that lie where the model was trained."""
    footprints = [each for each in origin.footprints if len(each.gaps)] if origin else []
    parts = [part for each in footprints for part in _on_grid(each, grid)]
    return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))


def _on_grid(footprint: Footprint, grid: Grid) -> Iterator[np.ndarray]:
    """A pixel is cut into parts where the grid's are smaller."""
    (rows, columns), own = footprint.pixels, _grid_of(footprint.grid)
    parts = _subdivisions(own, rows[0], columns[0], grid)
    right, down = (np.indices((parts, parts)).reshape(2, -1, 1) + 0.5) / parts
    for batch in (slice(start, start + _BATCH) for start in range(0, len(rows), _BATCH)):
        x, y = (columns[batch] + right).ravel(), (rows[batch] + down).ravel()
        _, row, column = pixels_at(own, x, y, grid)
        yield np.unique(row * grid.width + column)


def _subdivisions(own: Grid, row: int, column: int, grid: Grid) -> int:
    x, y = locate_if_possible(own, column + np.arange(2), np.full(2, row), grid)
    side = np.nan_to_num(np.hypot(x[1] - x[0], y[1] - y[0]))
    return int(np.clip(np.ceil(side - 0.01), 1, _MOST_SUBDIVISIONS))


def _grid_of(own: TrainingGrid) -> Grid:
    try:
        crs = CRS.from_wkt(own.crs) if own.crs else None
    except CRSError:
        raise ImageError(f"A CRS in the map's {DOMAIN} metadata is damaged.") from None
    return Grid(crs, Affine(*own.transform), 1, own.width)
