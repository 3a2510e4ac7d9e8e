"""Logistic regression on standardised features, through scikit-learn."""

import logging
import warnings
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from tesela.errors import SettingsError
from tesela.model.quadratic import Quadratic
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import Logistic

_MOST_PAIRED = 64  # classes; they make 2,016 pairs
_ITERATIONS = 1000
_NEWTON_SIZE = 400  # coefficients, up to which Newton's method is the quicker

log = logging.getLogger(__name__)


def fit_logistic(task: Task, parameters: "Logistic") -> Fit:
    """A missing value counts as its feature's mean, in training and after."""
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of an empty feature
        scaler = StandardScaler(copy=False)
        rows = np.nan_to_num(scaler.fit_transform(task.features.astype(np.float64)), copy=False)
    mean, spread = np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.scale_, nan=1)
    classes, weights = task.classes, task.sample_weights
    link = parameters.multiclass if task.n_classes > 2 else "multinomial"
    if link == "one-vs-one" and task.n_classes > _MOST_PAIRED:
        raise SettingsError(
            f"One-vs-one takes up to {_MOST_PAIRED} classes, and there are {task.n_classes}. "
            "Use multiclass=multinomial."
        )

    def solve(target: np.ndarray, among: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        return _solve(rows[among], target[among], weights[among], parameters.l2, task.final)

    with threadpool_limits(1):  # BLAS would add in another order with each number of threads
        if link == "one-vs-rest":
            found = [solve(classes == k) for k in range(task.n_classes)]
        elif link == "one-vs-one":
            pairs = combinations(range(task.n_classes), 2)
            found = [solve(classes == i, (classes == i) | (classes == j)) for i, j in pairs]
        elif task.n_classes == 2:
            found = [np.zeros(len(mean) + 1), solve(classes)]
        else:
            found = [solve(classes)]
    lines = np.vstack(found)
    terms = np.zeros((len(lines), len(mean), 4))
    terms[..., 0], terms[..., 2] = mean, lines[:, 1:] / spread
    model = Quadratic(lines[:, 0].copy(), terms, "softmax" if link == "multinomial" else link)
    return Fit(model, "sklearn", "cpu")


def _solve(
    rows: np.ndarray, target: np.ndarray, weights: np.ndarray, l2: float, reports: bool
) -> np.ndarray:
    """For each score, its intercept and then its coefficients."""
    from sklearn.linear_model import LogisticRegression

    is_small = rows.shape[1] * (int(target.max()) + 1) <= _NEWTON_SIZE
    solver = "newton-cholesky" if is_small else "lbfgs"
    model = LogisticRegression(
        C=1 / l2, solver=solver, max_iter=_ITERATIONS, tol=1e-6 if is_small else 1e-4
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows, target, weights)
    if reports and model.n_iter_.max() >= _ITERATIONS:
        log.warning(f"Logistic regression had not settled after {_ITERATIONS:,} steps. Raise l2.")
    return np.column_stack([model.intercept_, model.coef_])
