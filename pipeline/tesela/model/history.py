"""How and where a model was made. Its maps carry this too."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field, JsonValue

from tesela.model.checks import require, require_array
from tesela.model.misfit import Misfit

Fraction = Annotated[float, Field(ge=-2, le=2)]  # a metric, or the difference of two


@dataclass(frozen=True)
class Scores:
    macro_f1: float
    overall_accuracy: float
    balanced_accuracy: float
    intervals: dict[str, tuple[float, float] | None]  # of those three, at 95 %
    f1: tuple[float | None, ...]  # of each class; None if it could not be validated


@dataclass(frozen=True)
class Validation:
    folds: int
    unit: str  # what is held out whole: polygons or blocks
    units: int
    block_side: int | None  # pixels
    buffer: int  # pixels
    spatial: Scores | Misfit
    random: Scores | Misfit  # optimistic, since a pixel's neighbours are in training


@dataclass(frozen=True)
class Signatures:
    """Each class's quartiles in each band."""

    bands: tuple[str, ...]
    classes: tuple[str, ...]
    quartiles: tuple[tuple[tuple[float, float, float], ...], ...]  # by class, then band

    def __post_init__(self) -> None:
        widths = [len(row) for row in self.quartiles]
        require(widths == [len(self.bands)] * len(self.classes), "its signatures are wrong")


@dataclass(frozen=True)
class Curve:
    """The metric as one thing changes: on the samples trained on, and on held-out ones."""

    axis: str  # "samples", or a parameter
    labels: tuple[str, ...]  # from few to many, or from simple to flexible
    own: int  # the model's place among them
    samples: int  # that each fold trains on there
    training: tuple[Fraction, ...]
    held_out: tuple[Fraction, ...]
    errors: tuple[Fraction, ...]  # of the held-out score's difference from the model's own

    def __post_init__(self) -> None:
        lengths = {len(part) for part in (self.labels, self.training, self.held_out, self.errors)}
        require(len(lengths) == 1 and 0 <= self.own < len(self.labels) > 1, "a curve is wrong")


@dataclass(frozen=True)
class Importance:
    feature: str
    loss: Fraction  # in the held-out metric, when the feature is shuffled
    error: Fraction


@dataclass(frozen=True)
class Diagnosis:
    metric: str
    learning: Curve | None
    flexibility: Curve | None
    importances: tuple[Importance, ...]  # the greatest first


@dataclass(frozen=True)
class Entry:
    algorithm: str
    changes: dict[str, JsonValue]  # to the settings
    features: int
    samples: int  # in the last round that it reached
    score: Fraction
    error: Fraction | None  # of its difference from the best, if it reached the last round
    chosen: bool


@dataclass(frozen=True)
class Search:
    metric: str
    leaderboard: tuple[Entry, ...]
    config: dict[str, JsonValue]  # the settings that give the same model with no search


@dataclass(frozen=True)
class Provenance:
    algorithm: str
    parameters: dict[str, JsonValue]
    imbalance: str
    seed: int
    device: str  # where the fit really ran
    versions: dict[str, str]
    samples: tuple[int, ...]  # for each class, the pixels trained on
    labelled: tuple[int, ...]  # and the valid labelled pixels that they were drawn from
    validation: Validation | None = None
    signatures: Signatures | None = None
    features: tuple[str, ...] = ()
    findings: dict[str, float] = field(default_factory=dict)  # such as the out-of-bag error
    diagnosis: Diagnosis | None = None
    search: Search | None = None

    def fits(self, classes: int) -> bool:
        """Whether it can be shown beside a legend of so many classes."""
        scores = (self.validation.spatial, self.validation.random) if self.validation else ()
        if any(isinstance(each, Misfit) != (classes == 1) for each in scores):
            return False
        counts = (self.samples, self.labelled) if self.samples or self.labelled else ()  # if known
        lists = (*counts, *(each.f1 for each in scores if isinstance(each, Scores)))
        return self.device in ("cpu", "cuda") and all(len(each) == classes for each in lists)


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
