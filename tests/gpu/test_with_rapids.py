"""Tesela's calls, checked against the real cuML, CuPy and dask-cuda. No GPU is needed.

`make test-rapids` installs them.
"""

import inspect
import re
import unittest
from operator import attrgetter
from unittest.mock import create_autospec

import numpy as np
import pytest

import tesela
from tesela.devices import CPU, Gpu
from tesela.parameters import Forest
from tesela.training.forest import fit_forest, node_bytes
from tesela.training.task import Task
from tests.engine.reference import FromHost, assert_agrees, bayes, forest, table
from tests.gpu import simulator
from tests.gpu.parity import CpuParity

cupy = pytest.importorskip("cupy")
ensemble = pytest.importorskip("cuml.ensemble")


@pytest.mark.parametrize(("classes", "features"), [(2, 4), (5, 49)])
def test_cuml_takes_our_parameters_and_its_export_converts(monkeypatch, classes, features):
    """scikit-learn stands in for the fit itself, which needs a GPU."""
    import treelite.sklearn

    rows, labels = table(700, features, classes)
    source, fitted = forest(rows, labels, min_samples_leaf=3), []

    def stand_in(self, *_, **__):
        self._treelite_model_bytes = treelite.sklearn.import_model(source).serialize_bytes()
        self.n_features_in_, self.classes_ = features, source.classes_
        self.oob_decision_function_ = np.eye(classes)[
            np.where(np.arange(700) < 70, labels - 1, labels)
        ]
        fitted.append(self.get_params())

    real = ensemble.RandomForestClassifier
    monkeypatch.setattr(real, "fit", create_autospec(real.fit, side_effect=stand_in))
    monkeypatch.setattr(Gpu, "free_bytes", lambda _: 700 * 2**20)
    task = Task(rows, labels, classes, np.ones(700), seed=4, device=Gpu())
    fit = fit_forest(task, Forest(trees=31, min_leaf=3))
    assert (fit.library, fit.device) == ("cuml", "cuda")
    assert fit.findings == {"oob_error": pytest.approx(0.1)}
    assert_agrees(FromHost(fit.estimator, CPU), source, rows)

    (given,) = fitted
    assert int(np.float32(given["max_features"]) * np.float32(features)) == features**0.5
    assert 300 * 2**20 < given["max_batch_size"] * node_bytes(task) <= 350 * 2**20
    shared = ("n_estimators", "max_depth", "min_samples_leaf", "min_samples_split", "bootstrap")
    assert {key: given[key] for key in shared} == {key: source.get_params()[key] for key in shared}


@pytest.mark.parametrize("codes", [[3, 8], [10, 20, 50]])
def test_a_cuml_forest_is_imported(codes):
    import treelite.sklearn

    rows, labels = table(300, 3, len(codes))
    source, fitted = forest(rows, np.array(codes)[labels]), ensemble.RandomForestClassifier()
    with pytest.raises(tesela.TeselaError, match="not fitted"):
        tesela.from_estimator(fitted)
    fitted._treelite_model_bytes = treelite.sklearn.import_model(source).serialize_bytes()
    fitted.n_features_in_, fitted.classes_ = 3, source.classes_
    model = tesela.from_estimator(fitted)
    assert model.classes.tolist() == codes
    np.testing.assert_allclose(model.predict_proba(rows), source.predict_proba(rows), atol=1e-6)


def signature(function):
    """From the function or, where Cython hides that, from the first line of its docstring."""
    try:
        return inspect.signature(function)
    except ValueError:
        listed = re.match(r"\s*[\w.]+\((.*?)\)( ->.*)?\n", function.__doc__ + "\n")[1]
        untyped = re.sub(r"(^|, )(?:[\w.]+ )+(\w+)", r"\1\2", listed)
        source = re.sub(r"=[^,]+", "=None", untyped)
        return inspect.signature(eval(f"lambda {source}: None"))


def test_every_call_to_the_simulator_fits_the_real_cupy(simulated):
    class Exercise(CpuParity, unittest.TestCase):
        device = Gpu()

    suite = unittest.defaultTestLoader.loadTestsFromTestCase(Exercise)
    assert suite.run(unittest.TestResult()).wasSuccessful()
    bayes(*table(50, 2, 2), Gpu())
    Gpu().release_memory()
    assert str(Gpu()) == "the GPU (simulated)"

    checked = set()
    for name, args, keywords in simulator.calls.values():
        real = attrgetter(name)(cupy)
        if not isinstance(real, cupy.ufunc):
            is_method = name.startswith(("ndarray.", "cuda.MemoryPool."))
            signature(real).bind(*[None] * is_method, *args, **keywords)
        checked.add(name)
    assert checked >= {"RawKernel", "argsort", "cuda.Stream", "cuda.using_allocator", "stack"}
    assert issubclass(cupy.cuda.memory.OutOfMemoryError, MemoryError)
    assert hasattr(cupy.cuda.Device, "mem_info")


def test_dask_cuda_takes_our_parameters(monkeypatch):
    dask_cuda = pytest.importorskip("dask_cuda")
    from distributed import LocalCluster

    from tesela.mapping import gpus
    from tesela.settings import Settings

    own = inspect.signature(dask_cuda.LocalCUDACluster)
    cluster = create_autospec(dask_cuda.LocalCUDACluster, side_effect=InterruptedError)
    monkeypatch.setattr(dask_cuda, "LocalCUDACluster", cluster)
    monkeypatch.setattr(gpus, "require_gpus", lambda count: None)
    settings = Settings.of(device="cuda", gpus=2, workers=8)
    with pytest.raises(InterruptedError), gpus.on_gpus(settings):
        pass
    given = cluster.call_args.kwargs
    assert (given["n_workers"], given["threads_per_worker"]) == (2, 4)
    assert given.keys() <= own.parameters.keys() | inspect.signature(LocalCluster).parameters.keys()


def test_nvforest_takes_the_benchmarks_calls(monkeypatch):
    """On the CPU, where it also runs."""
    nvforest = pytest.importorskip("nvforest")
    from benchmarks.gpu import _peers
    from benchmarks.models import Fitted

    load = nvforest.load_from_treelite_model
    monkeypatch.setattr(
        nvforest, load.__name__, lambda model, device, **more: load(model, device="cpu", **more)
    )
    rows, labels = table(64, 4, 3)
    source = forest(rows, labels)
    peers = _peers(Fitted("forest", source, rows, labels), rows)
    assert list(peers) == ["nvForest", "nvForest tuned"]
    for predict in peers.values():
        np.testing.assert_array_equal(predict(rows), source.predict(rows))


def test_with_the_real_cupy_and_no_driver_the_cause_is_named(cli):
    if cupy.cuda.is_available():
        pytest.skip("there is a GPU")
    assert re.search(r"No GPU answers \(cudaError.*580 or later.*cupy-cuda12x", cli("doctor")[1])
