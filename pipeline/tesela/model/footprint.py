"""Where a model was trained, so that an assessment can tell if its reference is independent."""

from dataclasses import dataclass

import numpy as np

from tesela.checks import require, require_array


@dataclass(frozen=True)
class TrainingGrid:
    crs: str | None  # WKT
    transform: tuple[float, float, float, float, float, float]
    width: int


@dataclass(frozen=True, eq=False)
class Footprint:
    """The pixels that were trained on."""

    grid: TrainingGrid
    gaps: np.ndarray  # between their sorted, flat indices, which compress well so

    def __post_init__(self) -> None:
        require_array("footprint", self.gaps, np.int64, (None,))
        require(0 < self.grid.width < 2**31, "its training grid has no width")
        require(np.isfinite(self.grid.transform).all(), "its training grid has no place")
        is_sorted = self.gaps.min(initial=0) >= 0
        require(is_sorted and self.gaps.sum(dtype=float) < 2**62, "a training pixel has no place")

    @classmethod
    def of(cls, grid: TrainingGrid, rows: np.ndarray, columns: np.ndarray) -> "Footprint":
        flat = rows.astype(np.int64) * grid.width + columns
        once, _ = np.unique(flat, return_counts=True)  # which sorts; hashing takes 50 times as long
        return cls(grid, np.diff(once, prepend=0))

    @property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(np.cumsum(self.gaps), self.grid.width)
