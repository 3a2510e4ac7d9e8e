"""Draw as many samples as there are, with replacement."""

import numpy as np


class Bootstrap:
    def __init__(self, samples: int, weights: np.ndarray | None) -> None:
        """Weights are the chances of being drawn."""
        self._samples = samples
        self._edges = None if weights is None else np.append(0, np.cumsum(weights, dtype=float))

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """How often each sample is drawn."""
        samples, edges = self._samples, self._edges
        if edges is None:
            return np.bincount(random.integers(samples, size=samples), minlength=samples)
        darts = np.sort(random.uniform(0, edges[-1], samples))  # in order, they are quick to place
        drawn = np.interp(darts, edges, np.arange(samples + 1.0)).astype(int)
        return np.bincount(drawn.clip(max=samples - 1), minlength=samples)
