"""Models whose class scores are linear or quadratic in the features, such as Naive Bayes."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from tesela.checks import require, require_array


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A class's score is `base` plus one term for each feature that is not missing.

    With d = feature - centre, the term is square * d**2 + slope * d + constant.
    With `steps`, d is 1 above the centre, and else 0.
    A one-vs-one model has a score for each pair of classes, (0, 1), (0, 2), ... (1, 2), ...:
    the log-odds of the first.
    """

    base: np.ndarray  # (scores,)
    terms: np.ndarray  # (scores, features, 4): centre, square, slope, constant
    link: Literal["softmax", "one-vs-rest", "one-vs-one"] = "softmax"
    steps: bool = False

    unit: ClassVar[int] = 1

    def __post_init__(self) -> None:
        require_array("base", self.base, np.float64, (None,))
        require_array("terms", self.terms, np.float64, (len(self.base), None, 4))
        finite = np.isfinite(self.base).all() and np.isfinite(self.terms).all()
        require(finite, "a coefficient is not a finite number")
        require(self.is_linear or not self.steps, "its steps differ by class")
        links = ("softmax", "one-vs-rest", "one-vs-one")
        require(self.link in links, f"the link {self.link!r} is unknown")
        pairs = math.comb(self.n_classes, 2)
        require(self.link != "one-vs-one" or len(self.base) == pairs, "a pair has no score")

    @property
    def n_classes(self) -> int:
        scores = len(self.base)
        return math.isqrt(2 * scores) + 1 if self.link == "one-vs-one" else scores

    @property
    def is_linear(self) -> bool:
        """About centres that all scores share."""
        centres, squares = self.terms[..., 0], self.terms[..., 1]
        return not (squares.any() or (centres != centres[:1]).any())

    @property
    def n_features(self) -> int:
        return int(self.terms.shape[1])
