"""`tesela doctor`: what is installed, what would run where, and whether the GPU is right."""

import platform
from dataclasses import replace
from importlib.metadata import packages_distributions, version

import numpy as np

import tesela
from tesela.budget import Budget
from tesela.devices import CPU, Gpu, blaming, find_gpu
from tesela.engine import Engine
from tesela.errors import DeviceError
from tesela.parameters import ALGORITHMS, Parameters
from tesela.training.learners.dispatch import fit_estimator, gpu_obstacle
from tesela.training.task import Fit, Task

_BASE = ("numpy", "numba", "dask", "rasterio", "sklearn", "xgboost")
_EXTRAS = {"cupy": "cuda", "cuml": "rapids", "dask_cuda": "rapids"}
_ACCURACY_FLOOR = 0.8  # on the trial task, where chance gives 0.33 and every algorithm over 0.85


def examine() -> bool:
    """Print the findings. False if the GPU fails, or its results are wrong."""
    cores = Budget.of().workers
    print(f"Tesela {tesela.__version__}, Python {platform.python_version()}, {cores} cores\n")
    installed = packages_distributions()
    for module in (*_BASE, *_EXTRAS):
        found = ", ".join(
            f"{name} {version(name)}" for name in sorted(set(installed.get(module, ())))
        )
        command = f"pip install '.[{_EXTRAS[module]}]'" if module in _EXTRAS else "pip install ."
        print(f"  {module:<10} {found or f'not installed; in the source folder, run: {command}'}")
    try:
        gpu = find_gpu()
    except DeviceError as error:
        print(f"\nNo GPU can be used. {error}\n")
        for name in ALGORITHMS:
            print(f"  {name:<17} trains and classifies on the CPU")
        return True

    print(f"\nFound {gpu}, with {(gpu.free_bytes() or 0) >> 20:,} MiB free.")
    print("--device auto uses it for jobs that are large enough to repay its start.\n")
    task, held_out = _trial_task(seed=0), _trial_task(seed=1)
    healthy = True
    for name, parameters in ALGORITHMS.items():
        few = parameters.model_validate({"trees": 20} if "trees" in parameters.model_fields else {})
        fit, trains, training = _try_training(task, held_out, few, gpu)
        classifies, classifying = _try_classifying(fit, held_out.features, gpu)
        print(f"  {name:<17} {training}\n  {'':<17} {classifying}")
        healthy &= trains and classifies
    return healthy


def _trial_task(seed: int) -> Task:
    classes = np.arange(1500) % 3
    rows = np.random.default_rng(seed).normal(classes[:, None], 0.7, (len(classes), 4))
    return Task(rows.round(1).astype(np.float32), classes, 3)


def _try_training(
    task: Task, held_out: Task, parameters: Parameters, gpu: Gpu
) -> tuple[Fit, bool, str]:
    """A model, from the CPU if need be; whether all is well; and the finding."""
    if obstacle := gpu_obstacle(task, parameters):
        return fit_estimator(task, parameters), True, f"trains on the CPU: {obstacle}"
    try:
        fit = fit_estimator(replace(task, device=gpu), parameters)
    except DeviceError as error:
        return fit_estimator(task, parameters), False, f"TRAINING FAILS. {error}"
    accuracy = np.mean(Engine(fit.estimator).predict(held_out.features.T).best == held_out.classes)
    if accuracy < _ACCURACY_FLOOR:
        return fit, False, f"TRAINS BADLY on the GPU: {accuracy:.0%} right. Use --device cpu."
    return fit, True, f"trains on {gpu if fit.device == gpu.name else CPU}; {accuracy:.0%} right."


def _try_classifying(fit: Fit, rows: np.ndarray, gpu: Gpu) -> tuple[bool, str]:
    """Whether both devices give the same classes and scores, with gaps and without."""
    gaps = np.random.default_rng(0).random(rows.shape) < 0.02
    on_cpu, on_gpu = Engine(fit.estimator), Engine(fit.estimator, gpu)
    for features in (rows.T, np.where(gaps, np.nan, rows).T):
        try:
            with blaming("CLASSIFYING FAILS on the GPU", "Use --device cpu."), gpu.working():
                best, scores = map(gpu.download, on_gpu.scores(gpu.xp.asarray(features)))
        except DeviceError as error:
            return False, str(error)
        cpu_best, cpu_scores = on_cpu.scores(features)
        if not (np.array_equal(best, cpu_best) and np.allclose(scores, cpu_scores, 0, 1e-6)):
            return False, "THE GPU'S RESULTS DIFFER from the CPU's. Use --device cpu."
    return True, "classifies on the GPU; the results match the CPU's."
