"""Tesela's learners as one scikit-learn classifier."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tesela.budget import Budget
from tesela.engine import Prediction
from tesela.engine.deciding import DecidingEngine
from tesela.engine.rows import predict_rows
from tesela.errors import LabelError, SettingsError
from tesela.legend import require_few_classes
from tesela.model.decision import Decision
from tesela.settings import Settings
from tesela.training.imbalance import TUNED, balanced
from tesela.training.learners.dispatch import fit_estimator, training_device
from tesela.training.task import Task

_ARRAYS: dict[str, Any] = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class Estimator(ClassifierMixin, BaseEstimator):
    """Any one algorithm, on a table in which NaN is missing.

    Further keywords are the algorithm's parameters, as in `Estimator("rf", trees=200)`.
    """

    def __init__(
        self,
        algorithm: str = "rf",
        *,
        imbalance: str = "none",
        seed: int = 0,
        device: str = "cpu",
        workers: int | None = None,
        **parameters: Any,
    ) -> None:
        self.algorithm, self.imbalance, self.seed = algorithm, imbalance, seed
        self.device, self.workers, self._parameters = device, workers, parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._parameters

    def set_params(self, **params: Any) -> Self:
        """A name that the algorithm does not know is refused by `fit`."""
        own = {name: params.pop(name) for name in super().get_params().keys() & params.keys()}
        self._parameters = self._parameters | params
        return super().set_params(**own)

    def fit(self, X: Any, y: Any) -> Self:
        settings = Settings.of(**super().get_params(), set=self._parameters, cv=0)
        if settings.searches or settings.remedy in TUNED:
            wish = "auto" if settings.searches else settings.remedy
            raise SettingsError(f"'{wish}' needs the places of the samples. Use tesela.train.")
        X, y = validate_data(self, X, y, **_ARRAYS)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) < 2:
            raise LabelError(f"y has only one class, {self.classes_[0]}. Training needs two.")
        require_few_classes(count, "y")
        task = Task(X, classes, count, seed=settings.seed, workers=Budget.of(settings).workers)
        task = balanced(replace(task, final=False), np.ones(count), settings.remedy)
        device = training_device(settings.device, task, settings.parameters)
        fit = fit_estimator(replace(task, device=device), settings.parameters)
        self.engine_ = DecidingEngine(fit.estimator, Decision())
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self._predict(X, probabilities=False).best
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._predict(X, probabilities=True).probabilities
        assert probabilities is not None
        return probabilities.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _predict(self, X: Any, probabilities: bool) -> Prediction:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **_ARRAYS)
        return predict_rows(self.engine_, rows, probabilities=probabilities)
