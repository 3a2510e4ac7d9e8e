"""How unlike its training samples a model finds some pixels."""

import numpy as np

from tesela.mapping.nearest import Nearest
from tesela.model.applicability import Applicability

_BATCH = 4000  # pixels at a time, to stay in cache


class Dissimilarity:
    def __init__(self, area: Applicability) -> None:
        self.area, self._nearest = area, Nearest(area.place(area.samples))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The index, and whether that is outside, from the (features, pixels) of `area.columns`."""
        found = np.empty((2, values.shape[1]), np.float32)
        index, outside = found
        for part in (slice(start, start + _BATCH) for start in range(0, len(index), _BATCH)):
            index[part] = self._nearest(self.area.place(values[:, part]))
        index /= self.area.mean_distance
        outside[:] = index > self.area.threshold
        return found
