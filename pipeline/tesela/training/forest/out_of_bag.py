"""A forest's error on the samples that its trees did not draw."""

import numpy as np

from tesela.engine.cpu.jit import at, kernel
from tesela.training.assembly import PlainTree
from tesela.training.task import Task

_JUDGED = 20_000  # samples, which give the error a standard error under 0.004


class Ballot:
    """The votes for some of the samples, each by the trees that did not draw it."""

    def __init__(self, task: Task) -> None:
        shuffled = np.random.default_rng(task.seed).permutation(len(task.classes))
        self._rows = np.sort(shuffled[:_JUDGED])
        self._judged = task.rows(self._rows)
        self._features = np.ascontiguousarray(self._judged.features, np.float32)
        self._votes = np.zeros((len(self._rows), task.n_classes))

    def left_out(self, counts: np.ndarray) -> np.ndarray:
        """Those of the judged that a tree did not draw."""
        return np.flatnonzero(counts[self._rows] == 0)

    def add(self, tree: PlainTree, left_out: np.ndarray) -> None:
        splits = tree.feature, tree.threshold, tree.missing_left, tree.children
        leaves = np.append(0, np.cumsum(tree.values_per_leaf)), tree.value_class, tree.value
        node = np.full(len(left_out), 0 if len(tree.feature) else ~0)
        _vote(*splits, *leaves, self._features, left_out, node, self._votes)

    def findings(self) -> dict[str, float]:
        return out_of_bag_error(self._votes, self._judged)


def out_of_bag_error(votes: np.ndarray, task: Task) -> dict[str, float]:
    """A sample that every tree drew has no votes, and no say."""
    weights = task.sample_weights * votes.any(axis=1)
    if not weights.any():
        return {}
    return {"oob_error": float(np.average(votes.argmax(axis=1) != task.classes, weights=weights))}


@kernel
def _vote(
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    children: np.ndarray,
    value_start: np.ndarray,
    value_class: np.ndarray,
    value: np.ndarray,
    features: np.ndarray,
    rows: np.ndarray,
    node: np.ndarray,
    votes: np.ndarray,
) -> None:
    """The rows go down a level together, so that none waits for its own last step."""
    walking = len(rows)
    while walking:
        kept = 0
        for i in range(walking):
            row, here = at(rows[i]), node[i]
            if here < 0:
                for entry in range(value_start[~here], value_start[~here + 1]):
                    votes[row, value_class[entry]] += value[entry]
                continue
            x = features[row, at(feature[here])]
            left = x <= threshold[here] if np.isfinite(x) else missing_left[here]
            rows[at(kept)], node[at(kept)] = row, children[here, at(not left)]
            kept += 1
        walking = kept
