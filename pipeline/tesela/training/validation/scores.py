"""Report how a way of training does on samples that it has not seen."""

import logging

import numpy as np

from tesela.assessment.residuals import misfit_of, summarise
from tesela.assessment.scoring import score
from tesela.assessment.tally import Tally
from tesela.errors import some
from tesela.legend import Legend
from tesela.model.decision import Decision
from tesela.model.history import Scores, Validation
from tesela.model.misfit import Misfit
from tesela.training.folds.partition import Partition
from tesela.training.validation.judging import guesses
from tesela.training.validation.trials import Method, Trials

_RANDOM_TESTS = 5000  # enough for a figure that is shown only as a warning

log = logging.getLogger(__name__)


def name_the_unscored(whole: Partition, legend: Legend) -> None:
    if not whole.scored.all():
        names = some(c for c, ok in zip(legend.classes, whole.scored, strict=True) if not ok)
        gap = f", over {whole.buffer} pixels apart (smaller windows need less)"
        log.warning(
            f"Could not be validated, for want of labels in two separate {whole.folds.unit}"
            f"{gap if whole.buffer else ''}: {names}."
        )


def validation_of(
    guess: np.ndarray, trials: Trials, method: Method, decision: Decision, whole: Partition
) -> Validation:
    """`guess` has each class or value of the tested samples. A random split is scored beside it."""
    shuffled = _random_splits(whole)
    (held,) = trials.held_out([(method, shuffled)], "Splitting at random")
    folds = whole.folds
    return Validation(
        len(whole.splits),
        folds.unit,
        int(folds.group.max()) + 1,
        folds.block_side,
        whole.buffer,
        _scores(whole, whole.tested, guess),
        _scores(whole, shuffled.tested, guesses(held.chances, decision)),
    )


def _random_splits(whole: Partition) -> Partition:
    samples, folds = len(whole.rows), whole.settings.cv
    fold = np.random.default_rng(whole.settings.seed).permutation(samples) % folds
    needed = min(-(-_RANDOM_TESTS * folds // samples), folds, samples)
    splits = [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(needed)]
    return whole.but(given=splits)


def _scores(whole: Partition, rows: np.ndarray, guess: np.ndarray) -> Scores | Misfit:
    if (values := whole.samples.marks.value) is not None:
        return misfit_of(summarise(values[rows], guess, whole.folds.group[rows]))
    kept, legend = whole.scored[whole.classes[rows]], whole.samples.legend
    truth, group = whole.classes[rows][kept], whole.folds.group[rows][kept]
    ones, weight = np.ones_like(truth), whole.samples.weights(rows)[kept]
    mapped = guess[kept].astype(truth.dtype)
    tally = Tally(len(legend), truth, mapped, ones, weight, 0 * ones, group, "blocks")
    found = score(tally, legend, scored=whole.scored)
    names = ("macro_f1", "overall_accuracy", "balanced_accuracy")
    return Scores(
        **{name: getattr(found, name) for name in names},
        intervals={name: found.intervals[name] for name in names},
        f1=tuple(entry.f1 for entry in found.classes),
    )
