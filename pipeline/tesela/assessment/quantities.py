"""Lay a reference over a map of a quantity, tile by tile, and measure how far they differ."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from tesela.assessment.cautions import on_training
from tesela.assessment.cells import Cells
from tesela.assessment.overlay import over_reference
from tesela.assessment.residuals import misfit_of, summarise
from tesela.budget import Budget
from tesela.labels.marks import Labels, Marks, around
from tesela.labels.quantity import on_fill, unscaled
from tesela.labels.raster import RasterLabels
from tesela.mapping.footprints import trained_pixels
from tesela.mapping.origin import Origin, read_origin
from tesela.model.misfit import Misfit
from tesela.paths import without_folders
from tesela.sampling.quota import choose
from tesela.scene.classmap import ClassMap
from tesela.shown import Shown

_TILE_PIXELS, _PIXEL_BYTES = 2**18, 200
_DRAWN = 1500  # pairs, in the report's charts


@dataclass(frozen=True)
class ValueAssessment(Misfit, Shown):
    """These fields are the keys of `metrics.json`."""

    quantity: str
    unit: str  # what was taken as independent: points, polygons or blocks
    units: int
    training_samples: int | None  # among the n; None if the map does not say
    independent: bool | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"task": "regression"} | asdict(self)

    def __repr__(self) -> str:
        return f"<Assessment of {self.quantity} on {self.n:,} samples: RMSE {self.rmse:.4g}>"


class ValuePairing(NamedTuple):
    mapped: ClassMap
    reference: Labels
    origin: Origin | None
    assessment: ValueAssessment
    observed: np.ndarray  # of a random share of the samples
    predicted: np.ndarray


class _Part(NamedTuple):
    summary: np.ndarray
    marks: Marks  # a share of them, and the map's values there
    predicted: np.ndarray
    extremes: tuple[float, float, float, float]  # of the reference, then of the map
    trained: int


def pair_values(mapped: ClassMap, reference: Labels, budget: Budget) -> ValuePairing:
    origin = read_origin(mapped.path)
    shape = budget.tile_shape(mapped.grid.shape, mapped.scene.block, _PIXEL_BYTES, _TILE_PIXELS)
    footprints = origin.footprints if origin else []
    work = partial(_compare, mapped, reference, trained_pixels(footprints, mapped.grid))
    parts, notes = over_reference(work, reference.windows(shape), reference, [mapped], budget)

    summary = np.concatenate([part.summary for part in parts])
    summary[:, 0], unit = _units(summary, mapped, reference)
    found = misfit_of(summary)
    trained = sum(part.trained for part in parts) if footprints else None
    notes = [*notes, *_on_samples(parts, mapped, reference)]
    if origin and trained is not None:
        notes += on_training(trained, found.n, origin.provenance, "errors are likely too low")
    assessment = ValueAssessment(
        **vars(found),
        quantity=origin.classes[0] if origin else reference.legend.names[0],
        unit=unit,
        units=len(np.unique(summary[:, 0])),
        training_samples=trained,
        independent=None if trained is None else not trained,
        notes=[without_folders(note, (mapped.path, reference.path)) for note in notes],
    )
    marks = Marks.joined(part.marks for part in parts)
    drawn = choose(marks, _DRAWN, 0)
    predicted = np.concatenate([part.predicted for part in parts])
    return ValuePairing(
        mapped, reference, origin, assessment, marks.values[drawn], predicted[drawn]
    )


def _compare(
    mapped: ClassMap, reference: Labels, trained: np.ndarray, tile: Window
) -> tuple[list[_Part], int]:
    """The tile's part, if it has samples, and how many were lost to nodata."""
    marks, grid = reference.marks(tile), mapped.grid
    if not len(marks.row):
        return [], 0
    window, index = around(marks)
    stored, valid = (layer[index] for layer in mapped.read(window))
    lost = int((~valid).sum())
    if not valid.any():
        return [], lost
    marks, predicted = marks.take(valid), unscaled(mapped, stored[valid])
    is_raster = isinstance(reference, RasterLabels)
    group = Cells(grid).at(marks.row, marks.column) if is_raster else marks.group
    place, drawn = marks.row * grid.width + marks.column, choose(marks, _DRAWN, 0)
    part = _Part(
        summarise(marks.values, predicted, group),
        marks.take(drawn),
        predicted[drawn],
        (marks.values.min(), marks.values.max(), predicted.min(), predicted.max()),
        int(np.count_nonzero(trained.searchsorted(place, "right") - trained.searchsorted(place))),
    )
    return [part], lost


def _units(summary: np.ndarray, mapped: ClassMap, reference: Labels) -> tuple[np.ndarray, str]:
    """What is independent of what: points, polygons, or blocks of a raster."""
    group, sizes = summary[:, :2].astype(np.int64).T
    if not isinstance(reference, RasterLabels):
        return group, "polygons" if np.bincount(group, sizes).max() > 1 else "points"
    return Cells(mapped.grid).blocks_of(group), "blocks"


def _on_samples(parts: list[_Part], mapped: ClassMap, reference: Labels) -> Iterator[str]:
    observed, predicted = np.hsplit(np.array([part.extremes for part in parts]), 2)
    yield from on_fill([observed.min(), observed.max()], reference.path)
    yield from on_fill([predicted.min(), predicted.max()], mapped.path, "--nodata")
    if reference.design is not None or reference.is_suggested:
        yield (
            f"The points of {reference.path} were not drawn evenly, and are not weighted. "
            "These figures describe those points, not the map."
        )
