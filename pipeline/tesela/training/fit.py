"""From samples to a model: search, fit, decide, validate, and record how."""

import logging
from dataclasses import replace

import numpy as np

from tesela.errors import LabelError
from tesela.model.decision import Decision
from tesela.model.history import Diagnosis, Validation
from tesela.model.model import Model
from tesela.palette import coloured
from tesela.sampling.samples import Samples
from tesela.settings import Settings
from tesela.training.applicability import fit_applicability
from tesela.training.decision import cross_fitted, fit_decision
from tesela.training.gathering import Gathered
from tesela.training.imbalance import TUNED
from tesela.training.recording import footprints_of, model_bands, provenance_of
from tesela.training.reliance import reliance
from tesela.training.search import Choice, search
from tesela.training.validation.diagnosis import diagnose
from tesela.training.validation.scores import name_the_unscored, validation_of
from tesela.training.validation.trials import Method, Trials

_COARSE = 0.001  # of a quantity's range, as one step of a float32

log = logging.getLogger(__name__)


def fit_model(gathered: Gathered, settings: Settings, workers: int) -> Model:
    samples, scene = gathered.samples, gathered.stacks[0].scene
    _require_variety(samples)
    legend = coloured(gathered.legend(settings))
    choice = (
        search(gathered, settings, workers) if settings.searches else Choice.of(samples, settings)
    )
    whole = choice.whole
    samples, settings = whole.samples, whole.settings

    trials = Trials(whole, workers, settings.cv + 1)
    method = Method(settings, tuple(range(samples.features.shape[1])))
    final = trials.fit(method, whole.rows, samples.stands_for)

    decision, validation, diagnosis, splits = Decision(), None, None, []
    if settings.cv or settings.calibrate or settings.remedy in TUNED:
        name_the_unscored(choice.test[0] if choice.test else whole, legend)
        splits = whole.splits
        if whole.is_usable:
            decision, validation, diagnosis = _cross_validate(trials, method, choice)

    provenance = provenance_of(final.fit, samples, settings, scene, legend)
    weights = reliance(final.fit.estimator, samples.features)
    return Model(
        model_bands(scene, samples),
        legend,
        final.fit.estimator,
        replace(provenance, validation=validation, diagnosis=diagnosis, search=choice.record),
        tuple(footprints_of(samples)),
        samples.recipe,
        fit_applicability(samples, weights, splits, settings.seed),
        replace(
            decision, correction=final.correction, smoothing=settings.smooth_probabilities or 1
        ),
    )


def _cross_validate(
    trials: Trials, method: Method, choice: Choice
) -> tuple[Decision, Validation | None, Diagnosis | None]:
    """With --cv 0 the folds serve the decision alone."""
    whole, settings = choice.whole, method.settings
    held = choice.held or trials.held_out([(method, whole)], "Validating")[0]
    decision = fit_decision(held, settings)
    if not settings.cv:
        return decision, None, None
    parts, guess = choice.test or (whole, cross_fitted(held, settings))
    validation = validation_of(guess, trials, method, decision, parts)
    explains = settings.diagnose and not whole.samples.is_quantity
    return decision, validation, diagnose(trials, method, held, decision) if explains else None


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
