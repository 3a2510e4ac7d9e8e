"""What a learner is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from tesela.devices import CPU, Device
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

Split = tuple[np.ndarray, np.ndarray]  # the rows to train on, and the rows to test on


@dataclass(frozen=True)
class Task:
    features: np.ndarray  # (samples, features) float32, NaN where missing
    classes: np.ndarray  # 0 to n_classes - 1; each occurs
    n_classes: int
    weights: np.ndarray | None = None
    seed: int = 0
    workers: int = 1
    device: Device = CPU
    splits: Callable[[], list[Split]] | None = None  # spatial folds of these rows
    categorical: tuple[int, ...] = ()  # the features that hold codes
    final: bool = True  # False in validation, which skips what is only reported
    present: np.ndarray | None = None  # whether each class of the legend is here; by default all
    values: np.ndarray | None = None  # of a regression, whose samples are all of one class

    @property
    def is_regression(self) -> bool:
        return self.values is not None

    @property
    def target(self) -> np.ndarray:
        return self.classes if self.values is None else self.values

    @property
    def sample_weights(self) -> np.ndarray:
        return np.ones(len(self.classes)) if self.weights is None else self.weights

    def rows(self, rows: np.ndarray) -> "Task":
        """Some of the samples. Classes keep their numbers, so some may not occur."""
        weights, values = (None if x is None else x[rows] for x in (self.weights, self.values))
        part = replace(self, features=self.features[rows], classes=self.classes[rows])
        return replace(part, weights=weights, values=values, splits=None, final=False)

    def usable_splits(self) -> list[Split]:
        """Those that train on two classes or more, each testing only the classes it trains on."""
        usable = []
        for train, test in self.splits() if self.splits else ():
            seen = np.unique(self.classes[train])
            test = test[np.isin(self.classes[test], seen)]
            if len(seen) >= min(self.n_classes, 2) and len(test):
                usable.append((train, test))
        return usable


@dataclass(frozen=True)
class Fit:
    estimator: Trees | Quadratic
    library: str
    device: str  # where it really ran
    findings: dict[str, float] = field(default_factory=dict)  # such as the out-of-bag error
