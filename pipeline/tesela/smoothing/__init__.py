"""Smooth a map. Every rule has a bounded reach, so tiles with a halo give the untiled result.

The filters take class indices, where the number of classes stands for nodata.
"""

import math
from dataclasses import dataclass

import numpy as np

from tesela.errors import SettingsError
from tesela.scene.areas import PixelAreas
from tesela.scene.grid import Grid
from tesela.settings.smoothing import SmoothingSettings
from tesela.smoothing import patches, windows


@dataclass(frozen=True)
class Smoothing:
    blur_radius: int = 0
    majority_radius: int = 0
    min_pixels: int = 1

    @classmethod
    def of(cls, settings: SmoothingSettings, grid: Grid) -> "Smoothing":
        pixels = settings.min_pixels or 1
        if settings.min_hectares:
            if not (areas := PixelAreas(grid)).in_hectares:
                raise SettingsError("The map has no CRS, so no hectares. Use --min-pixels.")
            # The margin keeps a hectare at 100 pixels of 10 m, whatever the projection's scale.
            pixels = max(pixels, math.ceil(settings.min_hectares / areas.typical * 0.997))
        return cls((settings.smooth_probabilities or 0) // 2, (settings.majority or 0) // 2, pixels)

    @property
    def halo(self) -> int:
        return self.blur_radius + self.majority_radius + patches.reach(self.min_pixels)

    def probabilities(self, chances: np.ndarray) -> np.ndarray:
        """(classes, rows, columns), NaN for nodata. They are smoothed in place."""
        return windows.blurred(chances, self.blur_radius, out=chances)

    def classes(self, index: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The classes, and the pixels that the minimum mapping unit could not reach."""
        if self.majority_radius:
            index = windows.majority(index, n_classes, self.majority_radius)
        if self.min_pixels > 1:
            return patches.without_small(index, n_classes, self.min_pixels)
        return index, None
