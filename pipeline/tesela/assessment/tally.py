"""Samples, counted by their true and mapped class: what every figure is computed from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Units(NamedTuple):
    """The parts of a sample that are independent of each other."""

    margins: np.ndarray  # (units, 3, classes) the weight that is right, true and mapped
    copies: np.ndarray  # how many such units there are
    stratum: np.ndarray


@dataclass(frozen=True)
class Tally:
    """Each row counts samples that are alike. Classes are indices into a legend."""

    n_classes: int
    truth: np.ndarray
    mapped: np.ndarray
    count: np.ndarray
    weight: np.ndarray  # of each of the row's samples
    stratum: np.ndarray
    group: np.ndarray  # the polygon or block; of lone samples, a number for rows that are alike
    unit: str  # what a group is: points, pixels, polygons or blocks

    @property
    def are_lone(self) -> bool:
        return self.unit in ("points", "pixels")

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value of each row, by true class and then mapped class."""
        cell = self.truth * self.n_classes + self.mapped
        return np.bincount(cell, values, self.n_classes**2).reshape(self.n_classes, -1)

    @cached_property
    def units(self) -> Units:
        key = self.group.astype(np.int64) * (self.stratum.max() + 1) + self.stratum
        _, first, unit = np.unique(key, return_index=True, return_inverse=True)
        copies = np.bincount(unit, self.count) if self.are_lone else np.ones(len(first))
        weight = self.count * self.weight / copies[unit]
        margins = np.zeros((len(first), 3, self.n_classes))
        np.add.at(margins[:, 0], (unit, self.truth), weight * (self.truth == self.mapped))
        np.add.at(margins[:, 1], (unit, self.truth), weight)
        np.add.at(margins[:, 2], (unit, self.mapped), weight)
        return Units(margins, copies.astype(np.int64), self.stratum[first])
