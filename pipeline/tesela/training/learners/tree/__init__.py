"""One decision tree, pruned as far as spatial folds say."""

from typing import TYPE_CHECKING

import numpy as np

from tesela.training.assembly import at_most
from tesela.training.learners.tree.pruning import Grown
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Tree

_QUINLANS = ("id3", "c4.5")
_ALPHAS = np.append(0, np.geomspace(1e-6, 0.1, 41))
_FEWEST_TESTED = 30  # samples


def fit_tree(task: Task, parameters: "Tree") -> Fit:
    grown, findings = _grow(task, parameters)
    if parameters.prune == "cv":
        alpha = findings["alpha"] = _best_alpha(grown, task, parameters)
    else:
        alpha = 0.0 if parameters.prune == "none" else parameters.prune or 0.0
    tree = grown.pruned(alpha, task.features.shape[1])
    library = "tesela" if parameters.criterion in _QUINLANS else "sklearn"
    return Fit(tree, library, "cpu", findings)


def _best_alpha(whole: Grown, task: Task, parameters: "Tree") -> float:
    """One tree is grown for each fold, and scored under every alpha at once. The root is kept."""
    splits = task.usable_splits()
    if sum(len(test) for _, test in splits) < _FEWEST_TESTED:
        return 0.0
    alphas = _ALPHAS[~whole.ends(_ALPHAS)[0] | (_ALPHAS == 0)]
    losses = sum(
        _grow(task.rows(train), parameters)[0].losses(task.rows(test), alphas)
        for train, test in splits
    )
    return float(alphas[np.argmin(losses)])


def _grow(task: Task, parameters: "Tree") -> tuple[Grown, dict[str, float]]:
    if parameters.criterion in _QUINLANS:
        from tesela.training.learners.tree.quinlan import grow

        return grow(task, parameters)
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    fitted = (DecisionTreeRegressor if task.is_regression else DecisionTreeClassifier)(
        criterion="squared_error" if task.is_regression else parameters.criterion,
        max_depth=parameters.max_depth,
        min_samples_leaf=parameters.min_leaf,
        min_samples_split=parameters.min_split,
        random_state=task.seed,
    ).fit(task.features, task.target, task.weights)
    tree = fitted.tree_
    shares = np.zeros((tree.node_count, task.n_classes))
    shares[:, getattr(fitted, "classes_", [0])] = tree.value[:, 0]
    # In a regression it is a share of the variance, so that a leaf's cost has no units.
    impurity = tree.impurity / (tree.impurity[0] or 1) if task.is_regression else tree.impurity
    return Grown(
        children=np.column_stack([tree.children_left, tree.children_right]),
        feature=tree.feature,
        threshold=at_most(tree.threshold),
        missing_left=tree.missing_go_to_left.astype(bool),
        shares=shares,
        risk=impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0],
        counted=np.ones(tree.node_count, bool),
    ), {}
