"""Gradient boosting on histograms, through scikit-learn."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.training.convert import from_histogram_boosting
from tesela.training.learners.stopping import choose_rounds
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import GradientBoosting


def fit_gradient_boosting(task: Task, parameters: "GradientBoosting") -> Fit:
    def best_rounds(train: Task, test: Task) -> int:
        held_out = {
            "X_val": test.features,
            "y_val": test.target,
            "sample_weight_val": test.weights,
        }
        boosted = _boost(train, parameters, parameters.max_trees, **held_out)
        return int(np.argmax(boosted.validation_score_))

    rounds = choose_rounds(task, parameters, best_rounds)
    trees = from_histogram_boosting(_boost(task, parameters, rounds))
    return Fit(trees, "sklearn", "cpu", {"rounds": rounds})


def _boost(task: Task, parameters: "GradientBoosting", rounds: int, **held_out: Any) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    if (is_empty := np.isnan(task.features).all(axis=0)).any():  # which cannot be binned
        task = replace(task, features=np.where(is_empty, 0, task.features))
    kind = HistGradientBoostingRegressor if task.is_regression else HistGradientBoostingClassifier
    loss = "squared_error" if task.is_regression else "log_loss"
    boosted = kind(
        loss=loss if parameters.subsample == 1 else _drawing_loss(task, parameters.subsample),
        max_iter=rounds,
        learning_rate=parameters.learning_rate,
        max_depth=parameters.max_depth,
        max_leaf_nodes=parameters.max_leaves,
        min_samples_leaf=parameters.min_leaf or int(np.clip(len(task.classes) // 50, 1, 20)),
        max_features=parameters.feature_share,
        l2_regularization=parameters.l2,
        max_bins=parameters.bins,
        early_stopping=bool(held_out),
        n_iter_no_change=parameters.patience,
        random_state=task.seed,
    )
    with threadpool_limits(task.workers, "openmp"):
        return boosted.fit(task.features, task.target, task.weights, **held_out)


def _drawing_loss(task: Task, share: float) -> Any:
    """The usual loss, with the gradients of only a random share of the samples in each round.

    scikit-learn's booster has no subsampling of its own.
    """
    from sklearn._loss import HalfBinomialLoss, HalfMultinomialLoss, HalfSquaredError

    if task.is_regression:
        loss = HalfSquaredError(task.sample_weights)  # with weights, its Hessians may vary
    elif task.n_classes > 2:
        loss = HalfMultinomialLoss(n_classes=task.n_classes)
    else:
        loss = HalfBinomialLoss()
    of_all, random = loss.gradient_hessian, np.random.default_rng(task.seed)

    def of_some(sample_weight: np.ndarray | None, **others: Any) -> Any:
        drawn = random.random(len(task.classes)) < share
        return of_all(sample_weight=drawn * task.sample_weights.astype(float), **others)

    loss.gradient_hessian = of_some
    return loss
