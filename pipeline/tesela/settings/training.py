"""How to train."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tesela import limits
from tesela.parameters import ALGORITHMS, Strict, lower_case, tidy_key
from tesela.parameters.spaces import Range
from tesela.settings.kinds import File, Lower, Pairs, as_mapping, comma_separated

_REMEDIES = ("thresholds", "priors", "balanced", "undersample", "oversample", "smote", "none")
_METRICS = (
    "macro-f1",
    "macro-f2",
    "macro-f05",
    "weighted-f1",
    "balanced-accuracy",
    "overall-accuracy",
    "mcc",
    "kappa",
)


def _metric(value: Any) -> Any:
    name = (
        lower_case(value).replace("_", "-").replace(" ", "-") if isinstance(value, str) else value
    )
    return "overall-accuracy" if name == "accuracy" else name


def _number(value: Any) -> Any:
    for kind in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return kind(value)
    return value


def _values(given: Any) -> Any:
    """A list, from one or from '4,8,16', or a range from '0.01..0.3'."""
    if isinstance(given, str) and ".." in given:
        ends = [_number(end) for end in given.split("..", 1)]
        if any(isinstance(end, str) for end in ends):
            raise ValueError("A range lies between two numbers: 0.01..0.3")
        return Range(*sorted(ends))
    if not isinstance(given := comma_separated(given), list | tuple) or not given:
        raise ValueError("Give each parameter its values, as 4,8,16, or a range, as 0.01..0.3")
    return given if isinstance(given, Range) else [_number(value) for value in given]


def _space(value: Any) -> Any:
    pairs = as_mapping(value)
    return {tidy_key(k): _values(v) for k, v in pairs.items()} if isinstance(pairs, dict) else pairs


class TrainingSettings(Strict):
    scenes: list[dict[str, Any]] = Field(
        default=[],
        max_length=limits.SCENES,
        description="Scenes to train on, each with its `image`, `labels` and the like.",
    )
    task: Annotated[Literal["classification", "regression"], Lower] = Field(
        "classification", description="classification, or regression for a quantity's values."
    )
    algorithm: Annotated[Literal["auto", *ALGORITHMS], Lower] = Field(  # type: ignore[valid-type]
        "rf", description=f"{', '.join(ALGORITHMS)}, or auto to choose by trying."
    )
    set: Annotated[dict[str, Any], Pairs] = Field(
        {}, description="A parameter of the algorithm: trees=200"
    )
    max_samples: int = Field(
        100_000,
        ge=2,
        le=limits.SAMPLES,
        description="The most pixels to train on. The largest classes give way.",
    )
    imbalance: Annotated[Literal[*_REMEDIES] | None, Lower] = Field(  # type: ignore[valid-type]
        None, description=f"{', '.join(_REMEDIES)}. By default thresholds, or none with --cv 0."
    )
    calibrate: bool = Field(
        default=False, description="Fit the probabilities to how often they are right."
    )
    metric: Annotated[Literal[*_METRICS], BeforeValidator(_metric)] = Field(  # type: ignore[valid-type]
        "macro-f1", description=f"What thresholds and searches aim at: {', '.join(_METRICS)}."
    )
    search: Annotated[Literal["grid", "random"] | None, Lower] = Field(
        None, description="Try parameters: grid for every combination, or random for some."
    )
    space: Annotated[dict[str, Any], BeforeValidator(_space)] = Field(
        {}, description="A parameter's values to try: max_depth=4,8,16 or learning_rate=0.01..0.3"
    )
    trials: int = Field(
        default=20, ge=1, le=limits.CANDIDATES, description="Combinations in a random search."
    )
    search_time: float = Field(
        default=200, gt=0, description="Seconds after which a search, or auto, tries no more."
    )
    cv: int = Field(
        default=5, ge=0, le=50, description="Folds of spatial cross-validation; 0 skips it."
    )
    cv_block: int | None = Field(
        None, ge=1, description="Hold out square blocks of this many pixels a side."
    )
    cv_buffer: int = Field(
        default=0, ge=0, description="Pixels to keep clear around held-out samples."
    )
    diagnose: bool = Field(
        default=True, description="Work out the report's curves and importances in validating."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="The same seed gives the same result.")
    model: File = Field(default=None, description="The model file.")

    @property
    def is_regression(self) -> bool:
        return self.task == "regression"

    @property
    def aim(self) -> str:
        return "r2" if self.is_regression else self.metric

    @property
    def searches(self) -> bool:
        return bool(self.algorithm == "auto" or self.search or self.space)

    @property
    def remedy(self) -> str:
        """For imbalance. Thresholds need folds, and would undo priors that the user set."""
        is_tuned = (self.cv or self.searches) and "priors" not in map(tidy_key, self.set)
        return self.imbalance or ("thresholds" if is_tuned and not self.is_regression else "none")
