"""A model's arrays and pixels' features in; best classes and probabilities out."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from tesela.devices import CPU, Device
from tesela.engine.links import coupled, linked
from tesela.engine.plain import score_plainly
from tesela.engine.rule import Rule
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

_PREPARING = threading.Lock()
_PLAIN_PATHS = 2**17  # of a pixel down a tree; walking so many costs less than preparing the trees
_CALL_PATHS = 2**12  # what a plain call costs besides


class Prediction(NamedTuple):
    best: np.ndarray  # (pixels,) uint16 index of the winning class
    probabilities: np.ndarray | None  # (classes, pixels) float32


class Engine:
    """Evaluates one model exactly. A pixel's result never depends on the pixels beside it.

    Arrays go in and come out on the engine's device. A `rule` changes which class is best, and
    neither the scores nor the probabilities.
    """

    def __init__(
        self, estimator: Trees | Quadratic, device: Device = CPU, rule: Rule | None = None
    ) -> None:
        self.estimator, self.device = estimator, device
        scores = len(estimator.base)
        self.rule = (rule or Rule.highest_score(scores)).checked(scores)
        self._scorer: Callable[..., None] | None = None
        self._plain_paths = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process lays the model out for itself."""
        return Engine, (self.estimator, self.device, self.rule)

    def predict(self, features: np.ndarray, *, probabilities: bool = False) -> Prediction:
        """Classify (features, pixels), as float32. NaN and infinity count as missing."""
        model, device = self.estimator, self.device
        if model.link == "one-vs-one":
            return Prediction(*coupled(self.scores, features, model, device, probabilities))
        best, scores = self.scores(features, keep=probabilities)
        return Prediction(best, linked(scores, model, device) if probabilities else None)

    def scores(self, features: np.ndarray, *, keep: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's best class, and its raw (pixels, classes) scores if they are to be kept."""
        if len(features) != self.estimator.n_features:
            raise ValueError(f"expected {self.estimator.n_features} features: {features.shape}")
        xp, pixels = self.device.xp, features.shape[1]
        kind = np.int32 if isinstance(self.estimator, Trees) else np.float64
        best = xp.empty(pixels, np.uint16)
        scores = xp.empty((pixels if keep else 0, len(self.estimator.base)), kind)
        if pixels:
            stays_by_pixel = self.device == CPU and features.flags.f_contiguous
            arrange = np.asfortranarray if stays_by_pixel else xp.ascontiguousarray
            self._scorer_for(pixels)(arrange(features, np.float32), best, scores)
        return best, scores

    def _scorer_for(self, pixels: int) -> Callable[..., None]:
        """A CPU walks its first few pixels plainly, in case there are no more."""
        if self._scorer is None and self.device == CPU and isinstance(self.estimator, Trees):
            trees = self.estimator
            values = trees.n_trees * len(trees.value) // int(trees.leaf_start[-1])  # for a pixel
            width = max(trees.n_trees, trees.n_classes, values // 8)  # eight cost about one path
            self._plain_paths += _CALL_PATHS + pixels * width
            if self._plain_paths <= _PLAIN_PATHS:
                return partial(score_plainly, self.estimator, self.rule)
        return self._prepared()

    def _prepared(self) -> Callable[..., None]:
        with _PREPARING:
            if self._scorer is None:
                backend = import_module(f"tesela.engine.{self.device.name}")
                is_trees = isinstance(self.estimator, Trees)
                scorer = backend.TreeScorer if is_trees else backend.QuadraticScorer
                model = self.estimator  # to a kernel, each score is a class
                model = model if is_trees else replace(model, link="softmax")
                self._scorer = scorer(model, self.rule)
            return self._scorer


def gpu_pixel_bytes(estimator: Trees | Quadratic, probabilities: bool) -> int:
    """At most how much GPU memory `predict` takes for each pixel, beside its features."""
    classes, is_trees = estimator.n_classes, isinstance(estimator, Trees)
    # Bins, the two copies and the sums that a wide model walks with, and the sorting of pixels.
    walking = 12 * estimator.n_features + 4 * classes + 32 if is_trees else 0
    # Scores, the link's temporaries and its result.
    linking = ((4 if is_trees else 8) + 16 + 4) * classes + 8 if probabilities else 0
    return 2 + walking + linking


def cpu_seconds(estimator: Trees | Quadratic, pixels: int) -> float:
    """Roughly how long one core takes, fitted to the benchmarks."""
    if isinstance(estimator, Quadratic):
        return pixels * len(estimator.base) * estimator.n_features * 4e-10
    splits_per_tree = len(estimator.feature) / estimator.n_trees
    if estimator.link == "softmax" and splits_per_tree < 64:  # most likely swept
        return pixels * (estimator.n_trees * 2e-10 + estimator.n_features * 3e-9)
    work = estimator.n_trees * splits_per_tree**0.4 * estimator.n_features**0.6
    return float(pixels * work * 3.3e-11)
