"""Each command and its API call, on a small and a large input, beside an analyst's script."""

import os
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import tesela
from benchmarks import scripts
from benchmarks.data import Data
from benchmarks.models import Fitted
from benchmarks.process import save_model
from benchmarks.timing import print_row, run_python, run_tesela, seconds

_SAMPLES = {500: 2_000, 5_000: 100_000}  # by the image's side


class _Job(NamedTuple):
    command: tuple[object, ...]
    call: Callable[[], object] | None
    script: tuple[Path, ...] = ()  # the files of its namesake in `scripts`, if there is one


def time_commands(data: Data, folder: Path) -> None:
    fitted = Fitted.forest(*data.training(data.features()))
    model = save_model(fitted, folder)
    *_, fastest = fitted.cpu_peers().values()
    model.with_suffix(".pickle").write_bytes(pickle.dumps(fastest))
    for command in ("--help", "schema", "doctor"):
        print_row(f"`tesela {command}`", run_tesela(command, repeats=5)[0], {})
    for side, samples in _SAMPLES.items():
        jobs, repeats = _jobs(data.enlarged(side), samples, model), 3 if side < 1000 else 1
        if repeats > 1:
            with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
                first = run_tesela(*jobs["classify"].command, "--overwrite", repeats=1)[0]
            print_row(f"`tesela classify`, {side} x {side}, compiling on first use", first, {})
        else:  # its script takes minutes, and `cpu.time_classify` has that comparison
            jobs["classify"] = jobs["classify"]._replace(script=())
        for name, job in jobs.items():
            _time_job(name, job, f"{side:,} x {side:,}", repeats)


def _time_job(name: str, job: _Job, size: str, repeats: int) -> None:
    as_process, as_call = {}, {}
    if job.script:
        as_process["a script"] = run_python(
            "-P", scripts.__file__, name, *job.script, repeats=repeats
        )[0]
    if job.script and job.call:
        as_call["its function"] = seconds(partial(getattr(scripts, name), *job.script), repeats)
    own, peak = run_tesela(*job.command, "--overwrite", repeats=max(repeats, 2))
    print_row(f"`tesela {name}`, {size}", own, as_process, f", {peak:.0f} MB")
    if job.call:
        print_row("As an API call", seconds(job.call, max(repeats, 2)), as_call)


def _jobs(data: Data, samples: int, model: Path) -> dict[str, _Job]:
    """They are in an order in which each finds the files that it reads."""
    names = "image.tif", "labels.tif", "map.tif", "smooth.tif", "peer.tif", "peer.gpkg"
    image, labels, mapped, smoothed, raster, vector = map(model.with_name, names)
    trained, report, change, points, stack = map(
        model.with_name, ("trained.tesela", "report", "change", "points.gpkg", "stack.tif")
    )
    data.write(image)
    random = np.random.default_rng(0)
    codes = tesela.load_model(model).classify(image).values.astype(np.uint8)
    truth = np.where(random.random(codes.shape) < 0.2, np.roll(codes, 9, axis=1), codes)
    truth[random.random(codes.shape) > samples / codes.size] = 255
    replace(data, bands=truth[None]).write(labels, 255)

    def call(function: Callable[..., object], *files: object, **settings: object) -> partial:
        return partial(function, *files, overwrite=True, **settings)

    return {
        "classify": _Job(
            ("classify", image, "--model", model, "-o", mapped),
            call(tesela.classify, image, model, mapped),
            (image, model.with_suffix(".pickle"), raster),
        ),
        "train": _Job(
            ("train", image, "--labels", labels, "-o", trained),
            call(tesela.train, image, labels, model=trained),
            (image, labels, trained.with_suffix(".pickle")),
        ),
        "evaluate": _Job(
            ("evaluate", mapped, "--reference", labels, "-o", report),
            call(tesela.evaluate, mapped, labels, report=report),
            (mapped, labels),
        ),
        "smooth": _Job(
            ("smooth", mapped, "--majority", 5, "-o", smoothed),
            call(tesela.smooth, mapped, smoothed, majority=5),
            (mapped, raster),
        ),
        "compare": _Job(
            ("compare", mapped, smoothed, "-o", change),
            call(tesela.compare, mapped, smoothed, report=change),
            (mapped, smoothed, raster),
        ),
        "sample": _Job(
            ("sample", mapped, "-o", points), call(tesela.sample, mapped, points), (mapped, vector)
        ),
        "sample --suggest": _Job(
            ("sample", image, "--suggest", 100, "--model", trained, "-o", points),
            call(tesela.suggest, image, trained, points, 100),
        ),
        "features": _Job(
            ("features", image, "--features", "bands,context", "--windows", 9, "-o", stack),
            call(tesela.write_features, image, stack, features="bands,context", windows=[9]),
            (image, raster),
        ),
        "inspect": _Job(("inspect", image, "--labels", labels), None, (image, labels)),
    }
