"""The table that training works on."""

from dataclasses import dataclass

import numpy as np

from tesela.features.recipe import Recipe
from tesela.labels.marks import Marks
from tesela.legend import Legend
from tesela.scene.grid import Grid


@dataclass(frozen=True)
class Samples:
    features: np.ndarray  # (samples, features) float32
    marks: Marks
    legend: Legend  # the classes that have samples
    labelled: tuple[int, ...]  # each class's valid pixels, before the cap
    from_raster: bool  # so a mark's group is no polygon
    bands: np.ndarray  # (samples, bands) float32, scaled; NaN on a date that is not clear
    recipe: Recipe
    grids: tuple[Grid, ...]  # of the scenes
    coded: np.ndarray  # whether each feature holds codes
    scene: np.ndarray  # each sample's index into `grids`; its mark is on that grid
    group_pixels: np.ndarray  # the valid pixels of each sample's group, before the cap

    @property
    def is_quantity(self) -> bool:
        """If so, the marks have values, and the legend's one entry names them."""
        return self.marks.value is not None

    @property
    def classes(self) -> np.ndarray:
        """Each sample's class, as an index into the legend."""
        return np.searchsorted(self.legend.codes, self.marks.code)

    @property
    def stands_for(self) -> np.ndarray:
        """The labelled pixels that one sample of each class was drawn from."""
        return np.divide(self.labelled, np.bincount(self.classes))

    def weights(self, rows: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """The labelled pixels that each of some samples speaks for. The cap cuts large polygons."""
        _, group, sizes = np.unique(self.marks.group[rows], return_inverse=True, return_counts=True)
        own, classes = self.group_pixels[rows] / sizes[group], self.classes[rows]
        return np.asarray(
            own * np.take(self.labelled, classes) / np.bincount(classes, own)[classes]
        )
