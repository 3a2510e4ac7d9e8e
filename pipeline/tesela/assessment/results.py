"""What an assessment finds. These fields are the keys of `metrics.json`."""

from dataclasses import asdict, dataclass, field
from typing import Any

from tesela.shown import Shown

Figure = float | None  # None where it is undefined or unknown
Interval = tuple[float, float] | None  # at 95 %
Curve = list[tuple[float, float]]


@dataclass(frozen=True)
class ClassScore:
    code: int
    name: str
    colour: str | None
    support: int  # reference samples
    precision: Figure  # user's accuracy
    recall: Figure  # producer's accuracy
    specificity: Figure
    f05: Figure
    f1: Figure
    f2: Figure
    iou: Figure
    share: Figure  # of the reference, or under a design, of the ground
    intervals: dict[str, Interval]
    standard_errors: dict[str, Figure]
    area_ha: Figure = None  # estimated, under a design
    area_ha_ci95: Figure = None  # half the interval's width
    mapped_pixels: int | None = None  # counted on the map, so no estimate of true area
    mapped_ha: Figure = None


@dataclass(frozen=True)
class ClassCurves:
    """One class against the rest. The curves are thinned for drawing; their areas are exact."""

    code: int
    roc_auc: Figure
    average_precision: Figure
    roc: Curve  # false positive rate, true positive rate
    precision_recall: Curve  # recall, precision


@dataclass(frozen=True)
class ConfidenceBin:
    confidence: float  # the mean probability of the winning class
    accuracy: float
    share: float  # of the samples


@dataclass(frozen=True)
class ProbabilityScores:
    n: int
    log_loss: float
    brier_score: float
    macro_roc_auc: Figure
    macro_average_precision: Figure
    calibration_error: float  # the mean gap between confidence and accuracy
    reliability: list[ConfidenceBin]
    classes: list[ClassCurves]


@dataclass(frozen=True)
class Stratum:
    name: str
    share: float  # of the area
    area_ha: Figure
    samples: int


@dataclass(frozen=True)
class Assessment(Shown):
    """An undefined figure stays out of the means. In matrices, rows are the reference."""

    n: int
    macro_f1: float
    overall_accuracy: float
    majority_baseline: float  # the accuracy of a map of only the commonest class
    balanced_accuracy: float
    macro_f05: float
    macro_f2: float
    weighted_f05: float
    weighted_f1: float
    weighted_f2: float
    mcc: Figure
    kappa: Figure
    quantity_disagreement: float
    allocation_disagreement: float
    intervals: dict[str, Interval]
    standard_errors: dict[str, Figure]
    confusion_matrix: list[list[float]]  # counts; under a design, weighted and summing to n
    confusion_counts: list[list[int]]
    confusion_shares: list[list[float]]  # summing to 1
    confusion_by_row: list[list[Figure]]  # each row summing to 1
    classes: list[ClassScore]
    unit: str  # what was taken as independent: points, pixels, polygons or blocks
    units: int
    design: str | None = None
    strata: list[Stratum] = field(default_factory=list)
    training_samples: int | None = None  # among the n; None if the map does not say
    independent: bool | None = None
    sampling_bias: Figure = None  # the share of samples in other classes than the map's shares say
    probabilities: ProbabilityScores | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def worst(self) -> ClassScore:
        scored = (c for c in self.classes if c.f1 is not None)
        return min(scored, key=lambda c: (c.f1, -c.support))

    def to_dict(self) -> dict[str, Any]:
        return {"worst_class": self.worst.name} | asdict(self)

    def __repr__(self) -> str:
        worst = f"the worst class is {self.worst.name}, at {self.worst.f1:.3f}"
        return f"<Assessment of {self.n:,} samples: macro F1 {self.macro_f1:.3f}; {worst}>"
