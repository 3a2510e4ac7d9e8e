"""AdaBoost, through scikit-learn: for each class against the rest, or for all at once (SAMME)."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tesela.training.assembly import PlainTree, assemble
from tesela.training.convert import voting_trees
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import AdaBoost

_LOWEST = -1e30  # stands for a missing value, which scikit-learn's AdaBoost refuses
_FLAWLESS = 10.0  # the weight of a first tree that makes no error; scikit-learn gives it 1


def fit_adaboost(task: Task, parameters: "AdaBoost") -> Fit:
    """Probabilities are the softmax of the weighted votes, which estimate log-odds.

    scikit-learn's own have the same order, but are flattened until all classes seem alike.
    """
    has_gaps, own = np.isnan(task.features).any(axis=0), np.eye(task.n_classes)
    task = replace(task, features=np.nan_to_num(task.features, nan=_LOWEST))
    if parameters.multiclass == "samme" or task.n_classes == 2:
        trees = _boost(task, task.classes, own, parameters)
    else:
        votes = [(task.classes == k, np.stack([-own[k], own[k]])) for k in range(task.n_classes)]
        trees = [tree for each in votes for tree in _boost(task, *each, parameters)]
    model = assemble(trees, len(has_gaps), np.zeros(task.n_classes), averaged=False)
    model = replace(model, missing_left=model.missing_left | has_gaps[model.feature])
    return Fit(model, "sklearn", "cpu")


def _boost(
    task: Task, target: np.ndarray, votes: np.ndarray, parameters: "AdaBoost"
) -> list[PlainTree]:
    """`votes` has what a vote for each target adds to each class."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    boosted = AdaBoostClassifier(
        DecisionTreeClassifier(
            max_depth=parameters.max_depth, min_samples_leaf=parameters.min_leaf
        ),
        n_estimators=parameters.trees,
        learning_rate=parameters.learning_rate,
        random_state=task.seed,
    )
    try:
        boosted.fit(task.features, target, task.weights)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return [PlainTree.empty()]
    return voting_trees(boosted, votes * (1 if boosted.estimator_errors_[0] else _FLAWLESS))
