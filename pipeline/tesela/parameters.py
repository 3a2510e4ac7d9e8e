"""Each algorithm's parameters, under Tesela's own names, with their defaults."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tesela import limits
from tesela.errors import nearest


class Strict(BaseModel):
    """A frozen model in which an unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        tidy = {tidy_key(key): value for key, value in values.items()}
        for key in tidy.keys() - cls.model_fields.keys():
            raise ValueError(f"'{key}' is unknown. {nearest(key, cls.model_fields)}")
        return tidy


def tidy_key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace("color", "colour")


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _none_as_word(value: Any) -> Any:
    return None if lower_case(value) in ("none", "null") else value


Share = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Forest(Strict):
    trees: int = Field(default=100, ge=1, le=limits.TREES, description="How many trees.")
    max_depth: Annotated[Annotated[int, Field(ge=1)] | None, BeforeValidator(_none_as_word)] = (
        Field(
            default=None, description="The most levels of a tree. By default trees are fully grown."
        )
    )
    min_leaf: int = Field(default=1, ge=1, description="The fewest samples in a leaf.")
    min_split: int = Field(default=2, ge=2, description="The fewest samples that may be split.")
    max_features: Literal["sqrt", "log2", "all"] | Annotated[int, Field(ge=1)] = Field(
        default="sqrt", description="Features tried for a split: sqrt, log2, all, or a number."
    )

    def features_per_split(self, features: int) -> int:
        if isinstance(self.max_features, int):
            return min(self.max_features, features)
        rules = {"sqrt": math.isqrt(features), "log2": features.bit_length() - 1, "all": features}
        return max(rules[self.max_features], 1)


class XGBoost(Strict):
    trees: int = Field(
        default=100, ge=1, le=limits.TREES, description="Rounds; each adds a tree for every class."
    )
    max_depth: int = Field(default=6, ge=1, le=64, description="The most levels of a tree.")
    learning_rate: Share = Field(default=0.3, description="The weight of each round.")
    min_leaf_weight: Amount = Field(default=1.0, description="The least sum of Hessians in a leaf.")
    subsample: Share = Field(default=1.0, description="The share of samples that a round sees.")
    feature_share: Share = Field(default=1.0, description="The share of features that a tree sees.")
    l1: Amount = Field(default=0.0, description="The penalty on a leaf's absolute value.")
    l2: Amount = Field(default=1.0, description="The penalty on its square.")


class GaussianNB(Strict):
    smoothing: float = Field(
        default=1e-9,
        gt=0,
        allow_inf_nan=False,
        description="The share of a feature's variance that is added to each class's.",
    )


Parameters = Forest | XGBoost | GaussianNB
ALGORITHMS: dict[str, type[Parameters]] = {
    "rf": Forest,
    "xgboost": XGBoost,
    "gaussian-nb": GaussianNB,
}
