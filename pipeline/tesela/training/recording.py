"""What a model remembers of its training: the bands, the places, and how it was made."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from tesela.features.variables import dates_of, variables_of
from tesela.legend import Legend
from tesela.model.footprint import Footprint, TrainingGrid
from tesela.model.history import Provenance
from tesela.model.model import ModelBand
from tesela.sampling.samples import Samples
from tesela.sampling.signatures import quantiles, signatures_of
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.training.task import Fit

_CLEAR = 0.5  # of the samples of the clearest date


def model_bands(scene: Scene, samples: Samples) -> tuple[ModelBand, ...]:
    """One for each band, or series."""
    return tuple(_model_band(scene, samples, each) for each in variables_of(scene.bands))


def _model_band(scene: Scene, samples: Samples, variable: list[int]) -> ModelBand:
    band, values = scene.bands[variable[0]], samples.bands[:, variable]
    ((low, median, high),) = quantiles(values.reshape(-1, 1), [0, 0.5, 1]).tolist()
    seen = np.isfinite(values).sum(axis=0)
    return ModelBand(
        band.name,
        band.file_tag,
        band.scale,
        band.offset,
        low,
        median,
        high,
        dtype=band.dtype.name,
        scaled_by_user=band.scaled_by_user,
        role=band.role,
        dates=dates_of(scene.bands, variable),
        clear=tuple((seen >= _CLEAR * seen.max()).tolist()) if band.date else (),
        categorical=band.categorical,
        masked=band.masked,
        nodata=band.nodata if band.nodata_by_user and np.isfinite(band.nodata or 0) else None,
    )


def footprints_of(samples: Samples) -> Iterator[Footprint]:
    for index in np.unique(samples.scene):
        grid, own = samples.grids[index], samples.scene == index
        crs = grid.crs.to_wkt() if grid.crs else None
        place = TrainingGrid(crs, tuple(grid.transform)[:6], grid.width)
        yield Footprint.of(place, samples.marks.row[own], samples.marks.column[own])


def provenance_of(
    fit: Fit, samples: Samples, settings: Settings, scene: Scene, legend: Legend
) -> Provenance:
    classes, is_quantity = samples.classes, samples.is_quantity
    return Provenance(
        algorithm=settings.algorithm,
        parameters=settings.parameters.model_dump(exclude={"criterion"} if is_quantity else None),
        imbalance=settings.remedy,
        seed=settings.seed,
        device=fit.device,
        versions={name: import_module(name).__version__ for name in ("tesela", fit.library)},
        samples=tuple(np.bincount(classes).tolist()),
        labelled=samples.labelled,
        signatures=None if is_quantity else signatures_of(samples.bands, classes, scene, legend),
        features=samples.recipe.names,
        findings=fit.findings,
    )
