"""Everything that classifying needs to know, and how the model was made."""

from dataclasses import dataclass, field
from datetime import datetime

from tesela import limits
from tesela.checks import require
from tesela.features.recipe import Recipe
from tesela.features.variables import distinct_names
from tesela.legend import HIGHEST_CODE, LOWEST_CODE, Legend
from tesela.model.applicability import Applicability
from tesela.model.decision import Decision
from tesela.model.footprint import Footprint
from tesela.model.history import Provenance
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees
from tesela.model.value_trees import ValueTrees


@dataclass(frozen=True)
class ModelBand:
    """A band or a time series that the model expects, as it was in training."""

    name: str | None
    file_tag: str | None
    scale: float
    offset: float
    low: float | None  # the least, median and greatest scaled values among the samples, if known
    median: float | None
    high: float | None
    dtype: str = "float32"  # as stored
    scaled_by_user: bool = False
    role: str | None = None
    dates: tuple[datetime, ...] = ()  # of a series, oldest first
    clear: tuple[bool, ...] = ()  # for each date, whether a fair share of the samples saw it
    categorical: bool = False
    masked: bool = False
    nodata: float | None = None  # only one that the user gave


@dataclass(frozen=True, eq=False)
class Model:
    bands: tuple[ModelBand, ...]
    legend: Legend  # of a regression, one entry that names the quantity
    estimator: Trees | ValueTrees | Quadratic
    provenance: Provenance
    footprints: tuple[Footprint, ...] = ()  # one for each scene
    recipe: Recipe | None = None  # without one, the features are the bands
    applicability: Applicability | None = None
    decision: Decision = field(default_factory=Decision)

    @property
    def is_regression(self) -> bool:
        return isinstance(self.estimator, ValueTrees)

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each column that the model takes."""
        return self.recipe.names if self.recipe else distinct_names([b.name for b in self.bands])

    def __post_init__(self) -> None:
        codes = [entry.code for entry in self.legend.classes]
        fewest = 1 if self.is_regression else 2
        require(fewest <= len(codes) <= limits.CLASSES, f"it has {len(codes):,} classes")
        require(1 <= len(self.bands) <= limits.FEATURES, f"it has {len(self.bands):,} bands")
        require(codes == sorted(set(codes)), "its class codes repeat or are out of order")
        require(codes[0] >= LOWEST_CODE and codes[-1] <= HIGHEST_CODE, "a class code is too large")
        require(self.estimator.n_classes == len(codes), "its legend does not fit its arrays")
        require(
            self.estimator.n_features == len(self.features), "its features do not fit its arrays"
        )
        require(all(len(b.clear) in (0, len(b.dates)) for b in self.bands), "a series is wrong")
        for dates in (band.dates for band in self.bands if band.dates):
            require(self.recipe is not None and len(dates) <= limits.FEATURES, "a series is wrong")
            require(not any(date.tzinfo for date in dates), "a date has a time zone")
        self.decision.check(len(codes))
        require(not self.is_regression or self.decision == Decision(), "a value needs no decision")
        if area := self.applicability:
            require(area.columns[-1] < len(self.features), "its applicability has other features")
        if self.recipe:
            self.recipe.check([len(band.dates) for band in self.bands])
