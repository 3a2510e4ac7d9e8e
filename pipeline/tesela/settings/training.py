"""How to train."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tesela.parameters import ALGORITHMS, Strict
from tesela import limits
from tesela.settings.kinds import (
    File,
    Lower,
    Pairs,
)


class TrainingSettings(Strict):
    scenes: list[dict[str, Any]] = Field(
        default=[],
        max_length=limits.SCENES,
        description="Scenes to train on, each with its `image`, `labels` and the like.",
    )
    algorithm: Annotated[Literal[*ALGORITHMS], Lower] = Field(  # type: ignore[valid-type]
        "rf", description=f"{', '.join(ALGORITHMS)}."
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
    imbalance: Annotated[Literal["none", "balanced"], Lower] = Field(
        "none", description="none, or balanced to give every class the same total weight."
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
    seed: int = Field(default=0, ge=0, lt=2**31, description="The same seed gives the same result.")
    model: File = Field(default=None, description="The model file.")
    rules: File = Field(default=None, description="Write a tree's rules here, as .txt or .svg.")
