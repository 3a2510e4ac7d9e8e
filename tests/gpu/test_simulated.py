"""The GPU path with no GPU: real kernel source and launch code, on the host."""

import os
import re
import subprocess
import sys
import tracemalloc
import warnings
from dataclasses import replace
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace
from unittest import TestCase

import numpy as np
import pytest
import xgboost

import tesela
from tesela.devices import Gpu
from tesela.engine import Engine, gpu_pixel_bytes
from tesela.errors import DeviceError
from tesela.parameters import ALGORITHMS, Forest, GaussianNB, XGBoost
from tesela.training.learners import dispatch
from tesela.training.task import Task
from tests.engine.contract import EngineContract
from tests.engine.reference import FromHost, bayes, boosted, convert, table
from tests.files import STRIPE, read, standard_job, striped, write_raster
from tests.gpu import simulator
from tests.gpu.parity import CpuParity

pytestmark = pytest.mark.usefixtures("simulated")


class TestKernels(EngineContract, CpuParity, TestCase):
    device = Gpu()


@pytest.mark.skipif(sys.platform != "linux", reason="preloads Linux libraries")
def test_kernels_are_clean_under_address_sanitizer():
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    if (own := Path(sys.prefix, "lib", "libstdc++.so.6")).exists():  # conda's is newer
        libraries[1] = str(own)
    environment = os.environ | {
        "LD_PRELOAD": " ".join(libraries),
        "ASAN_OPTIONS": "detect_leaks=0",
        "SIMULATOR_FLAGS": "-O1 -fsanitize=address,undefined -fno-sanitize-recover=all",
    }
    chosen = "random_trees or bare_roots or go_round or leaves_out or company"
    command = [sys.executable, "-m", "pytest", "-qs", __file__, "-k", chosen]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def model(here):
    return tesela.train(*standard_job(), set={"trees": 5}, device="cpu", cv=0, model="m")


def test_stored_bands_go_up_and_only_codes_come_down_on_the_threads_own_streams(model):
    tesela.classify("image.tif", model, "first.tif", device="cuda")
    simulator.transfers.clear()
    tesela.classify("image.tif", model, "map.tif", device="cuda", tile_size=20, workers=2)
    large = [(way, dtype.name) for way, dtype, size, _ in simulator.transfers if size > 3]
    assert sorted(large) == [("down", "uint8")] * 6 + [("up", "uint16")] * 24
    assert None not in {stream for *_, stream in simulator.transfers}


def test_later_jobs_reuse_the_streams_of_earlier_ones(model):
    for name in "abcde":
        tesela.classify("image.tif", model, name, device="cuda", tile_size=10, workers=2)
    assert len({stream for *_, stream in simulator.transfers}) <= 2


def test_an_array_on_a_gpu_other_than_the_current_one_is_classified_there(model, simulated):
    rows = striped().reshape(4, -1).T
    with Gpu(1).selected():
        on_gpu = simulated.asarray(rows)
    codes = model.predict(on_gpu)
    assert codes.device.id == 1
    np.testing.assert_array_equal(codes.get(), model.predict(rows))


@pytest.mark.parametrize(("features", "classes"), [(4, 8), (4, 30), (60, 3)])
@pytest.mark.parametrize("probabilities", [False, True])
def test_tiles_count_all_the_memory_of_the_engine(simulated, features, classes, probabilities):
    rows, labels = table(20_000, features, classes, missing=0.01)
    on_gpu = simulated.asarray(rows.T.copy())
    for estimator in (bayes(rows, labels), convert(boosted(rows, labels, n_estimators=4))):
        engine = Engine(estimator, Gpu())
        engine.predict(on_gpu)
        tracemalloc.start()
        engine.predict(on_gpu, probabilities=probabilities)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < len(rows) * (gpu_pixel_bytes(estimator, probabilities) + 1)


def test_tiles_shrink_to_the_free_memory_of_the_gpu(model, monkeypatch):
    monkeypatch.setattr(simulator, "free_memory", 600 * 2**20)
    image = write_raster("large.tif", np.tile(striped(), (1, 50, 50)))
    rows, columns = model.classify(image, device="cuda", workers=8, memory="64GB").data.chunksize
    working_bytes = 4 * (2 + 4 + 4) + 4 + 8  # bands, features and bins; keys and order
    assert 8 * rows * columns * working_bytes < 300 * 2**20


def test_auto_takes_the_gpu_only_when_it_pays(model, cli, monkeypatch):
    _, out, err = cli("classify image.tif --model m -o small.tif")
    assert "on the CPU" in out
    assert "too small" in err
    monkeypatch.setattr("tesela.classifier.cpu_seconds", lambda *_: 1e6)
    assert "on the GPU" in cli("classify image.tif --model m -o large.tif")[1]


def fail(error):
    def raiser(*_, **__):
        raise error

    return raiser


FAULTS = {
    "CuPy is not installed": ("tesela.devices.find_spec", lambda name: None),
    "CuPy is broken (no libcudart)": (
        "tesela.devices.import_module",
        fail(ImportError("a\n\nno libcudart\n==")),
    ),
    "No GPU answers (old driver)": (
        "cupy.cuda.runtime.getDevice",
        fail(RuntimeError("old driver")),
    ),
    "has 100 MiB free": ("tests.gpu.simulator.free_memory", 100 * 2**20),
    "cannot run a kernel (no NVRTC)": ("cupy.arange", fail(OSError("no NVRTC"))),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_without_a_working_gpu_auto_says_why_and_cuda_refuses(model, cli, monkeypatch, cause):
    monkeypatch.setattr(*FAULTS[cause])
    monkeypatch.setattr("tesela.classifier.cpu_seconds", lambda *_: 1e6)
    for line in ("classify image.tif --model m", "train image.tif --labels labels.gpkg"):
        status, _, err = cli(f"{line} -o out --device cuda")
        assert (status, err.count("\n"), cause in err, os.path.exists("out")) == (2, 1, True, False)
    status, _, err = cli("classify image.tif --model m -o out")
    assert (status, cause in err.splitlines()[0]) == (0, True)
    np.testing.assert_array_equal(read("out"), STRIPE + 1)
    assert cause in cli("doctor")[1]


def test_running_out_of_gpu_memory_is_one_clear_error(model, simulated, monkeypatch):
    monkeypatch.setattr("cupy.argsort", fail(simulated.cuda.memory.OutOfMemoryError("1 GiB")))
    with pytest.raises(DeviceError, match=r"ran out of memory.*--tile-size"):
        tesela.classify("image.tif", model, "map.tif", device="cuda")
    assert not os.path.exists("map.tif")


@pytest.fixture
def cuml(monkeypatch):
    """cuML seems to be installed, and its fit runs out of memory."""
    error = MemoryError("std::bad_alloc: out_of_memory\nObtained 9 stack frames\n#1 in libcuml")
    ensemble = SimpleNamespace(RandomForestClassifier=fail(error))
    monkeypatch.setitem(sys.modules, "cuml.ensemble", ensemble)
    monkeypatch.setattr(dispatch, "find_spec", lambda name: True)


@pytest.mark.parametrize("parameters", [Forest(), XGBoost(), GaussianNB()])
def test_a_failed_gpu_fit_is_one_line_with_the_remedy(cuml, simulated, monkeypatch, parameters):
    error = xgboost.core.XGBoostError("out_of_memory\nStack trace:\n [bt] (0) libxgboost.so")
    monkeypatch.setattr("xgboost.train", fail(error))
    monkeypatch.setattr("cupy.stack", fail(simulated.cuda.memory.OutOfMemoryError("out_of_memory")))
    released = []
    monkeypatch.setattr(simulator._pool, "free_all_blocks", lambda: released.append(True))
    with pytest.raises(DeviceError, match=r"^The GPU could not .*out_of_memory\).*--device cpu.$"):
        dispatch.fit_estimator(Task(*table(90, 4, 3), 3, device=Gpu()), parameters)
    assert released


def test_after_a_failed_gpu_fit_auto_trains_on_the_cpu_and_cuda_refuses(cuml, cli, monkeypatch):
    monkeypatch.setattr(dispatch, "_seconds_saved", lambda *_: 1e6)
    line = "train {} --labels {} -o m".format(*standard_job())
    status, _, err = cli(f"{line} --device cuda")
    assert (status, "out_of_memory" in err, os.path.exists("m")) == (2, True, False)
    status, _, err = cli(line)
    assert (status, "out_of_memory" in err) == (0, True)
    assert tesela.load_model("m").provenance.device == "cpu"


def test_a_forest_with_missing_values_trains_on_the_cpu(cuml, caplog):
    whole, gappy = (Task(*table(90, 4, 3, missing=share), 3) for share in (0, 0.1))
    assert dispatch.training_device("cuda", whole, Forest()) == Gpu()
    assert dispatch.training_device("cuda", gappy, Forest()).name == "cpu"
    assert "missing values" in caplog.text


def test_samples_too_large_for_the_gpu_are_refused_before_the_fit(cuml):
    task = Task(np.broadcast_to(np.float32(0), (10**7, 200)), np.arange(3), 3)
    with pytest.raises(DeviceError, match="8,192 MiB free, and the job needs 15,"):
        dispatch.training_device("cuda", task, Forest())


def test_naive_bayes_trains_in_bounded_memory_with_the_same_result(monkeypatch):
    rows, labels = table(20_000, 101, 3, missing=0.01)
    whole = bayes(rows, labels)
    monkeypatch.setattr("tesela.training.learners.bayes._BATCH_VALUES", 80_000)
    tracemalloc.start()
    in_batches = bayes(rows, labels, Gpu())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes
    np.testing.assert_allclose(in_batches.terms, whole.terms, rtol=1e-9)


@pytest.mark.filterwarnings("ignore:.*(GPU|CUDA)")
@pytest.mark.parametrize(
    ("algorithm", "ran_on", "message"),
    [
        ("rf", "cpu", "cuML is not installed"),
        ("xgboost", "cpu", "XGBoost"),
        ("gaussian-nb", "cuda", ""),
        ("multinomial-nb", "cpu", "no GPU learner"),
    ],
)
def test_the_model_records_where_it_really_trained(cli, monkeypatch, algorithm, ran_on, message):
    standard_job()
    line = f"train image.tif --labels labels.gpkg --algorithm {algorithm} --device cuda -o m"
    if algorithm == "xgboost":  # hide any real GPU from it
        train = xgboost.train
        monkeypatch.setattr(
            xgboost, "train", lambda options, *a, **k: train(options | {"device": "cpu"}, *a, **k)
        )
    status, _, err = cli(line)
    assert (status, tesela.load_model("m").provenance.device, message in err) == (0, ran_on, True)


@pytest.mark.filterwarnings("ignore:.*(GPU|CUDA)")
def test_doctor_checks_the_gpu_against_the_cpu(cli, monkeypatch):
    status, out, _ = cli("doctor")
    assert (status, out.count("match the CPU's"), "cuML is not installed" in out) == (
        0,
        len(ALGORITHMS),
        True,
    )
    assert re.search("logistic +trains on the CPU: this algorithm has no GPU learner", out)
    monkeypatch.setattr("tesela.engine.cuda._launch", lambda *_, **__: None)
    status, out, _ = cli("doctor")
    assert (status, out.count("DIFFER")) == (1, len(ALGORITHMS))
    monkeypatch.setattr("tesela.engine.cuda._launch", fail(RuntimeError("illegal address")))
    status, out, _ = cli("doctor")
    assert (status, out.count("FAILS on the GPU (illegal address)")) == (1, len(ALGORITHMS))


def test_doctor_gives_each_learners_trouble_and_goes_on(cuml, cli, monkeypatch):
    def falls_back(options, *arguments):
        if options["device"] != "cpu":
            warnings.warn("No visible GPU is found", stacklevel=1)
        return train(options | {"device": "cpu"}, *arguments)

    def learns_nothing(task, parameters):
        return fit(replace(task, classes=np.sort(task.classes)), parameters)

    train, fit = xgboost.train, dispatch.fit_estimator
    monkeypatch.setattr("xgboost.train", falls_back)
    monkeypatch.setattr("xgboost.build_info", lambda: {"USE_CUDA": True})
    monkeypatch.setattr("tesela.cli.doctor.fit_estimator", learns_nothing)
    status, out, _ = cli("doctor")
    assert (status, out.count("match the CPU's")) == (1, len(ALGORITHMS))
    for finding in ("rf +TRAINING FAILS.*out_of_memory", "CPU.*No visible GPU", "nb +TRAINS BADLY"):
        assert re.search(finding, out)


def test_doctor_notices_a_wrong_best_class(cli, monkeypatch):
    scores = Engine.scores

    def first_class_wins(self, features, **options):
        best, sums = scores(self, features, **options)
        return best * (self.device.name == "cpu"), sums

    monkeypatch.setattr(Engine, "scores", first_class_wins)
    assert cli("doctor")[1].count("DIFFER") == len(ALGORITHMS)


@pytest.mark.parametrize("multiclass", ["one-vs-rest", "one-vs-one"])
def test_logistic_links_agree_with_the_cpu(multiclass):
    rows, labels = table(300, 3, 5, missing=0.1)
    parameters = ALGORITHMS["logistic"](multiclass=multiclass)
    model = dispatch.fit_estimator(Task(rows, labels, 5), parameters).estimator
    found, expected = (
        FromHost(model, Gpu()).predict(rows),
        Engine(model).predict(rows.T, probabilities=True),
    )
    np.testing.assert_array_equal(found.best, expected.best)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)


def test_a_model_with_too_many_thresholds_is_refused(monkeypatch):
    monkeypatch.setattr("tesela.engine.columns.Columns.missing_bin", np.array([2**28]))
    rows, labels = table(90, 4, 3)
    with pytest.raises(DeviceError, match="too many thresholds"):
        FromHost(convert(boosted(rows, labels)), Gpu()).scores(rows)


def test_a_benchmark_shows_why_its_command_failed(capfd):
    from benchmarks.timing import run_tesela

    with pytest.raises(subprocess.CalledProcessError):
        run_tesela("no-such-command")
    assert "no-such-command" in capfd.readouterr().err


def test_the_gpu_benchmark_runs(here, monkeypatch, capsys):
    from benchmarks import gpu
    from benchmarks.data import Data

    monkeypatch.setattr("benchmarks.data.SAMPLES", 400)
    monkeypatch.setattr(gpu, "_peers", lambda *_: {"peer": lambda rows: rows[:, 0]})
    monkeypatch.setattr(gpu, "classify_process", lambda *_: (1.0, 1.0))
    data = Data.synthetic(64)
    gpu.time_engine(Gpu(), data, side=16)
    gpu.time_classify(Gpu(), data, here, side=16)
    assert capsys.readouterr().out.count("peer") == 6


@pytest.mark.parametrize("rasters", [False, True])
def test_the_gpu_tests_run_with_few_libraries_and_name_what_they_skip(rasters):
    absent = "pytest xgboost treelite cuml dask_cuda geopandas pyogrio shapely xarray odc typer"
    absent += "" if rasters else " rasterio dask pydantic"
    chosen = ["-k", "maps_equal", "-k", "xgboost_trains"] if rasters else []
    script = f"""
import runpy, sys, sklearn.ensemble
sys.modules.update(dict.fromkeys({absent!r}.split()))
from tests.gpu import simulator
simulator.install()
import benchmarks.gpu
sys.argv += {chosen!r}
runpy.run_module("tests.gpu", run_name="__main__")
"""
    root = Path(__file__).parents[2]
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    summary = result.stderr.partition("\nOK")[2]
    assert "xgboost_trains_as_well_as_on_the_cpu: xgboost, treelite not installed" in summary
    assert ("maps_equal_the_cpus (algorithm='rf')" in summary) != rasters


def test_several_worker_processes_give_the_same_map(model, monkeypatch):
    distributed = pytest.importorskip("distributed")
    preload = ["from tests.gpu import simulator; simulator.install()"]
    cluster = partial(distributed.LocalCluster, preload=preload, host="127.0.0.1")
    stand_in = SimpleNamespace(
        LocalCUDACluster=cluster,
        __spec__=ModuleSpec("dask_cuda", None),
    )
    monkeypatch.setitem(sys.modules, "dask_cuda", stand_in)
    options = {"device": "cuda", "tile_size": 9, "confidence": "c.tif"}
    assert tesela.classify("image.tif", model, "map.tif", gpus=2, **options).pixels == (800,) * 3
    np.testing.assert_array_equal(read("map.tif"), STRIPE + 1)
    with pytest.raises(DeviceError, match="only 2 can be seen"):
        tesela.classify("image.tif", model, "more.tif", device="cuda", gpus=3)
