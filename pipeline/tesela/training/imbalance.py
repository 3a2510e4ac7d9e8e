"""Even out the classes that a learner sees, by weighting or by resampling."""

import warnings
from dataclasses import replace

import numpy as np

from tesela.sampling.signatures import quantiles
from tesela.training.task import Task

TUNED = ("thresholds", "priors")  # these leave the samples alone, and move the decision

_FEWEST = 20  # samples that undersampling leaves, however rare the rarest class
_MOST_GROWTH = 4  # of the samples, by oversampling
_NEIGHBOURS = 5


def balanced(task: Task, stands_for: np.ndarray, imbalance: str) -> Task:
    """A sample of each class `stands_for` so many labelled pixels.

    With no remedy that is its weight, so that capping the largest classes does not shrink them
    on the map.
    """
    sizes = np.bincount(task.classes)
    if imbalance in ("none", "balanced"):
        weights = (stands_for if imbalance == "none" else 1 / sizes)[task.classes]
        return replace(task, weights=weights / weights.mean() if np.ptp(weights) else None)
    if imbalance in TUNED:
        return task
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler

    if imbalance == "undersample":
        sampler, wanted = RandomUnderSampler, np.minimum(sizes, max(sizes.min(), _FEWEST))
    else:
        level = min(sizes.max(), _MOST_GROWTH * sizes.sum() // len(sizes))
        sampler, wanted = RandomOverSampler, np.maximum(sizes, level)
    if imbalance == "smote":
        return _with_synthetic(task, wanted)
    return _taken(task, _drawn(sampler, task, wanted))


def _drawn(sampler: type, task: Task, wanted: np.ndarray) -> np.ndarray:
    rows = np.arange(len(task.classes))[:, None]
    drawing = sampler(sampling_strategy=dict(enumerate(wanted.tolist())), random_state=task.seed)
    return np.sort(drawing.fit_resample(rows, task.classes)[0][:, 0])


def _taken(task: Task, rows: np.ndarray) -> Task:
    """The task on these rows. A copy stays in the fold of its original."""

    def splits() -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
            for train, test in task.usable_splits()
        ]

    return replace(task, features=task.features[rows], classes=task.classes[rows], splits=splits)


def _with_synthetic(task: Task, wanted: np.ndarray) -> Task:
    """SMOTE, on standardised features so that their units do not pick the neighbours.

    A new sample takes its codes, its gaps and its fold from the nearest real one of its class.
    """
    from imblearn.over_sampling import SMOTE
    from sklearn.metrics import pairwise_distances_argmin

    middle = np.nan_to_num(quantiles(task.features, [0.5])[:, 0])
    filled = np.where(np.isnan(task.features), middle, task.features)
    spread = np.where(filled.std(axis=0) > 0, filled.std(axis=0), 1)
    points, is_code = (filled - middle) / spread, np.zeros(len(middle), bool)
    is_code[list(task.categorical)] = True
    parents, new = [np.arange(len(points))], [task.features]
    for k in np.flatnonzero(wanted > np.bincount(task.classes)):
        own = np.flatnonzero(task.classes == k)
        own = own.repeat(1 if len(own) > 1 else 2)
        more = wanted[k] - np.count_nonzero(task.classes == k)
        smote = SMOTE(
            sampling_strategy={1: len(own) + more},
            k_neighbors=min(_NEIGHBOURS, len(own) - 1),
            random_state=task.seed,
        )
        with warnings.catch_warnings(action="ignore"):  # it insists on a second class
            made = smote.fit_resample(points[[0, *own]], np.arange(len(own) + 1) > 0)[0][-more:]
        parents.append(own[pairwise_distances_argmin(made, points[own])])
        real = task.features[parents[-1]]
        new.append(np.where(is_code | np.isnan(real), real, made * spread + middle))
    features = np.concatenate(new, dtype=np.float32)
    return replace(_taken(task, np.concatenate(parents)), features=features)
