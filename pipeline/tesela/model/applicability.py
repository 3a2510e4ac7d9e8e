"""Where a model applies: among pixels like those it learnt from (Meyer and Pebesma, 2021)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tesela.checks import require, require_array

MOST_SAMPLES = 4096
MOST_FEATURES = 128
_MOST_CODES = 32  # of a categorical layer, the commonest
_FARTHEST = 1e12  # in deviations; its square still fits a float32


@dataclass(frozen=True, eq=False)
class Space:
    """Features, standardised by the samples and weighted, so that distance means unlikeness."""

    columns: np.ndarray  # (features,) rising: those of the model's features that count
    weights: np.ndarray  # (features,) above 0, and at most 1
    categorical: np.ndarray  # (features,)
    samples: np.ndarray  # (features, samples) as the model saw them; NaN where missing

    def __post_init__(self) -> None:
        require_array("columns", self.columns, np.int32, (None,))
        width = len(self.columns)
        require_array("weights", self.weights, np.float32, (width,))
        require_array("categorical", self.categorical, np.bool_, (width,))
        require_array("samples", self.samples, np.float32, (width, None))
        require(1 <= width <= MOST_FEATURES, f"its applicability has {width:,} features")
        require(2 <= self.samples.shape[1] <= MOST_SAMPLES, "it keeps too many samples, or too few")
        require((np.diff(self.columns, prepend=-1) > 0).all(), "its columns are out of order")
        require(((self.weights > 0) & (self.weights <= 1)).all(), "a weight is out of range")
        require(varies(self.samples).all(), "a feature of its applicability is constant")

    def place(self, values: np.ndarray) -> np.ndarray:
        """Float32 (axes, pixels), from the (features, pixels) of `columns`.

        A quantity has one axis, and a categorical layer one for each code. A missing value lies at
        the mean, and one deviation off along a further axis: on average as far from a known value
        as two known ones are from each other.
        """
        axes = []
        unheard_of = np.zeros(values.shape[1])  # no sample has these gaps, so they share an axis
        for row, weight, (codes, mean, deviation, has_gaps) in zip(
            values, self.weights, self._scales, strict=True
        ):
            missing = ~np.isfinite(row)
            standard = ((row[None] if codes is None else row == codes) - mean) / deviation
            axes.extend(weight * np.where(missing, 0, standard.clip(-_FARTHEST, _FARTHEST)))
            if has_gaps:
                axes.append(weight * missing)
            elif missing.any():
                unheard_of += weight**2 * missing
        return np.array([*axes, np.sqrt(unheard_of)], np.float32)

    @cached_property
    def _scales(self) -> list[tuple[np.ndarray | None, np.ndarray, np.ndarray, bool]]:
        scales = []
        for row, is_categorical in zip(self.samples, self.categorical, strict=True):
            known, codes = row[np.isfinite(row)], None
            if is_categorical:
                found, counts = np.unique(known, return_counts=True)
                codes = found[np.argsort(-counts, kind="stable")[:_MOST_CODES], None]
            axes = (known[None] if codes is None else known == codes).astype(np.float64)
            mean, deviation = axes.mean(1, keepdims=True), axes.std(1, ddof=1, keepdims=True)
            scales.append((codes, mean, deviation, len(known) < len(row)))
        return scales


@dataclass(frozen=True, eq=False)
class Applicability(Space):
    """A pixel's dissimilarity is its distance to the nearest sample, over `mean_distance`."""

    mean_distance: float  # between two samples
    threshold: float  # a pixel that is more dissimilar lies outside

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 < self.mean_distance < np.inf, "its samples have no mean distance")
        require(0 <= self.threshold < np.inf, "its applicability has no threshold")


def varies(values: np.ndarray) -> np.ndarray:
    """Whether each row has two different known values."""
    known = np.isfinite(values)
    low = values.min(axis=1, where=known, initial=np.inf)
    return np.asarray(low < values.max(axis=1, where=known, initial=-np.inf))
