"""The parameters of single trees, forests and boosted trees."""

import math
from typing import Annotated, Literal

from pydantic import Field

from tesela import limits
from tesela.parameters.strict import Amount, AnyCase, Count, NoneAsWord, Share, Strict

TreeCount = Annotated[int, Field(ge=1, le=limits.TREES)]
Limit = Annotated[Annotated[int, Field(ge=1, lt=2**31)] | None, NoneAsWord]
PerSplit = Annotated[Literal["sqrt", "log2", "all"] | Count, AnyCase]

_PER_SPLIT = "Features tried for a split: sqrt, log2, all, or a number."


class Growth(Strict):
    max_depth: Limit = Field(
        default=None, description="The most levels of a tree. By default trees are fully grown."
    )
    min_leaf: int = Field(default=1, ge=1, lt=2**31, description="The fewest samples in a leaf.")
    min_split: int = Field(
        default=2, ge=2, lt=2**31, description="The fewest samples that may be split."
    )


class Tree(Growth):
    criterion: Annotated[Literal["gini", "entropy", "id3", "c4.5"], AnyCase] = Field(
        default="gini", description="gini, entropy, id3 or c4.5. The last two branch on each code."
    )
    prune: Annotated[Literal["cv", "none"] | Amount | None, AnyCase] = Field(
        default="cv", description="The cost of a leaf: cv to choose it, none, or a number."
    )


class Forest(Growth):
    trees: TreeCount = Field(default=100, description="How many trees.")
    max_features: PerSplit = Field(default="sqrt", description=_PER_SPLIT)
    criterion: Annotated[Literal["gini", "entropy"], AnyCase] = Field(
        default="gini", description="gini or entropy."
    )

    def features_per_split(self, features: int) -> int:
        if isinstance(self.max_features, int):
            return min(self.max_features, features)
        rules = {"sqrt": math.isqrt(features), "log2": features.bit_length() - 1, "all": features}
        return max(rules[self.max_features], 1)


class Bagging(Forest):
    max_features: PerSplit = Field(default="all", description=_PER_SPLIT)


class AdaBoost(Strict):
    trees: TreeCount = Field(default=50, description="Rounds.")
    multiclass: Annotated[Literal["one-vs-rest", "samme"], AnyCase] = Field(
        default="one-vs-rest",
        description="one-vs-rest adds a tree for every class in a round, and samme one for all.",
    )
    max_depth: int = Field(default=1, ge=1, le=64, description="The most levels; 1 gives stumps.")
    min_leaf: int = Field(default=1, ge=1, lt=2**31, description="The fewest samples in a leaf.")
    learning_rate: Share = Field(default=0.5, description="The weight of each round.")


class Boosting(Strict):
    trees: Annotated[Literal["auto"] | TreeCount, AnyCase] = Field(
        default="auto",
        description="Rounds; each adds a tree for every class. auto stops early on a spatial fold.",
    )
    max_trees: TreeCount = Field(default=300, description="The most rounds that auto tries.")
    patience: TreeCount = Field(default=10, description="Rounds without gain before auto stops.")
    subsample: Share = Field(default=1.0, description="The share of samples that a round sees.")
    l2: Amount = Field(default=1.0, description="The penalty on the square of a leaf's value.")


class GradientBoosting(Boosting):
    learning_rate: Share = Field(default=0.1, description="The weight of each round.")
    max_depth: Limit = Field(default=None, description="The most levels of a tree.")
    max_leaves: int = Field(default=31, ge=2, le=2**16, description="The most leaves of a tree.")
    min_leaf: Limit = Field(
        default=None,
        description="The fewest samples in a leaf. By default 2 % of them, and at most 20.",
    )
    feature_share: Share = Field(default=1.0, description="The share of features for a split.")
    bins: int = Field(default=255, ge=2, le=255, description="The most steps of a feature.")


class XGBoost(Boosting):
    learning_rate: Share = Field(default=0.3, description="The weight of each round.")
    max_depth: int = Field(default=6, ge=1, le=64, description="The most levels of a tree.")
    min_leaf_weight: Amount = Field(default=1.0, description="The least sum of Hessians in a leaf.")
    feature_share: Share = Field(default=1.0, description="The share of features that a tree sees.")
    l1: Amount = Field(default=0.0, description="The penalty on a leaf's absolute value.")
    bins: int = Field(default=256, ge=2, le=2**16, description="The most steps of a feature.")
