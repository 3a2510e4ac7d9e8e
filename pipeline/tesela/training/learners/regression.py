"""What only a regression needs: a target that suits every library, and forests of values."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.model.value_trees import ValueTrees
from tesela.training.convert import from_sklearn
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Forest

_FAR = 100  # deviations between the mean and 0


def in_plain_units(fit: Callable[[Task], Fit], task: Task) -> Fit:
    """Libraries have fixed tolerances, and XGBoost holds its target as float32.

    A power of two rounds nothing, so an ordinary target gives the trees that it would unscaled.
    """
    assert task.values is not None
    mean, deviation = float(task.values.mean()), float(task.values.std())
    origin = mean if abs(mean) > _FAR * deviation else 0.0
    unit = float(2 ** np.round(np.log2(deviation or 1)))
    found = fit(replace(task, values=(task.values - origin) / unit))
    trees = found.estimator
    assert isinstance(trees, ValueTrees)
    trees = replace(trees, offset=origin + unit * trees.offset, scale=unit * trees.scale)
    return replace(found, estimator=trees)


def fit_value_forest(task: Task, parameters: "Forest") -> Fit:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(
        parameters.trees,
        max_depth=parameters.max_depth,
        min_samples_leaf=parameters.min_leaf,
        min_samples_split=parameters.min_split,
        max_features=parameters.features_per_split(task.features.shape[1]),
        random_state=task.seed,
        n_jobs=task.workers,
    ).fit(task.features, task.values, task.weights)
    findings = _out_of_bag(forest, task) if task.final else {}
    return Fit(from_sklearn(forest), "sklearn", "cpu", findings)


def _out_of_bag(forest: Any, task: Task) -> dict[str, float]:
    """Each sample is judged by the trees that did not draw it, if there are any."""
    sums, judges = np.zeros((2, len(task.features)))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        left_out = np.flatnonzero(np.bincount(drawn, minlength=len(sums)) == 0)
        sums[left_out] += tree.tree_.predict(task.features[left_out].astype(np.float32))[:, 0]
        judges[left_out] += 1
    observed = task.target[judged := judges > 0]
    if not (len(observed) and observed.var()):
        return {}
    mse = np.mean((sums[judged] / judges[judged] - observed) ** 2)
    return {"oob_r2": float(1 - mse / observed.var())}
