"""How a pixel's scores decide its class."""

from typing import NamedTuple

import numpy as np


class Rule(NamedTuple):
    """The first class with the highest `float64(score) * gain + bias` wins.

    A score is raw: for trees, the integer sum. The product is rounded before the bias is added,
    on every device.
    """

    gain: np.ndarray  # (classes,) float64, above zero
    bias: np.ndarray  # (classes,) float64

    @classmethod
    def highest_score(cls, classes: int) -> "Rule":
        return cls(np.ones(classes), np.zeros(classes))

    def checked(self, classes: int) -> "Rule":
        """A copy that kernels, which index without checking, can rely on."""
        gain, bias = (np.array(part, np.float64) for part in self)
        if not (gain.shape == bias.shape == (classes,) and (gain > 0).all()):
            raise ValueError(f"expected {classes} gains above zero, and as many biases: {self}")
        if not np.isfinite([gain, bias]).all():
            raise ValueError(f"expected finite gains and biases: {self}")
        return Rule(gain, bias)
