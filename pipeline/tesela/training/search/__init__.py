"""Choose how to train by trying, and score that choosing on samples that it never saw."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tesela.errors import LabelError
from tesela.features.recipe import Recipe
from tesela.features.stack import Stack
from tesela.model.decision import Decision
from tesela.model.history import Entry, Search
from tesela.sampling.samples import Samples
from tesela.settings import Settings
from tesela.training.decision import fit_decision, guesses
from tesela.training.feature_sets import chooses_features, feature_sets
from tesela.training.folds.partition import Partition
from tesela.training.search.candidates import FEW_SAMPLES, Changes, for_auto, for_search
from tesela.training.search.halving import Contest, Result, Standing
from tesela.training.search.reach import smoothing_sides, testable
from tesela.training.search.surroundings import Surroundings
from tesela.training.validation.trials import Method, Trials

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    samples: Samples  # with the chosen features alone
    settings: Settings  # which need no search
    record: Search | None = None
    # The search's own folds, and each tested sample's class by a search that did not see it.
    test: tuple[Partition, np.ndarray] | None = None


def search(stacks: Sequence[Stack], samples: Samples, settings: Settings, workers: int) -> Found:
    start, is_auto = time.monotonic(), settings.algorithm == "auto"
    sets = feature_sets(stacks[0].scene, settings) if chooses_features(settings) else []
    sets, whole = testable(sets or [({}, samples.recipe)], samples, settings)
    if not whole.is_usable:
        return _untested(samples, settings, *sets[0])
    sizes = [(changes, len(recipe.features)) for changes, recipe in sets]
    candidates = for_auto(sizes, len(whole.rows)) if is_auto else for_search(settings)
    recipes = [next(r for own, r in sets[::-1] if _has(each, own)) for each in candidates]
    fixed: Changes = {"imbalance": settings.remedy}
    methods = [
        Method(settings.settled(**changes | fixed), _columns(samples, recipe))
        for changes, recipe in zip(candidates, recipes, strict=True)
    ]
    sides = [smoothing_sides(recipe, whole) for recipe in recipes]
    around = Surroundings.of(stacks, whole, workers) if max(map(max, sides)) > 1 else None
    contest = Contest(Trials(whole, workers, 10 * len(methods)), methods, sides, around)

    share = 0.6 if settings.cv else 1  # the rest is for scoring the search
    result = contest.run(whole, start + share * settings.search_time, "Searching")
    if result.was_cut_short:
        log.warning("The search ran out of time, and chose among what it had tried: --search-time.")
    best = result.winner(is_auto)
    config = _with_smoothing(candidates[best.index], best) | fixed
    return Found(
        _only(samples, recipes[best.index]),
        settings.settled(**config),
        Search(
            settings.aim,
            tuple(_leaderboard(result, best, methods, candidates)),
            {"algorithm": settings.algorithm, **config},
        ),
        (whole, _unseen(contest, whole, start + settings.search_time, is_auto))
        if settings.cv
        else None,
    )


def _untested(samples: Samples, settings: Settings, changes: Changes, recipe: Recipe) -> Found:
    if settings.algorithm != "auto":
        raise LabelError(
            "A search needs two classes with labels in separate places, to test on. "
            "Add polygons, or leave out --search and --space."
        )
    log.warning("The labels lie in too few places to compare models, so this is a random forest.")
    return Found(_only(samples, recipe), settings.settled(**changes, algorithm="rf"))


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
    result: Result, best: Standing, methods: list[Method], candidates: list[Changes]
) -> Iterator[Entry]:
    top = result.finalists[0].score
    for place, each in enumerate(result.finalists + result.others):
        method, is_finalist = methods[each.index], place < len(result.finalists)
        yield Entry(
            method.settings.algorithm,
            _with_smoothing(candidates[each.index], each),
            len(method.columns),
            each.samples,
            each.score.value,
            each.score.error_from(top) if is_finalist else None,
            each is best,
        )


def _has(candidate: Changes, features: Changes) -> bool:
    return all(candidate.get(key) == value for key, value in features.items())


def _columns(samples: Samples, recipe: Recipe) -> tuple[int, ...]:
    place = {name: index for index, name in enumerate(samples.recipe.names)}
    return tuple(place[name] for name in recipe.names)


def _only(samples: Samples, recipe: Recipe) -> Samples:
    columns = list(_columns(samples, recipe))
    features, coded = samples.features[:, columns], samples.coded[columns]
    return replace(samples, features=np.ascontiguousarray(features), coded=coded, recipe=recipe)
