"""A trained model of a quantity, as users hold it."""

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from tesela.classifier import Classifier
from tesela.devices import Device, device_of
from tesela.engine.rows import as_rows
from tesela.engine.values import ValueEngine
from tesela.errors import ModelError
from tesela.layers import VALUES
from tesela.model.value_trees import ValueTrees
from tesela.settings.regression import refuse_what_needs_classes

if TYPE_CHECKING:
    from sklearn.utils import Tags

    from tesela.mapping.finishing import FinishedTiles
    from tesela.scene.scene import Scene
    from tesela.settings import Settings


class Regressor(Classifier):
    """Its legend has one entry, which names the quantity. Its maps are float32."""

    estimator: ValueTrees
    map_layer = VALUES

    def predict(self, features: Any) -> np.ndarray:
        """The float64 value of each row of a (pixels, features) array, from NumPy or CuPy."""
        rows = as_rows(features, self)
        return self._value_engine(device_of(rows), np.float64).of_rows(rows)

    def predict_proba(self, features: Any) -> NoReturn:
        raise ModelError(f"A regression of {self.quantity} has no probabilities. Call `predict`.")

    def score(self, X: Any, y: Any) -> float:
        """R2, as for any regressor of scikit-learn."""
        from sklearn.metrics import r2_score

        return r2_score(y, self.predict(X))

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import RegressorTags

        own: dict[str, Any] = {"classifier_tags": None, "regressor_tags": RegressorTags()}
        return replace(super().__sklearn_tags__(), estimator_type="regressor", **own)

    def for_tiles(
        self, scene: "Scene", settings: "Settings", extras: tuple[str, ...]
    ) -> tuple["FinishedTiles", Device]:
        refuse_what_needs_classes(settings, extras)
        return super().for_tiles(scene, settings, (*extras, VALUES))

    def rules(self, levels: int | None = None) -> NoReturn:
        raise ModelError(f"Only a tree of classes has rules, and this predicts {self.quantity}.")

    def save_rules(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> NoReturn:
        self.rules()

    def __repr__(self) -> str:
        size = f"{self.quantity} from {len(self.features)} features"
        return f"<Tesela {self.provenance.algorithm} regression: {size}>"

    def _engine(self, device: Device, cutoffs: tuple[float | None, ...] = ()) -> ValueEngine:
        return self._value_engine(device, np.float32)

    @cached_property
    def _value_engines(self) -> dict[tuple[Device, type], ValueEngine]:
        return {}

    def _value_engine(self, device: Device, dtype: type) -> ValueEngine:
        engine = ValueEngine(self.estimator, device, dtype)  # laid out only on its first use
        return self._value_engines.setdefault((device, dtype), engine)
