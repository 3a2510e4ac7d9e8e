"""From samples to a model: search, fit, decide, validate, and record how."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from tesela.errors import LabelError
from tesela.features.stack import Stack
from tesela.model.decision import Decision
from tesela.model.history import Provenance
from tesela.model.model import Model
from tesela.palette import coloured
from tesela.sampling.samples import Samples
from tesela.sampling.signatures import signatures_of
from tesela.settings import Settings
from tesela.training.applicability import fit_applicability
from tesela.training.decision import cross_fitted, fit_decision
from tesela.training.folds.partition import Partition
from tesela.training.imbalance import TUNED
from tesela.training.recording import footprints_of, model_bands
from tesela.training.reliance import reliance
from tesela.training.search import search
from tesela.training.validation.diagnosis import diagnose
from tesela.training.validation.scores import name_the_unscored, validation_of
from tesela.training.validation.trials import Method, Trials

_COARSE = 0.001  # of a quantity's range, as one step of a float32

log = logging.getLogger(__name__)


def fit_model(stacks: Sequence[Stack], samples: Samples, settings: Settings, workers: int) -> Model:
    """`stacks` are the scenes that the samples came from."""
    _require_variety(samples)
    of_classes = not samples.is_quantity
    legend = coloured(samples.legend.restyled(settings.names, settings.colours))
    found = search(stacks, samples, settings, workers) if settings.searches else None
    if found:
        samples, settings = found.samples, found.settings

    whole = Partition.of(samples, settings, samples.recipe.radius)
    trials = Trials(whole, workers, settings.cv + 1)
    method = Method(settings, tuple(range(samples.features.shape[1])))
    final = trials.fit(method, whole.rows, samples.stands_for)
    decision, validation, diagnosis = Decision(), None, None
    needs_folds = settings.cv or settings.calibrate or settings.remedy in TUNED
    if needs_folds:
        name_the_unscored(found.test[0] if found and found.test else whole, legend)
    if needs_folds and whole.is_usable:
        (held,) = trials.held_out([(method, whole)], "Validating")
        decision = fit_decision(held, settings)
        if settings.cv:
            parts, guess = (found and found.test) or (whole, cross_fitted(held, settings))
            validation = validation_of(guess, trials, method, decision, parts)
        if settings.cv and settings.diagnose and of_classes:
            diagnosis = diagnose(trials, method, held, decision)

    scene, fit = stacks[0].scene, final.fit
    provenance = Provenance(
        algorithm=settings.algorithm,
        parameters=settings.parameters.model_dump(exclude=None if of_classes else {"criterion"}),
        imbalance=settings.remedy,
        seed=settings.seed,
        device=fit.device,
        versions={name: import_module(name).__version__ for name in ("tesela", fit.library)},
        samples=tuple(np.bincount(samples.classes).tolist()),
        labelled=samples.labelled,
        validation=validation,
        features=samples.recipe.names,
        signatures=signatures_of(samples.bands, samples.classes, scene, legend)
        if of_classes
        else None,
        findings=fit.findings,
        diagnosis=diagnosis,
        search=found.record if found else None,
    )
    bands, footprints = model_bands(scene, samples), tuple(footprints_of(samples))
    weights, splits = reliance(fit.estimator, samples.features), whole.splits if needs_folds else []
    area = fit_applicability(samples, weights, splits, settings.seed)
    side = settings.smooth_probabilities or 1
    decision = replace(decision, correction=final.correction, smoothing=side)
    return Model(
        bands, legend, fit.estimator, provenance, footprints, samples.recipe, area, decision
    )


def _require_variety(samples: Samples) -> None:
    first, values = samples.legend.classes[0], samples.marks.value
    if values is None:
        if len(samples.legend) < 2:
            raise LabelError(f"The scenes have only {first}. Training needs two.")
    elif not np.ptp(values):
        raise LabelError(
            f"Every sample has {first} {values[0]:g}. A regression needs values that differ."
        )
    elif np.abs(values).max() * np.finfo(np.float32).eps > _COARSE * np.ptp(values):
        log.warning(
            f"A map holds 7 digits, and {first} varies by only {np.ptp(values):.3g} about "
            f"{values.mean():.10g}. Subtract a constant from the labels to keep the detail."
        )
