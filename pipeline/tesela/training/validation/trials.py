"""Learn in one way from some of the samples, and predict others."""

import logging
import threading
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from tesela.budget import Budget
from tesela.devices import CPU, Device
from tesela.engine import Engine
from tesela.engine.deciding import corrected
from tesela.engine.rows import predict_rows
from tesela.engine.values import ValueEngine
from tesela.errors import DeviceError
from tesela.model.value_trees import ValueTrees
from tesela.settings import Settings
from tesela.tiles import run_tiles
from tesela.training.folds.partition import Partition
from tesela.training.imbalance import TUNED, balanced
from tesela.training.learners.dispatch import fit_estimator, training_device
from tesela.training.task import Fit, Task

_SMALL = 30_000  # samples; fits up to this size do better side by side than on many threads each

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    settings: Settings  # its algorithm, parameters and remedy for imbalance
    columns: tuple[int, ...]  # of the samples' features

    def with_parameter(self, name: str, value: Any) -> "Method":
        return replace(self, settings=self.settings.changed(set=self.settings.set | {name: value}))


@dataclass(frozen=True)
class Fitted:
    fit: Fit
    columns: tuple[int, ...]
    present: np.ndarray  # whether it saw each class of the legend
    correction: tuple[float, ...]  # for each class that it saw

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.fit.estimator)

    def chances(self, features: np.ndarray) -> np.ndarray:
        """(classes of the legend, samples) from (samples, all features). A quantity's values."""
        if isinstance(trees := self.fit.estimator, ValueTrees):
            return ValueEngine(trees).of_rows(features[:, self.columns])[None]
        found = predict_rows(self._engine, features[:, self.columns], probabilities=True)
        assert found.probabilities is not None
        whole = np.zeros((len(self.present), len(features)), np.float32)
        whole[self.present] = corrected(found.probabilities, self.correction)
        return whole


@dataclass(frozen=True)
class HeldOut:
    """Each tested sample's probabilities, by a model that did not see it."""

    partition: Partition
    models: list[Fitted]  # of each split
    chances: np.ndarray  # (classes, the partition's tested samples)


class Trials:
    def __init__(self, whole: Partition, workers: int, fits: int) -> None:
        """`fits` is about how many there will be, which says whether a GPU pays.

        Every partition that is tried must have the samples of `whole`.
        """
        self._whole, self._workers, self._fits = whole, workers, fits
        self._devices: dict[str, Device] = {}
        self._choosing = threading.Lock()

    def fit(
        self, method: Method, rows: np.ndarray, stands_for: np.ndarray, abreast: int = 0
    ) -> Fitted:
        """Weights, resampling and early stopping all see these rows alone.

        A fit in validation says how many run `abreast`.
        """
        settings, samples = method.settings, self._whole.samples
        seen, classes = np.unique(self._whole.classes[rows], return_inverse=True)
        present = np.isin(np.arange(len(stands_for)), seen)
        task = Task(
            samples.features[np.ix_(rows, np.array(method.columns))],
            classes,
            len(seen),
            seed=settings.seed,
            splits=lambda: self._whole.inner_splits(rows),
            categorical=tuple(np.flatnonzero(samples.coded[list(method.columns)]).tolist()),
            present=present,
            workers=self._workers // max(abreast, 1),
            final=not abreast,
            values=samples.marks.values[rows] if samples.is_quantity else None,
        )
        shares = stands_for[seen] / stands_for[seen].max()
        # Thresholds take no weights, so the cap on samples is undone in the probabilities.
        is_corrected = settings.remedy in TUNED and np.ptp(shares)
        fit = self._on_a_device(balanced(task, shares, settings.remedy), settings)
        return Fitted(fit, method.columns, present, tuple(shares.tolist()) if is_corrected else ())

    def held_out(
        self, trials: Sequence[tuple[Method, Partition]], title: str, deadline: float = np.inf
    ) -> list[HeldOut]:
        """After the deadline, by `time.monotonic`, no trial is begun except the first."""
        jobs = [(i, *split) for i, (_, parts) in enumerate(trials) for split in parts.splits]
        is_small = max(len(train) for _, train, _ in jobs) <= _SMALL
        abreast = min(self._workers, len(jobs)) if is_small else 1
        waiting, begun, taking = iter(enumerate(jobs)), {0}, threading.Lock()
        done: dict[int, tuple[Fitted, np.ndarray]] = {}

        def run_next(_: int) -> None:
            """Trials begin strictly in order, so that a deadline cuts off the last ones."""
            with taking:
                number, (trial, train, test) = next(waiting)
                begun.update([trial] if time.monotonic() < deadline else [])
            if trial in begun:
                method, parts = trials[trial]
                model = self.fit(method, train, parts.stands_for, abreast)
                done[number] = model, model.chances(parts.samples.features[test])

        # Learners set these for the whole process. On threads, each would restore another's.
        with warnings.catch_warnings(), threadpool_limits(1 if abreast > 1 else None, "blas"):
            run_tiles(run_next, range(len(jobs)), Budget(abreast, 0), title)
        results = []
        for trial in sorted(begun):
            models, chances = zip(
                *(done[n] for n in sorted(done) if jobs[n][0] == trial), strict=True
            )
            results.append(HeldOut(trials[trial][1], list(models), np.hstack(chances)))
        return results

    def _on_a_device(self, task: Task, settings: Settings) -> Fit:
        name, parameters = settings.algorithm, settings.parameters
        with self._choosing:
            if name not in self._devices:
                self._devices[name] = training_device(settings.device, task, parameters, self._fits)
            if self._devices[name] != CPU:  # one fit at a time has the GPU
                try:
                    return fit_estimator(replace(task, device=self._devices[name]), parameters)
                except DeviceError as error:
                    if settings.device == "cuda":
                        raise
                    log.warning(f"Training on the CPU: {error}")
                    self._devices[name] = CPU
        return fit_estimator(task, parameters)
