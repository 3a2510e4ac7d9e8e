"""Random forests and bagged trees, through scikit-learn on the CPU and cuML on a GPU."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.training.convert import from_sklearn, from_treelite
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Forest

# cuML splits on quantiles. This is the most that it takes; fewer cost accuracy on 16-bit bands.
_QUANTILES = 1024
_STREAMS = 4
_HISTOGRAM_BYTES = 2**31  # at most, and at most half of the free memory
_BYTES_PER_BIN = 160  # for each class and node: ten features at a time, 16 bytes each
_JUDGED = 20_000  # samples, which give the out-of-bag error a standard error under 0.004


def fit_forest(task: Task, parameters: "Forest") -> Fit:
    """Both libraries take weights as the chances of being drawn into a tree's bootstrap sample."""
    if task.device.name == "cuda":
        return _with_cuml(task, parameters)
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(
        **_common(task, parameters),
        criterion=parameters.criterion,
        max_features=parameters.features_per_split(task.features.shape[1]),
        max_leaf_nodes=None,
        n_jobs=task.workers,
    )
    forest.fit(task.features, task.classes, sample_weight=task.weights)
    findings = _out_of_bag(forest, task) if task.final else {}
    return Fit(from_sklearn(forest), "sklearn", "cpu", findings)


def _out_of_bag(forest: Any, task: Task) -> dict[str, float]:
    """The weighted error of some of the samples, each judged by the trees that did not draw it."""
    samples = len(task.classes)
    judged = np.sort(np.random.default_rng(task.seed).permutation(samples)[:_JUDGED])
    part, votes = task.rows(judged), np.zeros((len(judged), task.n_classes))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        left_out = np.flatnonzero(np.bincount(drawn, minlength=samples)[judged] == 0)
        votes[left_out] += tree.tree_.predict(part.features[left_out].astype(np.float32))
    return _out_of_bag_error(votes, part)


def _out_of_bag_error(votes: np.ndarray, task: Task) -> dict[str, float]:
    """A sample that every tree drew has no votes, and no say."""
    weights = task.sample_weights * votes.any(axis=1)
    if not weights.any():
        return {}
    return {"oob_error": float(np.average(votes.argmax(axis=1) != task.classes, weights=weights))}


def node_bytes(task: Task) -> int:
    """The histograms with which cuML splits one node in each of its streams."""
    return _STREAMS * _QUANTILES * task.n_classes * _BYTES_PER_BIN


def _with_cuml(task: Task, parameters: "Forest") -> Fit:
    from cuml.ensemble import RandomForestClassifier

    samples, features = task.features.shape
    room = min(((task.device.free_bytes() or 0) - task.features.nbytes) // 2, _HISTOGRAM_BYTES)
    # For its out-of-bag error, cuML holds every tree's answer for every sample.
    reports = task.final and 4 * samples * parameters.trees * task.n_classes < room
    forest = RandomForestClassifier(
        **_common(task, parameters),
        oob_score=reports,
        output_type="numpy",
        split_criterion=parameters.criterion,
        # cuML multiplies a share back in float32 and rounds down, which could lose a feature.
        max_features=min((parameters.features_per_split(features) + 0.01) / features, 1.0),
        max_leaves=-1,
        max_samples=1.0,
        n_bins=min(_QUANTILES, samples),
        max_batch_size=max(room // node_bytes(task), 1),
        n_streams=_STREAMS,
    )
    forest.fit(task.features, task.classes, sample_weight=task.weights)
    findings = _out_of_bag_error(forest.oob_decision_function_, task) if reports else {}
    return Fit(from_treelite(forest.as_treelite(), task.n_classes), "cuml", "cuda", findings)


def _common(task: Task, parameters: "Forest") -> dict[str, object]:
    return {
        "n_estimators": parameters.trees,
        "max_depth": parameters.max_depth,
        "min_samples_leaf": parameters.min_leaf,
        "min_samples_split": parameters.min_split,
        "min_impurity_decrease": 0.0,
        "bootstrap": True,
        "random_state": task.seed,
    }
