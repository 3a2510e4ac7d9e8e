"""Which library fits which algorithm, and where. A library is imported only when it is needed."""

import logging
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from tesela.devices import CPU, INSTALL_RAPIDS, Device, Gpu, blaming, choose_device
from tesela.errors import DeviceError
from tesela.parameters import (
    AdaBoost,
    Bagging,
    BernoulliNB,
    Forest,
    GaussianNB,
    GradientBoosting,
    Logistic,
    MultinomialNB,
    Parameters,
    Tree,
    XGBoost,
)
from tesela.training.forest import fit_forest, node_bytes
from tesela.training.learners.adaboost import fit_adaboost
from tesela.training.learners.bayes import fit_gaussian_nb, fit_multinomial_nb
from tesela.training.learners.bernoulli import fit_bernoulli_nb
from tesela.training.learners.gradient_boosting import fit_gradient_boosting
from tesela.training.learners.logistic import fit_logistic
from tesela.training.learners.regression import fit_value_forest, in_plain_units
from tesela.training.learners.tree import fit_tree
from tesela.training.learners.xgboost import fit_xgboost, require_cuda
from tesela.training.task import Fit, Task

_CUML_START_SECONDS = 8.0  # an estimate; it imports cuDF and loads large libraries

log = logging.getLogger(__name__)


class _OnGpu(NamedTuple):
    require: Callable[[Task], None]  # raises a DeviceError if the task cannot train there
    least_bytes: Callable[[Task], int]  # roughly what a fit must hold there
    cpu_seconds: Callable[[Task, Any], float]  # roughly what a fit takes without it
    start_seconds: float = 0.0


class _Learner(NamedTuple):
    fit: Callable[[Task, Any], Fit]
    gpu: _OnGpu | None = None
    averages: bool = False  # features, which makes little sense of codes


def _fit_any_forest(task: Task, parameters: Forest) -> Fit:
    return (fit_value_forest if task.is_regression else fit_forest)(task, parameters)


def _require_cuml(task: Task) -> None:
    if task.is_regression:
        raise DeviceError("a forest for regression has no GPU learner.")
    if not find_spec("cuml"):
        raise DeviceError(f"cuML is not installed. {INSTALL_RAPIDS}")
    if not np.isfinite(task.features).all():
        raise DeviceError("some features have missing values, which cuML's forest does not take.")
    with blaming("cuML is broken", INSTALL_RAPIDS):
        import_module("cuml.ensemble")


def _forest_seconds(task: Task, forest: Forest) -> float:
    samples, features = task.features.shape
    return samples * forest.trees * forest.features_per_split(features) * 1.5e-7 / task.workers


def _xgboost_seconds(task: Task, boosting: XGBoost) -> float:
    samples, features = task.features.shape
    rounds = boosting.max_trees / 2 if boosting.trees == "auto" else boosting.trees
    return samples * rounds * task.n_classes * (features + 20) * 4e-9 / task.workers


_CUML = _OnGpu(
    _require_cuml,
    lambda task: task.features.nbytes + node_bytes(task),
    _forest_seconds,
    _CUML_START_SECONDS,
)
_XGBOOST = _OnGpu(  # it also holds each class's margin, gradient and Hessian
    lambda _: require_cuda(),
    lambda task: task.features.nbytes + 12 * len(task.classes) * task.n_classes,
    _xgboost_seconds,
)
_CUPY = _OnGpu(  # it uploads a few features at a time
    lambda _: None, lambda task: 32 * len(task.classes), lambda task, _: task.features.size * 5e-8
)
_LEARNERS: dict[type[Parameters], _Learner] = {
    Forest: _Learner(_fit_any_forest, _CUML),
    Bagging: _Learner(_fit_any_forest, _CUML),
    Tree: _Learner(fit_tree),
    AdaBoost: _Learner(fit_adaboost),
    GradientBoosting: _Learner(fit_gradient_boosting),
    XGBoost: _Learner(fit_xgboost, _XGBOOST),
    GaussianNB: _Learner(lambda t, p: fit_gaussian_nb(t, **dict(p)), _CUPY, averages=True),
    MultinomialNB: _Learner(lambda t, p: fit_multinomial_nb(t, **dict(p)), averages=True),
    BernoulliNB: _Learner(lambda t, p: fit_bernoulli_nb(t, **dict(p))),
    Logistic: _Learner(fit_logistic, averages=True),
}


def fit_estimator(task: Task, parameters: Parameters) -> Fit:
    """Any failure on a GPU is a DeviceError."""
    if task.is_regression:
        return in_plain_units(lambda plain: _fit(plain, parameters), task)
    return _fit(task, parameters)


def _fit(task: Task, parameters: Parameters) -> Fit:
    learner = _LEARNERS[type(parameters)]
    if learner.averages and task.categorical and task.final:
        log.warning("This algorithm takes a layer's codes for quantities. Trees suit codes better.")
    if not (learner.gpu and isinstance(task.device, Gpu)):
        return learner.fit(replace(task, device=CPU), parameters)
    remedy = "Check its memory and driver with `nvidia-smi`, or use --device cpu."
    with blaming("The GPU could not train the model", remedy), task.device.selected():
        task.device.release_memory()
        return learner.fit(task, parameters)


def training_device(wish: str, task: Task, parameters: Parameters, fits: int = 1) -> Device:
    """A GPU if it is wanted and has a learner for this algorithm; says why if it has none."""
    gpu = _LEARNERS[type(parameters)].gpu
    seconds, size = (
        (_seconds_saved(gpu, task, parameters, fits), gpu.least_bytes(task)) if gpu else (0, 0)
    )
    device = choose_device(wish, "Training", seconds, size)
    if device != CPU and (obstacle := gpu_obstacle(task, parameters)):
        log.warning(f"Training on the CPU: {obstacle} The model can still classify on the GPU.")
        return CPU
    return device


def gpu_obstacle(task: Task, parameters: Parameters) -> str | None:
    """Why this task cannot train on a working GPU, and the remedy."""
    if not (gpu := _LEARNERS[type(parameters)].gpu):
        return "this algorithm has no GPU learner."
    try:
        gpu.require(task)
    except DeviceError as error:
        return str(error)
    return None


def _seconds_saved(gpu: _OnGpu, task: Task, parameters: Parameters, fits: int) -> float:
    """Roughly the most that a GPU could save."""
    return fits * gpu.cpu_seconds(task, parameters) - gpu.start_seconds
