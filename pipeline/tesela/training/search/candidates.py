"""What a search tries, as changes to the user's settings."""

import math
from itertools import product

import numpy as np

from tesela import limits
from tesela.errors import SettingsError
from tesela.parameters.spaces import SPACES, Range
from tesela.settings import Settings
from tesela.training.feature_sets import Candidate, Changes

_BOOSTED = {"trees": 100, "learning_rate": 0.15, "max_depth": 5, "bins": 64}
_BOOSTED |= {"subsample": 0.8, "feature_share": 0.3}
_SHALLOW = {"max_depth": 3, "trees": 150}
_DEEP = {"max_depth": 6, "learning_rate": 0.1, "trees": 150}
_FEW_FEATURES = 20
FEW_SAMPLES = 5_000


def for_auto(feature_sets: list[Candidate], samples: int) -> list[Candidate]:
    """The simplest first.

    Many features are left to trees. With many samples too, a forest is far larger and slower than
    boosted trees, and no better.
    """
    found: list[Candidate] = []
    is_few = samples < FEW_SAMPLES
    for features, recipe in feature_sets:
        is_narrow = len(recipe.features) < _FEW_FEATURES
        boosted = _BOOSTED | ({"feature_share": 0.7} if is_narrow else {})
        learners: list[Changes] = [
            *[{"algorithm": "logistic", "set": {"l2": 1}}] * is_narrow,
            *[{"algorithm": "rf"}] * (is_narrow or is_few),
            {"algorithm": "xgboost", "set": boosted},
        ]
        found += [Candidate(features | each, recipe) for each in learners]
    if is_few:
        return found
    last = found.pop()
    return found + [
        last._replace(changes=last.changes | {"set": last.changes["set"] | depth})
        for depth in (_SHALLOW, {}, _DEEP)
    ]


def for_search(settings: Settings) -> list[Changes]:
    """Every combination of the parameters' values, or some at random."""
    space = settings.space or {
        name: values
        for name, values in SPACES[settings.algorithm].items()
        if name not in settings.set and not (name == "criterion" and settings.is_regression)
    }
    random = np.random.default_rng(settings.seed)
    ranges = {name: values for name, values in space.items() if isinstance(values, Range)}
    lists = {name: values for name, values in space.items() if not isinstance(values, Range)}
    size = math.prod(map(len, lists.values()))
    if settings.search != "random" and not ranges:
        if size > limits.CANDIDATES:
            raise SettingsError(
                f"The grid has {size:,} combinations, and the most is {limits.CANDIDATES:,}. "
                "Use --search random."
            )
        points = [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    else:
        draws = (
            {name: values[random.integers(len(values))] for name, values in lists.items()}
            | {name: span.at(random.random()) for name, span in ranges.items()}
            for _ in range(20 * settings.trials)
        )
        points = list({repr(point): point for point in draws}.values())[: settings.trials]
    return [{"set": settings.set | point} for point in points]
