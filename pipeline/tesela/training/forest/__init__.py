"""Random forests and bagged trees: Tesela's own on the CPU, and cuML's on a GPU."""

from typing import TYPE_CHECKING

from tesela.training.convert import from_treelite
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Forest

# cuML splits on quantiles. This is the most that it takes; fewer cost accuracy on 16-bit bands.
_QUANTILES = 1024
_STREAMS = 4
_HISTOGRAM_BYTES = 2**31  # at most, and at most half of the free memory
_BYTES_PER_BIN = 160  # for each class and node: ten features at a time, 16 bytes each


def fit_forest(task: Task, parameters: "Forest") -> Fit:
    """Both take weights as the chances of being drawn into a tree's bootstrap sample."""
    if task.device.name == "cuda":
        return _with_cuml(task, parameters)
    from tesela.training.forest.cpu import fit_on_cpu  # Numba is slow to import

    return fit_on_cpu(task, parameters)


def node_bytes(task: Task) -> int:
    """The histograms with which cuML splits one node in each of its streams."""
    return _STREAMS * _QUANTILES * task.n_classes * _BYTES_PER_BIN


def _with_cuml(task: Task, parameters: "Forest") -> Fit:
    from cuml.ensemble import RandomForestClassifier

    from tesela.training.forest.out_of_bag import out_of_bag_error

    samples, features = task.features.shape
    room = min(((task.device.free_bytes() or 0) - task.features.nbytes) // 2, _HISTOGRAM_BYTES)
    # For its out-of-bag error, cuML holds every tree's answer for every sample.
    reports = task.final and 4 * samples * parameters.trees * task.n_classes < room
    forest = RandomForestClassifier(
        n_estimators=parameters.trees,
        max_depth=parameters.max_depth,
        min_samples_leaf=parameters.min_leaf,
        min_samples_split=parameters.min_split,
        min_impurity_decrease=0.0,
        bootstrap=True,
        random_state=task.seed,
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
    findings = out_of_bag_error(forest.oob_decision_function_, task) if reports else {}
    return Fit(from_treelite(forest.as_treelite(), task.n_classes), "cuml", "cuda", findings)
