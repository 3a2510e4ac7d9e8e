"""The float layers that can go with a class map. Each has a setting of the same name."""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # the command line reads this table before it needs NumPy
    from numpy import ndarray

PROBABILITIES, APPLICABILITY = "probabilities", "applicability"
VALUES = PROBABILITIES  # the layer of linked scores, of which a regression has one: its map


class Layer(NamedTuple):
    bands: tuple[str, ...] | None  # their names; None where there is one for each class
    # From NumPy or CuPy, the (classes, ...) probabilities, and the index of the mapped class.
    derive: Callable[[Any, "ndarray", "ndarray"], "ndarray"] | None  # None: it is of the features


def confidence(xp: Any, chances: "ndarray", mapped: "ndarray") -> "ndarray":
    """The probability of the mapped class, which need not be the highest."""
    return xp.take_along_axis(chances, mapped[None], axis=0)[0]


def margin(xp: Any, chances: "ndarray", mapped: "ndarray") -> "ndarray":
    """The mapped class's lead over the likeliest other one."""
    others = (xp.where(mapped == k, 0, chance) for k, chance in enumerate(chances))
    return confidence(xp, chances, mapped) - reduce(xp.maximum, others)


def entropy(xp: Any, chances: "ndarray", mapped: "ndarray") -> "ndarray":
    """Shannon's, as a share of the most that so many classes allow."""
    terms = (chance * xp.log(xp.maximum(chance, 1e-30)) for chance in chances)
    return xp.minimum(xp.abs(reduce(xp.add, terms)) / math.log(len(chances)), 1)


LAYERS = {
    "confidence": Layer(("confidence",), confidence),
    "margin": Layer(("margin",), margin),
    "entropy": Layer(("entropy",), entropy),
    PROBABILITIES: Layer(None, lambda xp, chances, mapped: chances),
    APPLICABILITY: Layer(("dissimilarity", "outside"), None),
}


def need_probabilities(names: Iterable[str]) -> bool:
    return any(LAYERS[name].derive for name in names)


def derived(names: Iterable[str], xp: Any, chances: Any, mapped: "ndarray") -> dict[str, "ndarray"]:
    """Those of these layers that come from the probabilities."""
    return {name: make(xp, chances, mapped) for name in names if (make := LAYERS[name].derive)}
