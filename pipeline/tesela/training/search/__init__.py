"""Choose how to train by trying, and score that choosing on samples that it never saw."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tesela.errors import LabelError
from tesela.features.recipe import Recipe
from tesela.features.stack import Stack
from tesela.model.decision import Decision
from tesela.model.history import Entry, Search
from tesela.sampling.samples import Samples
from tesela.settings import Settings
from tesela.training.judging import first_near_best
from tesela.training.partition import Partition
from tesela.training.search import surroundings
from tesela.training.search.candidates import Changes, for_auto, for_search
from tesela.training.search.feature_sets import chooses_features, feature_sets
from tesela.training.search.halving import Contest, compete
from tesela.training.thresholds import fit_decision, guesses
from tesela.training.trials import Method, Trials

_LEFT_TO_TRAIN = 0.4  # of the samples that a fold has without a buffer
_LEFT_TO_SCORE = 0.8  # of the classes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    samples: Samples  # with the chosen features alone
    settings: Settings  # which need no search
    record: Search | None = None
    guess: np.ndarray | None = None  # each tested sample's class, by a search that did not see it


def search(stacks: Sequence[Stack], samples: Samples, settings: Settings, workers: int) -> Found:
    start, is_auto = time.monotonic(), settings.algorithm == "auto"
    sets = feature_sets(stacks[0].scene, settings) if chooses_features(settings) else []
    sets, whole = _testable(sets or [({}, samples.recipe)], samples, settings)
    if not whole.is_usable:
        return _untested(samples, settings, *sets[0])
    sizes = [(changes, len(recipe.features)) for changes, recipe in sets]
    candidates = for_auto(sizes) if is_auto else for_search(settings)
    recipes = [next(r for own, r in sets[::-1] if _has(each, own)) for each in candidates]
    fixed = {"imbalance": settings.remedy, "cv_buffer": whole.buffer}
    methods = [
        Method(settings.settled(**changes | fixed), _columns(samples, recipe))
        for changes, recipe in zip(candidates, recipes, strict=True)
    ]
    trials = Trials(samples, whole, workers, 10 * len(methods))
    share = 0.5 if settings.cv else 1  # the rest is for scoring the search
    contest = compete(trials, methods, whole, start + share * settings.search_time, "Searching")
    best = _winner(contest, is_auto)
    config = candidates[best] | fixed
    has_room = whole.buffer >= 2 * recipes[best].radius + surroundings.RADIUS
    if is_auto and has_room and not settings.smooths:
        held = contest.finalists[best]
        decision = fit_decision(held, methods[best].settings)
        side = surroundings.best_smoothing(stacks, held, decision, workers)
        config |= {"smooth_probabilities": side} if side > 1 else {}
    if contest.was_cut_short:
        log.warning("The search ran out of time, and chose among what it had tried: --search-time.")
    deadline = time.monotonic() + (1 - share) * settings.search_time
    return Found(
        _only(samples, recipes[best]),
        settings.settled(**config),
        _record(contest, methods, candidates, best, config, settings),
        _unseen(trials, methods, whole, deadline, is_auto) if settings.cv else None,
    )


def _testable(
    sets: list[tuple[Changes, Recipe]], samples: Samples, settings: Settings
) -> tuple[list[tuple[Changes, Recipe]], Partition]:
    """The sets whose windows leave enough to test them on, and the folds that all then share."""
    radii = sorted({recipe.radius for _, recipe in sets})
    loosest = Partition.of(samples, settings, radii[0])
    smooths = settings.algorithm == "auto" and not settings.smooths
    for radius in radii[::-1]:
        parts = Partition.of(samples, settings, radius + surroundings.RADIUS // 2 * smooths)
        if (
            parts.training_size >= _LEFT_TO_TRAIN * loosest.training_size
            and parts.scored.sum() >= _LEFT_TO_SCORE * loosest.scored.sum()
        ):
            return [each for each in sets if each[1].radius <= radius], parts
    return [each for each in sets if each[1].radius == radii[0]], loosest


def _untested(samples: Samples, settings: Settings, changes: Changes, recipe: Recipe) -> Found:
    if settings.algorithm != "auto":
        raise LabelError(
            "A search needs two classes with labels in separate places, to test on. "
            "Add polygons, or leave out --search and --space."
        )
    log.warning("The labels lie in too few places to compare models, so this is a random forest.")
    return Found(_only(samples, recipe), settings.settled(**changes, algorithm="rf"))


def _winner(contest: Contest, wants_simplest: bool) -> int:
    if not wants_simplest:
        return contest.standings[0].index
    last = sorted(contest.standings[: len(contest.finalists)], key=lambda each: each.index)
    return last[first_near_best([each.score for each in last])].index


def _unseen(
    trials: Trials, methods: list[Method], whole: Partition, deadline: float, is_auto: bool
) -> np.ndarray:
    """Half of the folds are classified as a search on the other half would, and the reverse."""
    halves = [np.array(half, int) for half in np.array_split(range(len(whole.splits)), 2)]
    found = []
    for number, half in enumerate(filter(len, halves), 1):
        outer = whole.but(given=[whole.splits[k] for k in half])
        inner = whole.but(rows=np.setdiff1d(whole.rows, outer.tested))
        method, decision = methods[0], Decision()  # where the other half allows no search
        if inner.is_usable:
            until = deadline - (deadline - time.monotonic()) / 2 * (number == 1)
            contest = compete(trials, methods, inner, until, f"Searching half {number}")
            best = _winner(contest, is_auto)
            method = methods[best]
            decision = fit_decision(contest.finalists[best], method.settings)
        (held,) = trials.held_out([(method, outer)], f"Testing half {number}")
        found.append(guesses(held.chances, decision))
    return np.concatenate(found)


def _record(
    contest: Contest,
    methods: list[Method],
    candidates: list[Changes],
    best: int,
    config: Changes,
    settings: Settings,
) -> Search:
    top = contest.standings[0].score
    entries = (
        Entry(
            methods[each.index].settings.algorithm,
            candidates[each.index],
            len(methods[each.index].columns),
            each.samples,
            each.score.value,
            each.score.error_from(top) if each.index in contest.finalists else None,
            each.index == best,
        )
        for each in contest.standings
    )
    return Search(settings.aim, tuple(entries), {"algorithm": settings.algorithm} | config)


def _has(candidate: Changes, features: Changes) -> bool:
    return all(candidate.get(key) == value for key, value in features.items())


def _columns(samples: Samples, recipe: Recipe) -> tuple[int, ...]:
    place = {name: index for index, name in enumerate(samples.recipe.names)}
    return tuple(place[name] for name in recipe.names)


def _only(samples: Samples, recipe: Recipe) -> Samples:
    columns = list(_columns(samples, recipe))
    features, coded = samples.features[:, columns], samples.coded[columns]
    return replace(samples, features=np.ascontiguousarray(features), coded=coded, recipe=recipe)
