"""Choose how to train by trying, and score that choosing on samples that it never saw."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tesela.errors import LabelError
from tesela.features.recipe import Recipe
from tesela.model.decision import Decision
from tesela.model.history import Entry, Search
from tesela.sampling.samples import Samples
from tesela.settings import Settings
from tesela.training.decision import fit_decision
from tesela.training.feature_sets import Candidate, Changes
from tesela.training.folds.partition import Partition
from tesela.training.gathering import Gathered
from tesela.training.search.candidates import FEW_SAMPLES, for_auto, for_search
from tesela.training.search.halving import Contest, Result, Standing
from tesela.training.search.reach import smoothing_sides, testable
from tesela.training.search.surroundings import Surroundings
from tesela.training.validation.judging import guesses
from tesela.training.validation.trials import HeldOut, Method, Trials

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """How to train: as the user said, or as a search found best."""

    whole: Partition  # its samples have the chosen features alone, and its settings need no search
    record: Search | None = None
    held: HeldOut | None = None  # on `whole`, if the search has fitted just that already
    # The search's own folds, and each tested sample's class by a search that did not see it.
    test: tuple[Partition, np.ndarray] | None = None

    @classmethod
    def of(cls, samples: Samples, settings: Settings) -> "Choice":
        return cls(Partition.of(samples, settings, samples.recipe.radius))


def search(gathered: Gathered, settings: Settings, workers: int) -> Choice:
    start, is_auto, samples = time.monotonic(), settings.algorithm == "auto", gathered.samples
    sets, whole = testable(gathered.feature_sets, samples, settings)
    if not whole.is_usable:
        return _untested(samples, settings, sets[0])
    if is_auto:
        candidates = for_auto(sets, len(whole.rows))
    else:
        candidates = [Candidate(changes, samples.recipe) for changes in for_search(settings)]
    fixed: Changes = {"imbalance": settings.remedy}
    methods = [
        Method(settings.settled(**changes | fixed), _columns(samples, recipe))
        for changes, recipe in candidates
    ]
    sides = [smoothing_sides(each.recipe, whole) for each in candidates]
    around = Surroundings.of(gathered.stacks, whole, workers) if max(map(max, sides)) > 1 else None
    contest = Contest(Trials(whole, workers, 10 * len(methods)), methods, sides, around)

    share = 0.6 if settings.cv else 1  # the rest is for scoring the search
    result = contest.run(whole, start + share * settings.search_time, "Searching")
    if result.was_cut_short:
        log.warning("The search ran out of time, and chose among what it had tried: --search-time.")
    best = result.winner(is_auto)
    changes, recipe = candidates[best.index]
    config = _with_smoothing(changes, best) | fixed
    leaderboard = tuple(_leaderboard(result, best, methods, candidates))
    record = Search(settings.aim, leaderboard, {"algorithm": settings.algorithm, **config})

    own = Partition.of(_only(samples, recipe), settings.settled(**config), recipe.radius)
    shared = whole.but(samples=own.samples, settings=own.settings, given=whole.splits)
    deadline = start + settings.search_time
    test = (shared, _unseen(contest, whole, deadline, is_auto)) if settings.cv else None
    if own.buffer != whole.buffer:
        return Choice(own, record, test=test)
    held = _narrowed(best.held, shared) if best.held.partition is whole else None
    return Choice(shared, record, held, test)


def _untested(samples: Samples, settings: Settings, simplest: Candidate) -> Choice:
    if settings.algorithm != "auto":
        raise LabelError(
            "A search needs two classes with labels in separate places, to test on. "
            "Add polygons, or leave out --search and --space."
        )
    log.warning("The labels lie in too few places to compare models, so this is a random forest.")
    forest = settings.settled(**simplest.changes, algorithm="rf")
    return Choice.of(_only(samples, simplest.recipe), forest)


def _with_smoothing(changes: Changes, standing: Standing) -> Changes:
    side = standing.smoothing
    return changes | ({"smooth_probabilities": side} if side > 1 else {})


def _unseen(contest: Contest, whole: Partition, deadline: float, is_auto: bool) -> np.ndarray:
    """Each fold is classified as a search without it would. With many samples, half go together."""
    found, folds, was_cut_short = [], np.arange(len(whole.splits)), False
    rounds = len(folds) if len(whole.rows) < FEW_SAMPLES else min(2, len(folds))
    for number, unseen in enumerate(np.array_split(folds, rounds), 1):
        outer = whole.but(given=[whole.splits[k] for k in unseen])
        inner = whole.but(rows=np.setdiff1d(whole.rows, outer.tested))
        method, side, decision = contest.methods[0], 1, Decision()  # if it allows no search
        if inner.is_usable:
            until = time.monotonic() + (deadline - time.monotonic()) / (rounds + 1 - number)
            result = contest.run(inner, until, f"Checking {number} of {rounds}")
            best, was_cut_short = result.winner(is_auto), was_cut_short or result.was_cut_short
            method, side = contest.methods[best.index], best.smoothing
            decision = fit_decision(best.held, method.settings)
        (held,) = contest.trials.held_out([(method, outer)], "")
        found.append(guesses(contest.chances(held, [side])[0], decision))
    if was_cut_short:
        log.warning("Time ran out in scoring the search, so its score may be low: --search-time.")
    return np.concatenate(found)


def _leaderboard(
    result: Result, best: Standing, methods: list[Method], candidates: list[Candidate]
) -> Iterator[Entry]:
    top = result.finalists[0].score
    for place, each in enumerate(result.finalists + result.others):
        method, is_finalist = methods[each.index], place < len(result.finalists)
        yield Entry(
            method.settings.algorithm,
            _with_smoothing(candidates[each.index].changes, each),
            len(method.columns),
            each.samples,
            each.score.value,
            each.score.error_from(top) if is_finalist else None,
            each is best,
        )


def _narrowed(held: HeldOut, parts: Partition) -> HeldOut:
    """The same, for samples that have only its models' features."""
    columns = tuple(range(parts.samples.features.shape[1]))
    return HeldOut(parts, [replace(model, columns=columns) for model in held.models], held.chances)


def _columns(samples: Samples, recipe: Recipe) -> tuple[int, ...]:
    place = {name: index for index, name in enumerate(samples.recipe.names)}
    return tuple(place[name] for name in recipe.names)


def _only(samples: Samples, recipe: Recipe) -> Samples:
    columns = list(_columns(samples, recipe))
    features, coded = samples.features[:, columns], samples.coded[columns]
    return replace(samples, features=np.ascontiguousarray(features), coded=coded, recipe=recipe)
