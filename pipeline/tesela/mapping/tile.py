"""Classify one tile: read, mask, compute features, predict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.devices import CPU
from tesela.engine import Engine, gpu_pixel_bytes
from tesela.engine.deciding import DecidingEngine
from tesela.errors import DeviceError
from tesela.features.recipe import Recipe
from tesela.features.stack import Stack
from tesela.layers import APPLICABILITY, derived, need_probabilities
from tesela.legend import Legend
from tesela.model.decision import Decision
from tesela.model.trees import Trees
from tesela.scene.scene import Scene

if TYPE_CHECKING:
    from tesela.mapping.dissimilarity import Dissimilarity

_TILE_PIXELS = 2**22  # larger tiles make more alike packets, but the gain levels off here
_GPU_SHARE = 0.4  # of free memory; CuPy's pool holds on to blocks of several sizes


class Tile(NamedTuple):
    """`layers` has the codes, and whichever of `LAYERS` were asked for."""

    layers: dict[str, np.ndarray]
    counts: np.ndarray  # the pixels of each class
    fill: np.ndarray | None = None  # the pixels taken for undeclared fill
    specks: int = 0  # pixels left in patches under the minimum mapping unit

    @property
    def outside(self) -> int:
        """The pixels outside the area of applicability, if that was asked for."""
        layer = self.layers.get(APPLICABILITY)
        return 0 if layer is None else int(np.count_nonzero(layer[1] == 1))


@dataclass(frozen=True)
class TileClassifier:
    scene: Scene  # bound to the model's bands
    engine: DecidingEngine
    legend: Legend
    extras: tuple[str, ...] = ()  # of `LAYERS`
    recipe: Recipe | None = None
    dissimilarity: "Dissimilarity | None" = None  # where applicability is among the extras

    @property
    def decision(self) -> Decision:
        return self.engine.decision

    @cached_property
    def stack(self) -> Stack:
        """It leaves out the features that no tree tests."""
        estimator = self.engine.estimator
        if not isinstance(estimator, Trees):
            return Stack(self.scene, self.recipe)
        used = np.flatnonzero(np.bincount(estimator.feature))
        if self.dissimilarity:
            used = np.union1d(used, self.dissimilarity.area.columns)
        return Stack(self.scene, self.recipe, used.tolist())

    def tile_shape(self, budget: Budget) -> tuple[int, int]:
        bins = 5 * self.engine.estimator.n_features + 32  # and the order of pixels
        scores = 12 * len(self.legend) + 12 * len(self.extras)
        scores *= bool(self.extras) or not self.engine.is_in_kernel
        pixel_bytes = self.stack.pixel_bytes + bins + scores
        if free := self.engine.device.free_bytes():
            on_gpu = pixel_bytes + gpu_pixel_bytes(self.engine.estimator, bool(self.extras))
            pixels = int(free * _GPU_SHARE) // on_gpu
            budget = replace(budget, memory=min(budget.memory, pixels * pixel_bytes))
        return self.stack.tile_shape(budget, bins + scores, _TILE_PIXELS)

    def __call__(self, window: Window) -> Tile:
        try:
            return self._classify(window)
        except MemoryError as error:
            if self.engine.device == CPU:
                raise
            raise DeviceError(
                f"Classifying on the GPU ran out of memory ({error}). "
                "Lower --tile-size or --workers, or use --device cpu."
            ) from None

    def _classify(self, window: Window) -> Tile:
        """Only the stored bands and their mask go to the device, and only the results come back."""
        patch = self.stack.read(window)
        engine = self.engine if patch.valid.any() else Engine(self.engine.estimator, CPU)
        device, xp, shape = engine.device, engine.device.xp, patch.valid.shape
        with device.working():
            valid = None if patch.valid.all() else xp.flatnonzero(xp.asarray(patch.valid))
            features = self.stack.compute(patch, valid, xp)
            best, chances = engine.predict(features, probabilities=need_probabilities(self.extras))
            layers = {"codes": xp.asarray(self.legend.codes.astype(self.legend.dtype))[best]}
            layers |= derived(self.extras, xp, chances, best)
            if self.dissimilarity:  # on the CPU, whatever the device
                weighed = device.download(features[xp.asarray(self.dissimilarity.area.columns)])
                layers[APPLICABILITY] = xp.asarray(self.dissimilarity(weighed))
            for name, values in layers.items():
                if valid is not None:
                    nodata = self.legend.nodata if name == "codes" else np.nan
                    values = _spread(xp, values, valid, patch.valid.size, nodata)
                layers[name] = device.download(values).reshape(*values.shape[:-1], *shape)
            counts = device.download(xp.bincount(best, minlength=len(self.legend)))
        fill = patch.pixels.fill
        return Tile(layers, counts, None if fill is None else patch.within(fill))


def _spread(xp: Any, values: np.ndarray, valid: np.ndarray, size: int, nodata: float) -> np.ndarray:
    """Put the valid pixels' values back among all the pixels."""
    whole = xp.full((*values.shape[:-1], size), nodata, values.dtype)
    whole[..., valid] = values
    return whole
