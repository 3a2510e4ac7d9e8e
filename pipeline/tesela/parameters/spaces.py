"""The values that a search tries for each algorithm's parameters."""

import math
from typing import Any, NamedTuple

from tesela.parameters import Parameters

Space = dict[str, list[Any]]

_GROWTH: Space = {"max_depth": [2, 5, 10, None], "min_leaf": [1, 3, 10]}
_RATES: Space = {"learning_rate": [0.1, 0.3]}

# The first parameter of each runs from the simplest model to the most flexible.
SPACES: dict[str, Space] = {
    "rf": _GROWTH | {"max_features": ["sqrt", "all"]},
    "bagging": _GROWTH,
    "tree": _GROWTH | {"criterion": ["gini", "entropy"]},
    "adaboost": {"max_depth": [1, 2, 3], "learning_rate": [0.2, 0.5, 1]},
    "gradient-boosting": {"max_leaves": [2, 8, 31, 127], "l2": [1, 10]} | _RATES,
    "xgboost": {"max_depth": [1, 3, 6, 10], "feature_share": [0.5, 1], **_RATES},
    "gaussian-nb": {"smoothing": [1, 0.1, 0.01, 1e-9]},
    "multinomial-nb": {"smoothing": [10_000, 100, 1]},
    "bernoulli-nb": {"smoothing": [10_000, 100, 1]},
    "logistic": {"l2": [1000, 30, 1, 0.1]},
}


class Range(NamedTuple):
    """Whole numbers if both ends are, and even in the logarithm if the ends lie far apart."""

    low: float
    high: float

    def at(self, share: float) -> float:
        low, high = self
        is_wide = low > 0 and high >= 10 * low
        value = low * (high / low) ** share if is_wide else low + (high - low) * share
        is_whole = isinstance(low, int) and isinstance(high, int)
        return round(value) if is_whole else float(f"{value:.3g}")


def flexibility(algorithm: str, parameters: Parameters) -> tuple[str, list[Any], int]:
    """The parameter that governs it, values from simple to flexible, and the place of its own."""
    name, values = next(iter(SPACES[algorithm].items()))
    own = getattr(parameters, name)

    def size(value: float | None) -> float:
        return math.inf if value is None else value

    values = sorted({*values, own}, key=size, reverse=size(values[0]) > size(values[-1]))
    return name, values, values.index(own)
