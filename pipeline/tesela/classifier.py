"""A trained model as users hold it."""

import math
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.cluster import cluster_for
from tesela.devices import Device, Gpu, choose_device, device_of
from tesela.engine import Prediction, cpu_seconds
from tesela.engine.deciding import DecidingEngine
from tesela.engine.rows import as_rows, look_up, predict_rows
from tesela.errors import ModelError, SettingsError
from tesela.layers import APPLICABILITY, LAYERS
from tesela.model.decision import Decision
from tesela.model.file import write_model
from tesela.model.model import Model
from tesela.outputs import check_outputs, staged
from tesela.scikit.scorable import Scorable
from tesela.shown import Shown

if TYPE_CHECKING:
    import xarray as xr

    from tesela.mapping.dissimilarity import Dissimilarity
    from tesela.mapping.finishing import FinishedTiles
    from tesela.scene.scene import Scene
    from tesela.settings import Settings


class Classifier(Model, Shown, Scorable):
    """Get one from `tesela.train` or `tesela.load_model`."""

    map_layer = "codes"

    @classmethod
    def of(cls, model: Model) -> "Classifier":
        from tesela.regressor import Regressor

        return (Regressor if model.is_regression else cls)(**vars(model))

    @property
    def classes(self) -> np.ndarray:
        """The class codes, in the order of the columns of `predict_proba`."""
        return self.legend.codes

    @property
    def quantity(self) -> str | None:
        """What a regression predicts."""
        return self.legend.names[0] if self.is_regression else None

    def predict(self, features: Any) -> np.ndarray:
        """The class code of each row of a (pixels, features) array. NaN counts as missing.

        `features` names its columns; a DataFrame's are found by those names. A CuPy array is
        classified on its GPU, and gives a CuPy array.
        """
        best = self._predict(features, probabilities=False).best
        return look_up(self.classes, best)

    def predict_proba(self, features: Any) -> np.ndarray:
        """The (pixels, classes) probabilities of an array such as `predict` takes."""
        probabilities = self._predict(features, probabilities=True).probabilities
        assert probabilities is not None
        return probabilities.T

    def classify(self, image: Any, **settings: Any) -> "xr.DataArray":
        """A lazy, georeferenced map of a scene, raster files or an xarray object.

        It holds the classes, unless one of `probabilities`, `confidence`, `margin`, `entropy` and
        `applicability` is True.
        """
        from tesela.budget import Budget
        from tesela.mapping.lazy import lazy_map
        from tesela.scene.arrays import with_coordinates_of
        from tesela.scene.opening import as_scene

        asked = {name: value for name in LAYERS if (value := settings.pop(name, None))}
        if len(asked) > 1 or any(isinstance(value, str | os.PathLike) for value in asked.values()):
            raise SettingsError(
                f"A lazy map is one layer, such as entropy=True, and cannot be {asked}. "
                "tesela.classify writes several, each to its file."
            )
        scene, job = as_scene(image, settings)
        extras = tuple(asked)
        result = lazy_map(self.for_tiles(scene, job, extras)[0], Budget.of(job))
        is_regridded = job.aoi or job.grid or job.crs or job.resolution
        return (
            with_coordinates_of(image, result)
            if hasattr(image, "coords") and not is_regridded
            else result
        )

    def for_tiles(
        self, scene: "Scene", settings: "Settings", extras: tuple[str, ...]
    ) -> tuple["FinishedTiles", Device]:
        """Bind the model to a scene, having checked that the two fit, and to a device."""
        from tesela.binding import suited
        from tesela.budget import Budget
        from tesela.mapping.finishing import FinishedTiles, needed_layers
        from tesela.mapping.tile import TileClassifier

        if self.decision.smoothing > 1 and not settings.smooth_probabilities:
            settings = settings.model_copy(update={"smooth_probabilities": self.decision.smoothing})
        dissimilarity = self._dissimilarity if APPLICABILITY in extras else None
        scene, recipe = suited(scene, self.bands, self.recipe, settings)
        seconds = (
            cpu_seconds(self.estimator, math.prod(scene.grid.shape)) / Budget.of(settings).workers
        )
        size = sum(getattr(part, "nbytes", 0) for part in vars(self.estimator).values())
        is_remote = settings.device == "auto" and cluster_for(settings.scheduler)  # GPUs unknown
        device = choose_device(
            "cpu" if is_remote else settings.device, "Classifying", seconds, size
        )
        device = Gpu(0) if settings.gpus > 1 else device  # dask-cuda makes each worker's its first
        layers = needed_layers(settings, extras)
        engine = self._engine(device, self.legend.cutoffs(settings.threshold))
        tiles = TileClassifier(scene, engine, self.legend, layers, recipe, dissimilarity)
        return FinishedTiles.of(tiles, settings, extras), device

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        check_outputs([Path(path)], [], overwrite)
        with staged([Path(path)]) as (draft,):
            write_model(self, draft)

    def rules(self, levels: int | None = None) -> str:
        """A single tree's rules as text, down to so many levels."""
        from tesela.rules import as_text

        return as_text(self, levels)

    def save_rules(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a single tree's rules as text (.txt) or as a picture (.svg)."""
        from tesela.rules import write_rules

        write_rules(self, Path(path), overwrite)

    def __repr__(self) -> str:
        size = f"{len(self.features)} features, {len(self.legend)} classes"
        return f"<Tesela {self.provenance.algorithm} model: {size}>"

    @cached_property
    def _dissimilarity(self) -> "Dissimilarity":
        from tesela.mapping.dissimilarity import Dissimilarity

        if not self.applicability:
            raise ModelError(
                "This model has no area of applicability: it was imported, or its samples were "
                "all alike. Leave out --applicability, or train a model with `tesela train`."
            )
        return Dissimilarity(self.applicability)

    @cached_property
    def _engines(self) -> dict[tuple[Device, Decision], DecidingEngine]:
        return {}

    def _engine(self, device: Device, cutoffs: tuple[float | None, ...] = ()) -> DecidingEngine:
        key = device, replace(self.decision, cutoffs=cutoffs or self.decision.cutoffs)
        if key not in self._engines:
            self._engines[key] = DecidingEngine(self.estimator, key[1], device)
        return self._engines[key]

    def _predict(self, features: Any, probabilities: bool) -> Prediction:
        rows = as_rows(features, self)
        return predict_rows(self._engine(device_of(rows)), rows, probabilities=probabilities)
