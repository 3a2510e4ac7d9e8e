"""Small jobs: a few rows, the simple models, and each command's whole process."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tesela
from benchmarks.data import Data
from benchmarks.models import Fitted
from benchmarks.process import save_model
from benchmarks.timing import print_row, run_tesela, seconds

_SIDE = 500


def time_rows(data: Data) -> None:
    """Unrelated rows, after a first call."""
    features = data.features()
    rows = np.random.default_rng(0).permutation(features[:, data.valid].T)
    for fit in (Fitted.forest, Fitted.boosted):
        fitted = fit(*data.training(features))
        model = tesela.from_estimator(fitted.source)
        model.predict(rows[:10_000])
        for count in (1, 100, 10_000):
            own, peer = (
                seconds(partial(m.predict, rows[:count]), 9) for m in (model, fitted.source)
            )
            print_row(
                f"`model.predict`, {fitted.name}, rows: {count:,}", own, {"its library": peer}
            )


def time_simple_models(data: Data) -> None:
    for windows in ((), (3, 9, 27)):
        features = data.features(windows)
        rows = np.ascontiguousarray(features[:, data.valid].T)
        for name, peer in {
            "gaussian-nb": GaussianNB(),
            "multinomial-nb": MultinomialNB(),
            "bernoulli-nb": BernoulliNB(binarize=float(rows.mean())),
            "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        }.items():
            own, theirs = (
                seconds(partial(model.fit(*data.training(features)).predict, rows))
                for model in (tesela.Estimator(name), peer)
            )
            work = f"`predict`, {name}, {len(rows):,} pixels of {rows.shape[1]} features"
            print_row(work, own, {"scikit-learn": theirs})


def time_commands(data: Data, folder: Path) -> None:
    model = save_model(Fitted.forest(*data.training(data.features())), folder)
    small = data.enlarged(_SIDE)
    image, mapped, out = small.write(folder / "small.tif"), folder / "small-map.tif", folder / "out"
    classify = "classify", image, "--model", model, "-o", mapped, "--overwrite"
    with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        first = run_tesela(*classify, repeats=1)[0]
    codes = tesela.load_model(model).classify(image).values
    drawn = np.where(np.random.default_rng(0).random(codes.shape) < 0.008, codes, 255)
    labels = replace(small, bands=drawn[None].astype(np.uint8)).write(folder / "few.tif", 255)
    train = "train", image, "--labels", labels, "-o", out / "m.tesela", "--overwrite"

    def into(name: str) -> tuple[object, ...]:
        return "-o", out / name, "--overwrite"

    print_row("`tesela --help`", run_tesela("--help", repeats=5)[0], {})
    print_row(f"`tesela classify`, {_SIDE} x {_SIDE}, compiling on first use", first, {})
    for name, command in {
        "classify": classify,
        "train` on 2,000 samples, with `--cv 0": (*train, "--cv", 0),
        "train` with validation, thresholds and curves, `--cv 5": train,
        "evaluate` with `-o": ("evaluate", mapped, "--reference", labels, *into("report")),
        "smooth": ("smooth", mapped, *into("smooth.tif")),
        "compare": ("compare", mapped, out / "smooth.tif", *into("change")),
        "sample": ("sample", mapped, *into("points.gpkg")),
        "features` with `context": ("features", image, "--features", "context", *into("f.tif")),
        "inspect": ("inspect", image, "--labels", labels),
    }.items():
        print_row(f"`tesela {name}`, {_SIDE} x {_SIDE}", run_tesela(*command)[0], {})
