"""From the one score of a quantity's trees to its value, on either device."""

from typing import Any

import numpy as np

from tesela.devices import CPU, Device
from tesela.engine import Prediction
from tesela.engine.deciding import DecidingEngine
from tesela.engine.rows import predict_rows
from tesela.model.decision import Decision
from tesela.model.value_trees import ValueTrees


class ValueEngine(DecidingEngine):
    """A prediction has the (1, pixels) values in place of probabilities."""

    estimator: ValueTrees

    def __init__(self, trees: ValueTrees, device: Device = CPU, dtype: type = np.float64) -> None:
        super().__init__(trees, Decision(), device)
        self._dtype = dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return ValueEngine, (self.estimator, self.device, self._dtype)

    def predict(self, features: np.ndarray, *, probabilities: bool = True) -> Prediction:
        trees, (best, sums) = self.estimator, self.scores(features)
        values = sums.T.astype(np.float64) * (trees.scale / trees.unit) + trees.offset
        return Prediction(best, values.astype(self._dtype))

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """The value of each of (pixels, features)."""
        values = predict_rows(self, rows).probabilities
        assert values is not None
        return values[0]
