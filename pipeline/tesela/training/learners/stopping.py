"""How many rounds to boost for."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tesela.training.task import Split, Task

if TYPE_CHECKING:
    from tesela.parameters import GradientBoosting, XGBoost

_WITHOUT_A_FOLD = 100  # rounds
_FEWEST_TESTED = 30  # samples
# The least of rounds times learning rate. One odd polygon in the fold could otherwise stop the
# boosting before the rarer classes have overcome their priors.
_LEAST_LEARNING = 3


def choose_rounds(
    task: Task, parameters: "GradientBoosting | XGBoost", best_rounds: Callable[[Task, Task], int]
) -> int:
    """`best_rounds` boosts on one task, and finds where the log loss on the other is least."""
    if parameters.trees != "auto":
        return parameters.trees
    splits = [split for split in task.usable_splits() if len(split[1]) >= _FEWEST_TESTED]
    if not splits:
        return min(_WITHOUT_A_FOLD, parameters.max_trees)

    def breadth(split: Split) -> tuple[int, int]:
        return len(np.unique(task.classes[split[1]])), len(split[0])

    train, test = map(task.rows, max(splits, key=breadth))
    seen = np.unique(train.classes)
    train, test = (
        replace(part, classes=np.searchsorted(seen, part.classes), n_classes=len(seen))
        for part in (train, test)
    )
    fewest = math.ceil(min(_LEAST_LEARNING / parameters.learning_rate, parameters.max_trees))
    return max(best_rounds(train, test), fewest)
