"""A trained model as users hold it."""

import math
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.cluster import cluster_for
from tesela.devices import CPU, Device, Gpu, choose_device, device_of
from tesela.engine import Engine, Prediction, cpu_seconds
from tesela.engine.rows import look_up, predict_rows
from tesela.errors import ImageError
from tesela.model.file import write_model
from tesela.model.model import Model
from tesela.outputs import check_outputs, staged

if TYPE_CHECKING:
    import xarray as xr

    from tesela.mapping.finishing import FinishedTiles
    from tesela.scene.scene import Scene
    from tesela.settings import Settings


class Classifier(Model):
    """Get one from `tesela.train` or `tesela.load_model`."""

    @classmethod
    def of(cls, model: Model) -> "Classifier":
        return cls(**vars(model))

    @property
    def classes(self) -> np.ndarray:
        """The class codes, in the order of the columns of `predict_proba`."""
        return self.legend.codes

    def predict(self, features: Any) -> np.ndarray:
        """The class code of each row of a (pixels, features) array. NaN counts as missing.

        `features` names its columns. A CuPy array is classified on its GPU, and gives a CuPy array.
        """
        best = self._predict(features, probabilities=False).best
        return look_up(self.classes, best)

    def predict_proba(self, features: Any) -> np.ndarray:
        """The (pixels, classes) probabilities of an array such as `predict` takes."""
        probabilities = self._predict(features, probabilities=True).probabilities
        assert probabilities is not None
        return probabilities.T

    def classify(
        self, image: Any, *, probabilities: bool = False, **settings: Any
    ) -> "xr.DataArray":
        """A lazy, georeferenced map of a scene, raster files or an xarray object."""
        from tesela.budget import Budget
        from tesela.mapping.lazy import lazy_map
        from tesela.scene.arrays import with_coordinates_of
        from tesela.scene.opening import as_scene

        scene, job = as_scene(image, settings)
        extras = ("probabilities",) if probabilities else ()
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
        from tesela.budget import Budget
        from tesela.mapping.finishing import FinishedTiles, needed_layers
        from tesela.mapping.fitting import suited
        from tesela.mapping.tile import TileClassifier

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
        tiles = TileClassifier(scene, self._engine(device), self.legend, layers, recipe)
        return FinishedTiles.of(tiles, settings, extras), device

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        check_outputs([Path(path)], [], overwrite)
        with staged([Path(path)]) as (draft,):
            write_model(self, draft)

    def __repr__(self) -> str:
        size = f"{len(self.features)} features, {len(self.legend)} classes"
        return f"<Tesela {self.provenance.algorithm} model: {size}>"

    @cached_property
    def _engines(self) -> dict[Device, Engine]:
        return {}

    def _engine(self, device: Device) -> Engine:
        return self._engines.setdefault(device, Engine(self.estimator, device))

    def _predict(self, features: Any, probabilities: bool) -> Prediction:
        if np.ma.isMA(features):
            features = np.ma.filled(features.astype(np.float32), np.nan)
        device = device_of(features)
        rows = np.asarray(features) if device == CPU else features
        width = self.estimator.n_features
        if rows.ndim != 2 or rows.shape[1] != width:
            raise ImageError(
                f"The model takes an array of shape (pixels, {width}), not {rows.shape}."
            )
        return predict_rows(self._engine(device), rows, probabilities=probabilities)
