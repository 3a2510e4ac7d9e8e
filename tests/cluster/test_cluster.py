"""On a real scheduler and two workers, whose working folder is not the job's."""

import os
import signal
import socket
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rasterio
from distributed import get_worker

import tesela
from benchmarks.loopback import loopback
from tesela.budget import Budget
from tesela.cluster import streaming
from tesela.cluster.packing import anchored
from tesela.errors import ClusterError, ImageError, ScenesError
from tesela.tiles import map_tiles, run_tiles, stream_tiles
from tests.files import (
    PATCHES,
    STRIPE,
    block,
    damage_a_strip,
    read,
    striped,
    write_raster,
    write_vector,
)

CONFIG = """
image: image.tif
labels: labels.gpkg
reference: truth.tif
features: [bands, context]
windows: [3]
set: {trees: 5}
max_samples: 200
cv: 0
majority: 3
tile_size: 24
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(tesela.__file__).parents[1]))
        with loopback(tmp_path_factory.mktemp("elsewhere")) as running:
            running.add_workers(2)
            yield running


@pytest.fixture
def budget(cluster):
    return Budget(2, 2**28, scheduler=cluster.address)


@pytest.fixture
def model(here):
    write_raster("image.tif", striped(noise=40))
    write_vector("labels.gpkg", [*PATCHES, block(10, 10, 14, 14)], **{"class": [1, 2, 3, 2]})
    return tesela.train("image.tif", "labels.gpkg", set={"trees": 5}, cv=0)


def test_every_step_gives_what_threads_give(cluster, model, cli):
    write_raster("truth.tif", (STRIPE + 1).astype("uint8"))
    Path("j.yaml").write_text(CONFIG)
    for out, scheduler in {"a": "threads", "b": cluster.address}.items():
        for line in (
            f"train --config j.yaml -o {out}/m",
            f"classify --config j.yaml --model {out}/m -o {out}/m.tif --probabilities {out}/p.tif",
            f"evaluate {out}/m.tif image.tif --reference labels.gpkg -o {out}",
            f"smooth {out}/m.tif --probabilities {out}/p.tif -o {out}/smooth.tif",
            f"compare {out}/m.tif truth.tif -o {out}",
            f"features image.tif -o {out}/stack.tif",
            f"sample {out}/m.tif -o {out}/points.gpkg",
        ):
            status, _, err = cli(line, "--scheduler", scheduler)
            assert status == 0, err
            assert ("classes overlap: 4" in err) == line.startswith(("train", "evaluate"))
    for name in ("m", "p", "agreement", "smooth", "change", "stack"):
        assert read(f"a/{name}.tif", None).tobytes() == read(f"b/{name}.tif", None).tobytes()
    for name in ("metrics.json", "transitions.json", "report.html"):
        assert Path("a", name).read_text() == Path("b", name).read_text()


def test_the_active_client_is_used_and_a_model_is_prepared_once_on_each_worker(cluster, model):
    def count_preparations():
        from tesela import engine
        from tesela.engine import cpu

        engine._PLAIN_PATHS = 0  # or so few pixels would need no preparing
        real, cpu.laid_out = vars(cpu).setdefault("real", cpu.TreeScorer), []
        cpu.TreeScorer = lambda *given: cpu.laid_out.append(1) or real(*given)

    def preparations():
        from tesela.engine import cpu

        return len(cpu.laid_out)

    with zipfile.ZipFile("packed.zip", "w") as archive:
        archive.write("image.tif", "inner.tif")
    expected = model.classify("image.tif").values
    with cluster.client(set_as_default=True) as client:
        client.run(count_preparations)
        tesela.classify(["image.tif", "/vsizip/packed.zip/inner.tif"], model, "out/", tile_size=9)
        assert list(client.run(preparations).values()) == [1, 1]
        client.run(count_preparations)
        np.testing.assert_array_equal(model.classify("image.tif", tile_size=9), expected)
        assert max(client.run(preparations).values()) == 1
        assert run_tiles(lambda _: os.getpid(), [0], Budget.of()) == [os.getpid()]
    for name in ("image", "inner"):
        np.testing.assert_array_equal(read(f"out/{name}.tif"), expected)


def test_few_tasks_are_in_flight(cluster, budget):
    with cluster.client() as client:
        seen = []

        def take(*_):
            seen.append(client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))

        stream_tiles(abs, range(60), take, budget)
    assert (len(seen), max(seen) <= 12) == (60, True)


def test_gdals_settings_travel_but_not_credentials(budget, monkeypatch):
    keys = "GDAL_HTTP_VERSION", "GDAL_NUM_THREADS", "GDAL_HTTP_BEARER"
    monkeypatch.setenv(keys[0], "1.1")
    with rasterio.Env(GDAL_NUM_THREADS=3, GDAL_HTTP_BEARER="hush"):
        found = map_tiles(lambda key: rasterio.env.get_gdal_config(key, False), keys, budget)
    assert found == ["1.1", "3", None]


@pytest.mark.parametrize(
    "name", ["{}a.nc", 'NETCDF:"{}a.nc":red', "GTIFF_DIR:1:{}a.nc", "zip://{}a.nc!b.tif"]
)
def test_a_path_inside_a_name_of_gdals_is_made_absolute(here, name):
    Path("a.nc").touch()
    assert anchored(name.format("")) == anchored(name.format(f"{here}/")) == name.format(f"{here}/")


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs Linux")
def test_a_worker_that_cannot_see_the_image_or_sees_another_is_named(cluster, model):
    """This path leads to each process's own working folder."""
    job = "/proc/self/cwd/image.tif", model, "map.tif"
    with pytest.raises(ImageError, match=r"worker tcp://127.* cannot read .*image.tif: No such"):
        tesela.classify(*job, scheduler=cluster.address)
    write_raster(cluster.folder / "image.tif", striped(seed=1))
    with pytest.raises(ImageError, match="another file of that name"):
        tesela.classify(*job, scheduler=cluster.address)
    assert not os.path.exists("map.tif")


def test_a_damaged_block_costs_a_mosaic_only_its_scene(cluster, model):
    write_raster("bad.tif", striped(), compress="deflate", blockysize=2)
    damage_a_strip("bad.tif")
    with pytest.raises(ScenesError, match=r"(?s)only 1 of 2 scenes.*bad.tif.*damaged"):
        images = ["bad.tif", "image.tif"]
        tesela.classify(images, model, "map.tif", combine="mosaic", scheduler=cluster.address)


def test_a_worker_with_another_version_is_refused(cluster, budget):
    def pretend(version):
        import tesela

        tesela.__version__ = version

    with cluster.client() as client:
        client.run(pretend, "0.0.1")
        with pytest.raises(ClusterError, match=r"worker tcp://.* has Tesela 0\.0\.1\. Install"):
            map_tiles(abs, [1], budget)
        client.run(pretend, tesela.__version__)


def test_a_scheduler_that_does_not_answer_is_named(model, cli, monkeypatch):
    monkeypatch.setattr("tesela.cluster.connection._CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        status, _, err = cli("features image.tif -o stack.tif --scheduler", address)
    assert (status, f"No Dask scheduler answers at {address}" in err) == (2, True)


def test_a_regression_is_the_same_on_a_cluster(cluster, here):
    write_raster("image.tif", striped())
    write_raster("truth.tif", striped()[0] / 7)
    settings = {"task": "regression", "set": {"trees": 5}, "cv": 0, "max_samples": 200}
    found = {}
    for name, where in {"near": {}, "far": {"scheduler": cluster.address, "tile_size": 24}}.items():
        model = tesela.train("image.tif", "truth.tif", **settings, **where)
        tesela.classify("image.tif", model, f"{name}.tif", **where)
        found[name] = tesela.evaluate(f"{name}.tif", "truth.tif", **where)
    assert Path("near.tif").read_bytes() == Path("far.tif").read_bytes()
    assert (found["far"].n, found["far"].training_samples) == (2400, 200)
    assert found["far"].rmse == pytest.approx(found["near"].rmse)


def test_workers_that_are_killed_and_replaced_change_nothing(cluster, budget):
    def work(tile):
        time.sleep(0.01)
        return tile**2, get_worker().address

    taken, once = [], threading.Lock()

    def take(tile, result):
        taken.append((tile, *result))
        if len(taken) >= 10 and once.acquire(blocking=False):
            kill_workers(cluster)
            cluster.add_workers(1)

    stream_tiles(work, range(40), take, budget)
    assert sorted(each[:2] for each in taken) == [(n, n**2) for n in range(40)]
    assert taken[-1][2] not in {each[2] for each in taken[:10]}


def test_a_cluster_without_workers_is_refused(cluster, budget, monkeypatch):
    monkeypatch.setattr(streaming, "_FIRST_WORKER_SECONDS", 0.1)
    kill_workers(cluster)
    with pytest.raises(ClusterError, match="no workers"):
        map_tiles(abs, [1], budget)


def kill_workers(cluster):
    for process in cluster.processes[1:]:
        process.send_signal(signal.SIGKILL)
    with cluster.client() as client:
        while client.nthreads():
            time.sleep(0.02)
