import os
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import rasterio.shutil
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import tesela
from tesela import outputs
from tesela.errors import ImageError, OutputError
from tesela.mapping import cog
from tesela.mapping.finishing import FinishedTiles
from tesela.mapping.resume import remaining
from tesela.scene.grid import Grid
from tests.files import TRANSFORM, block, read, standard_job, striped, write_raster, write_vector

pytestmark = pytest.mark.usefixtures("here")
JOB = {"map": "map.tif", "probabilities": "p.tif", "tile_size": 20, "workers": 1}
PIXELS, TILE = 40 * 60, 20 * 20

# Waits, after two tiles, to be killed.
HALTING = f"""
import itertools, sys, tesela
from tesela.mapping import finishing, journal
real, calls, journal._COMMIT_SECONDS = finishing.FinishedTiles.__call__, itertools.count(), -1
def halting(*arguments):
    if next(calls) == 2:
        print(flush=True)
        sys.stdin.read()
    return real(*arguments)
finishing.FinishedTiles.__call__ = halting
tesela.classify("image.tif", "model", overwrite=True, **{JOB})
"""


@pytest.fixture
def model(here):
    return tesela.train(*standard_job(), algorithm="gaussian-nb", cv=0, model="model")


@contextmanager
def watching(stop_after=None):
    """Yields the areas of the tiles that get classified."""
    areas, real = [], FinishedTiles.__call__

    def call(self, window):
        if len(areas) == stop_after:
            raise MemoryError
        areas.append(window.width * window.height)
        return real(self, window)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FinishedTiles, "__call__", call)
        yield areas


def stop(image, model, **settings):
    with watching(stop_after=2), pytest.raises(MemoryError):
        tesela.classify(image, model, **JOB | settings)


def classified(image, model, **settings):
    with watching() as areas:
        tesela.classify(image, model, **JOB | settings)
    assert not list(Path().glob(".*"))
    return sum(areas)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_a_killed_job_harms_nothing_blocks_nothing_and_resumes(model):
    summary, expected = tesela.classify("image.tif", "model", **JOB), contents()
    Path("map.tif").write_text("older")
    before, environment = contents(), os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HALTING], env=environment, **pipes) as job:
        try:
            assert job.stdout.readline()
            with pytest.raises(OutputError, match=r"Another job is writing .*p\.tif"):
                tesela.train("image.tif", "labels.gpkg", model="p.tif", overwrite=True)
        finally:
            job.kill()
    assert contents() == before
    with watching() as areas:
        assert tesela.classify("image.tif", "model", overwrite=True, **JOB) == summary
    assert sum(areas) == PIXELS - 2 * TILE
    assert contents() == expected
    assert not list(Path().glob(".*"))


def test_a_job_resumes_with_other_tiles_and_workers(model):
    job = JOB | {"majority": 3, "min_pixels": 4, "overwrite": True}
    write_raster("image.tif", striped(noise=40))
    summary, expected = tesela.classify("image.tif", model, **job), contents()
    stop("image.tif", model, **job)
    with watching() as areas:
        assert (
            tesela.classify("image.tif", model, **job | {"tile_size": 33, "workers": 2}) == summary
        )
    assert sum(areas) == PIXELS - 2 * TILE
    assert contents() == expected


@pytest.mark.parametrize(("module", "step"), [(cog, "write_cog"), (outputs, "_publish")])
def test_a_job_stopped_between_two_outputs_redoes_no_tile(model, monkeypatch, module, step):
    steps = iter([getattr(module, step)])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(module, step, lambda *values: next(steps, lambda *_: 1 / 0)(*values))
        tesela.classify("image.tif", model, **JOB)
    assert classified("image.tif", model) == 0
    assert (read("map.tif") == read("p.tif", None).argmax(axis=0) + 1).all()


def test_any_change_starts_afresh(model):
    bands = [write_raster(f"b{n}.tif", band) for n, band in enumerate(striped())]
    rasterio.shutil.copy(bands[0], "b0.vrt", driver="VRT")
    rasterio.shutil.copy("b0.vrt", "outer.vrt", driver="VRT")
    clear = np.zeros((40, 60), "uint8")
    job = {"image": ["outer.vrt", *bands[1:]], "model": model, "overwrite": True}
    job |= {
        "mask": write_raster("mask.tif", clear),
        "aoi": write_vector("a.gpkg", [block(0, 0, 60, 40)]),
    }
    other = tesela.train("image.tif", "labels.gpkg", algorithm="gaussian-nb", cv=0, max_samples=99)
    changes = [
        lambda: {"model": other},
        lambda: {"nodata": 41},
        lambda: {"majority": 3},
        lambda: {"image": [write_raster("b0.tif", striped(seed=1)[0]) and "outer.vrt", *bands[1:]]},
        lambda: {"image": ["outer.vrt", *bands[1:3], write_raster("b3.tif", striped(seed=1)[3])]},
        lambda: {"mask": write_raster("mask.tif", np.eye(40, 60, dtype="uint8"))},
        lambda: {"aoi": write_vector("a.gpkg", [block(0, 0, 60, 40) - block(3, 3, 9, 9)])},
    ]
    stop(**job)
    assert classified(**job) == PIXELS - 2 * TILE
    for change in changes:
        stop(**job)
        assert classified(**job | change()) == PIXELS


def test_what_lies_in_files_resumes_and_what_lies_in_memory_does_not(model):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("image.tif")
    place = {"y": 5e6 - 10 * np.arange(40), "x": 5e5 + 10 * np.arange(60)}
    array = xr.DataArray(striped(), place, ("band", "y", "x"))
    array.to_netcdf("cube.nc")
    with rasterio.MemoryFile(Path("image.tif").read_bytes()) as file:
        rasterio.shutil.copy(file.name, "memory.vrt", driver="VRT")
        stored, unknown = ["/vsizip/a.zip/image.tif", "cube.nc"], [array, file.name, "memory.vrt"]
        for images, redone in ((stored, PIXELS - 2 * TILE), (unknown, PIXELS)):
            for image in images:
                stop(image, model, overwrite=True)
                assert classified(image, model, overwrite=True) == redone


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(*[st.tuples(st.integers(2, 30), st.integers(2, 30))] * 2, st.randoms())
def test_done_and_remaining_tiles_cover_each_pixel_once(old, new, random):
    grid, covered = Grid(None, TRANSFORM, 23, 29), np.zeros((23, 29))
    done = [window for window in grid.windows(old) if random.random() < 0.5]
    for window in done + remaining(grid.windows(new), done):
        covered[window.toslices()] += 1
    assert (covered == 1).all()


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limit[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)


@pytest.mark.parametrize(("room", "is_early"), [(0, True), (20_000, True), (150_000, False)])
def test_a_full_disk_is_one_error_and_the_job_can_go_on(model, room, is_early):
    write_raster("noise.tif", np.random.default_rng(0).integers(30, 150, (4, 300, 300), "uint16"))
    job = {"image": "noise.tif", "model": model, "overwrite": True, "tile_size": 100}
    classified(**job)
    before = contents()
    with watching() as areas, pytest.raises(OutputError, match="disk may be full"), room_for(room):
        tesela.classify(**JOB | job)
    assert is_early == (not areas)
    assert contents() == before
    classified(**job)
    assert contents() == before


def test_a_disk_that_fills_at_the_last_step_costs_no_tile(model, monkeypatch):
    monkeypatch.setattr(cog, "write_cog", room_for(5000)(cog.write_cog))
    with pytest.raises(OutputError, match="disk may be full"):
        tesela.classify("image.tif", model, **JOB)
    monkeypatch.setattr(cog, "write_cog", cog.write_cog.__wrapped__)
    assert classified("image.tif", model) == 0


@pytest.mark.parametrize("folder", ["image.tif", "locked"])
def test_an_unwritable_folder_is_refused_before_any_work(model, folder):
    Path("locked").mkdir(0o500)
    if folder == "locked" and (os.name != "posix" or os.access(folder, os.W_OK)):
        pytest.skip("this user may write anywhere")
    with watching(stop_after=0), pytest.raises(OutputError, match="not a writable folder"):
        tesela.classify("image.tif", model, f"{folder}/new/map.tif")


def test_a_cut_file_is_refused_before_any_work_and_a_corrupt_one_when_it_is_read(model):
    profile = {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "deflate"}
    path = Path(write_raster("bad.tif", striped(), **profile))
    whole, job = path.read_bytes(), JOB | {"range_check": False}
    path.write_bytes(whole[: len(whole) // 2])
    with watching(stop_after=0), pytest.raises(ImageError, match=r"bad\.tif: it is cut short"):
        tesela.classify(path, model, **job)
    path.write_bytes(whole[:-2000] + bytes(1000) + whole[-1000:])
    with pytest.raises(ImageError, match=r"Cannot read bad\.tif.*damaged"):
        tesela.classify(path, model, **job)
    assert sorted(os.listdir()) == ["bad.tif", "image.tif", "labels.gpkg", "model"]
