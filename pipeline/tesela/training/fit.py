"""Fit the chosen algorithm to samples, validate it, and record how."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from tesela.devices import CPU
from tesela.errors import DeviceError, LabelError
from tesela.model.history import Footprint, Provenance, TrainingGrid
from tesela.model.model import Model
from tesela.palette import coloured
from tesela.sampling.samples import Samples
from tesela.sampling.signatures import signatures_of
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.training.applicability import fit_applicability
from tesela.training.gathering import model_bands
from tesela.training.learners import fit_estimator, training_device
from tesela.training.reliance import reliance
from tesela.training.task import Fit, Task, class_weights

log = logging.getLogger(__name__)


def fit_model(scene: Scene, samples: Samples, settings: Settings, workers: int) -> Model:
    if len(samples.legend) < 2:
        raise LabelError(f"The scenes have only {samples.legend.classes[0]}. Training needs two.")
    legend = coloured(samples.legend.restyled(settings.names, settings.colours))
    learn = _Learner(samples, settings, workers)
    fit, validation = learn(slice(None)), None
    if settings.cv:
        from tesela.training.validation import cross_validate

        validation = cross_validate(learn, samples, legend, settings)

    provenance = Provenance(
        algorithm=settings.algorithm,
        parameters=settings.parameters.model_dump(),
        imbalance=settings.imbalance,
        seed=settings.seed,
        device=fit.device,
        versions={name: import_module(name).__version__ for name in ("tesela", fit.library)},
        samples=tuple(np.bincount(samples.classes).tolist()),
        labelled=samples.labelled,
        validation=validation,
        features=samples.recipe.names,
        signatures=signatures_of(samples.bands, samples.classes, scene, legend),
    )
    bands, footprints = model_bands(scene, samples), tuple(_footprints(samples))
    weights = reliance(fit.estimator, samples.features)
    area = fit_applicability(samples, bands, weights, (), settings.seed)
    return Model(bands, legend, fit.estimator, provenance, footprints, samples.recipe, area)


def _footprints(samples: Samples) -> Iterator[Footprint]:
    for index in np.unique(samples.scene):
        grid, own = samples.grids[index], samples.scene == index
        crs = grid.crs.to_wkt() if grid.crs else None
        place = TrainingGrid(crs, tuple(grid.transform)[:6], grid.width)
        yield Footprint.of(place, samples.marks.row[own], samples.marks.column[own])


class _Learner:
    """Learns from some of the samples alone. Its classes are those that occur among them."""

    def __init__(self, samples: Samples, settings: Settings, workers: int) -> None:
        self._samples, self._settings, self._workers = samples, settings, workers
        whole = self._task(slice(None))
        self._device = training_device(settings.device, whole, settings.parameters, settings.cv + 1)

    def __call__(self, rows: np.ndarray | slice) -> Fit:
        task, parameters = self._task(rows), self._settings.parameters
        try:
            return fit_estimator(replace(task, device=self._device), parameters)
        except DeviceError as error:
            if self._settings.device == "cuda":
                raise
            log.warning(f"Training on the CPU: {error}")
            self._device = CPU
            return fit_estimator(task, parameters)

    def _task(self, rows: np.ndarray | slice) -> Task:
        samples, settings = self._samples, self._settings
        seen, classes = np.unique(samples.classes[rows], return_inverse=True)
        weights = class_weights(classes, samples.stands_for[seen], settings.imbalance)
        task = Task(
            samples.features[rows], classes, len(seen), weights, settings.seed, self._workers
        )
        return replace(task, present=np.isin(np.arange(len(samples.legend)), seen))
