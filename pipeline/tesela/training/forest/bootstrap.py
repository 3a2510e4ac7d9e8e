"""Draw as many samples as there are, with replacement."""

import numpy as np

from tesela.engine.cpu.jit import at, kernel, step


class Bootstrap:
    def __init__(self, samples: int, weights: np.ndarray | None) -> None:
        """Weights are the chances of being drawn."""
        ends = np.cumsum(np.ones(samples) if weights is None else weights, dtype=float)
        self._ends = ends / ends[-1] * samples
        self._guide = self._ends.searchsorted(np.arange(samples), "right").astype(np.uint32)

    def draw(self, seed: np.uint64) -> np.ndarray:
        """How often each sample is drawn."""
        counts = np.zeros(len(self._ends), np.uint32)
        _throw_darts(self._ends, self._guide, seed, counts)
        return counts


@kernel
def _throw_darts(ends: np.ndarray, guide: np.ndarray, seed: np.uint64, counts: np.ndarray) -> None:
    """Each sample owns a stretch of a line. `guide` has the owner of each whole number on it."""
    for _ in range(len(counts)):
        seed, share = next_random(seed)
        dart = share * len(counts)
        sample = at(guide[at(dart)])
        while ends[sample] <= dart:
            sample += at(1)
        counts[sample] += 1


@step
def next_random(seed: np.uint64) -> tuple[np.uint64, float]:
    """The next seed of Knuth's linear congruential generator, and a number from 0 to below 1."""
    seed = seed * at(6364136223846793005) + at(1442695040888963407)
    return seed, np.int64(seed >> at(16)) / 2**48
