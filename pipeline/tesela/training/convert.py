"""A library's fitted trees as Tesela's plain arrays."""

from typing import Any

import numpy as np

from tesela.model.trees import Trees
from tesela.training.assembly import PlainTree, assemble, at_most

_LESS_THAN = 2  # Treelite's code for `<`


def from_sklearn(forest: Any) -> Trees:
    """Convert a scikit-learn tree, or a forest of them."""
    trees = [
        _sklearn_tree(each, _leaves(each)) for each in getattr(forest, "estimators_", [forest])
    ]
    return assemble(trees, forest.n_features_in_, np.zeros(_scores(forest)), averaged=True)


def from_bagging(bag: Any) -> Trees:
    """Each of its trees knows only the features and classes that it drew."""
    trees = []
    for tree, features in zip(bag.estimators_, bag.estimators_features_, strict=True):
        leaves = _leaves(tree) @ np.eye(_scores(bag))[getattr(tree, "classes_", [0])]
        trees.append(_sklearn_tree(tree, leaves, features=features))
    return assemble(trees, bag.n_features_in_, np.zeros(_scores(bag)), averaged=True)


def from_adaboost(boosted: Any) -> Trees:
    classes, total = boosted.n_classes_, boosted.estimator_weights_.sum()
    votes = np.eye(classes) * classes / max(classes - 1, 1) ** 2 / total
    trees = voting_trees(boosted, votes)
    return assemble(trees, boosted.n_features_in_, np.zeros(classes), averaged=False)


def voting_trees(boosted: Any, votes: np.ndarray) -> list[PlainTree]:
    """AdaBoost's trees. A leaf holds the row of `votes` for its class, times its tree's weight."""
    return [
        _sklearn_tree(tree, votes[_leaves(tree).argmax(axis=1)] * weight)
        for tree, weight in zip(boosted.estimators_, boosted.estimator_weights_, strict=False)
    ]


def from_gradient_boosting(boosted: Any) -> Trees:
    scale = 2 if boosted.loss == "exponential" else 1  # which fits half the log-odds
    start = boosted._raw_predict_init(np.zeros((1, boosted.n_features_in_)))
    base, first = _margins(start[0] * scale, _scores(boosted))
    trees = [
        _sklearn_tree(tree, _leaves(tree) * boosted.learning_rate * scale, k)
        for each_round in boosted.estimators_
        for k, tree in enumerate(each_round, first)
    ]
    return assemble(trees, boosted.n_features_in_, base, averaged=False)


def from_histogram_boosting(boosted: Any) -> Trees:
    base, first = _margins(boosted._baseline_prediction[0], _scores(boosted))
    trees = [
        _histogram_tree(tree.nodes, k)
        for each_round in boosted._predictors
        for k, tree in enumerate(each_round, first)
    ]
    return assemble(trees, boosted.n_features_in_, base, averaged=False)


def from_treelite(model: Any, n_classes: int) -> Trees:
    """Convert a forest of probabilities, or an ensemble of margins. One class is a quantity."""
    header = model.get_header_accessor().get_field
    base, first = _margins(np.array(header("base_scores"), np.float64), n_classes)
    tree_class = np.array(header("class_id")) + first
    is_mean = bool(header("average_tree_output")[0])
    has_margins = header("postprocessor") in ("sigmoid", "softmax")
    scale = float(header("sigmoid_alpha")[0]) if first else 1.0
    if is_mean and has_margins:
        scale /= len(tree_class) / (n_classes - first)
    trees = [
        _treelite_tree(model.get_tree_accessor(i).get_field, k, scale)
        for i, k in enumerate(tree_class)
    ]
    return assemble(trees, model.num_feature, base, averaged=is_mean and not has_margins)


def _scores(fitted: Any) -> int:
    """A regressor has one."""
    return len(getattr(fitted, "classes_", [0]))


def _margins(base: np.ndarray, scores: int) -> tuple[np.ndarray, int]:
    """Every class's base, and the first class with trees: softmax(0, x) is the sigmoid of x."""
    return (np.append(0.0, base), 1) if len(base) < scores else (base, 0)


def _leaves(fitted: Any) -> np.ndarray:
    return fitted.tree_.value[fitted.tree_.children_left < 0, 0]


def _sklearn_tree(
    fitted: Any, leaves: np.ndarray, first_class: int = 0, features: np.ndarray | None = None
) -> PlainTree:
    tree = fitted.tree_
    return PlainTree.of(
        np.column_stack([tree.children_left, tree.children_right]),
        tree.feature if features is None else features[tree.feature.clip(0)],
        at_most(tree.threshold),
        tree.missing_go_to_left,
        leaves,
        first_class,
    )


def _histogram_tree(nodes: np.ndarray, tree_class: int) -> PlainTree:
    is_leaf = nodes["is_leaf"].astype(bool)
    children = np.column_stack([nodes["left"], nodes["right"]]).astype(int)
    return PlainTree.of(
        np.where(is_leaf[:, None], -1, children),
        nodes["feature_idx"],
        at_most(nodes["num_threshold"]),
        nodes["missing_go_to_left"],
        nodes["value"][is_leaf, None],
        tree_class,
    )


def _treelite_tree(field: Any, tree_class: int, scale: float) -> PlainTree:
    is_leaf = field("cleft") < 0
    if tree_class < 0:  # each leaf holds a value for every class
        begin, end = (
            field(f"leaf_vector_{edge}")[is_leaf].astype(int) for edge in ("begin", "end")
        )
        leaves = field("leaf_vector")[begin[:, None] + np.arange(end[0] - begin[0])]
    else:
        leaves = field("leaf_value")[is_leaf, None]
    return PlainTree.of(
        np.column_stack([field("cleft"), field("cright")]),
        field("split_index"),
        at_most(field("threshold"), strict=field("cmp") == _LESS_THAN),
        field("default_left"),
        leaves.astype(np.float64) * scale,
        max(tree_class, 0),
    )
