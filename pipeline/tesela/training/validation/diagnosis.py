"""Why a model scores as it does: its curves, and what it loses without each feature."""

import math
from collections.abc import Sequence

import numpy as np

from tesela.model.decision import Decision
from tesela.model.history import Curve, Diagnosis, Importance
from tesela.parameters.spaces import flexibility
from tesela.training.folds.partition import Partition
from tesela.training.validation.judging import Judge, guesses
from tesela.training.validation.trials import HeldOut, Method, Trials

_SHARES = (1 / 9, 1 / 3)  # of the polygons or blocks
_CURVE_SAMPLES = 5_000  # to train on, for the validation curve
_SEEN = 1_000  # training samples of each fold that are scored
_SHUFFLED_VALUES = 2**24  # in all, so that many features get fewer samples
_FEWEST_SHUFFLED, _MOST_SHUFFLED = 300, 5_000  # samples


def diagnose(trials: Trials, method: Method, held: HeldOut, decision: Decision) -> Diagnosis:
    whole = held.partition
    smaller = [parts for share in _SHARES if (parts := _less_ground(whole, share)).is_usable]
    name, values, own = flexibility(method.settings.algorithm, method.settings.parameters)
    thin = whole.thinned(_CURVE_SAMPLES)
    tried = [value for value in values if thin is not whole or value != values[own]]
    runs = [(method, parts) for parts in smaller]
    runs += [(method.with_parameter(name, value), thin) for value in tried if thin.is_usable]
    found = trials.held_out(runs, "Drawing curves") if runs else []
    learning, flexing = [*found[: len(smaller)], held], found[len(smaller) :]
    if thin is whole:
        flexing.insert(own, held)
    sizes = [f"{each.partition.training_size:,.0f}" for each in learning]
    labels = ["none" if value is None else f"{value:g}" for value in values]
    return Diagnosis(
        method.settings.metric,
        _curve("samples", sizes, learning, len(smaller), whole, decision),
        _curve(name, labels, flexing, own, whole, decision),
        _importances(held, decision),
    )


def _less_ground(whole: Partition, share: float) -> Partition:
    """Each fold trains on a share of each class's polygons or blocks."""
    group, random = whole.folds.group, np.random.default_rng(whole.settings.seed)
    rank = random.permutation(group.max() + 1)[group]
    splits = []
    for train, test in whole.splits:
        kept = np.zeros(len(train), bool)
        for own in (whole.classes[train] == k for k in np.unique(whole.classes[train])):
            ranks = np.unique(rank[train[own]])
            kept |= own & (rank[train] <= ranks[math.ceil(share * len(ranks)) - 1])
        splits.append((train[kept], test))
    return whole.but(given=splits)


def _curve(
    axis: str,
    labels: Sequence[str],
    points: Sequence[HeldOut],
    own: int,
    whole: Partition,
    decision: Decision,
) -> Curve | None:
    judge = Judge(whole)
    if (
        len(set(labels)) < 2
        or not points
        or any(p.chances.shape[1] != len(judge.truth) for p in points)
    ):
        return None
    scores = [judge(guesses(point.chances, decision)) for point in points]
    return Curve(
        axis,
        tuple(labels),
        own,
        round(points[own].partition.training_size),
        tuple(_on_its_own_samples(point, decision) for point in points),
        tuple(score.value for score in scores),
        tuple(score.error_from(scores[own]) for score in scores),
    )


def _on_its_own_samples(held: HeldOut, decision: Decision) -> float:
    parts = held.partition
    rows = [parts.some(train, _SEEN) for train, _ in parts.splits]
    features = parts.samples.features
    chances = [model.chances(features[own]) for model, own in zip(held.models, rows, strict=True)]
    return Judge(parts, np.concatenate(rows))(guesses(np.hstack(chances), decision)).value


def _importances(held: HeldOut, decision: Decision) -> tuple[Importance, ...]:
    """How far the held-out score falls when a feature takes other samples' values."""
    parts, columns = held.partition, held.models[0].columns
    features, random = parts.samples.features, np.random.default_rng(parts.settings.seed)
    size = min(_SHUFFLED_VALUES // features.shape[1] // len(columns), _MOST_SHUFFLED)
    if size < _FEWEST_SHUFFLED:
        return ()
    kept = np.isin(parts.tested, parts.some(parts.tested, size))
    rows, fold = parts.tested[kept], parts.fold[kept]
    odds = parts.samples.weights()
    donors = random.choice(len(features), len(rows), p=odds / odds.sum())
    judge = Judge(parts, rows)
    intact, found = judge(guesses(held.chances[:, kept], decision)), []
    for column in columns:
        spoilt = features[rows]
        spoilt[:, column] = features[donors, column]
        chances = [model.chances(spoilt[fold == k]) for k, model in enumerate(held.models)]
        score = judge(guesses(np.hstack(chances), decision))
        name = parts.samples.recipe.names[column]
        found.append(Importance(name, intact.value - score.value, score.error_from(intact)))
    return tuple(sorted(found, key=lambda each: -each.loss))
