"""The engine, and the whole of `tesela classify`, on a GPU. What is not installed is skipped."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import Data
from benchmarks.models import Fitted, has
from benchmarks.process import classify_process, read_and_predict
from benchmarks.timing import print_row, seconds
from tesela.devices import Gpu
from tesela.engine import Engine
from tesela.engine.rows import predict_rows

_TUNING_ROWS = 2**19


def time_engine(gpu: Gpu, data: Data, side: int = 3072) -> None:
    """Pixels start and end on the GPU."""
    large = data.enlarged(side)
    for windows in ((), (3, 9, 27)):
        features = large.features(windows)
        rows = gpu.xp.asarray(np.ascontiguousarray(features.reshape(len(features), -1).T))
        for fitted in _models(data, windows):
            engine = Engine(fitted.trees(), gpu)
            ours = predict_rows(engine, rows[::4001], probabilities=True).probabilities.get().T
            expected = fitted.source.predict_proba(rows[::4001].get())
            np.testing.assert_allclose(ours, expected, atol=1e-4, rtol=0)
            own = _gpu_seconds(gpu, partial(predict_rows, engine, rows))
            peers = {
                name: _gpu_seconds(gpu, partial(peer, rows))
                for name, peer in _peers(fitted, rows[:_TUNING_ROWS]).items()
            }
            work = f"Engine, {fitted.name}, {len(rows):,} pixels of {rows.shape[1]} features"
            print_row(work, own, peers, f", {len(rows) / own / 1e6:,.0f} million pixels a second")


def time_classify(gpu: Gpu, data: Data, folder: Path, side: int = 10_980) -> None:
    """A peer only reads and predicts. Tesela also starts up, loads the model and writes a COG."""
    if not has("the whole job", "rasterio", "dask", "pydantic", "typer", "yaml", "rich"):
        return
    large = data.enlarged(side)
    image = large.write(folder / "large.tif")
    strip = large.bands.reshape(len(large.bands), -1)[:, :_TUNING_ROWS]
    for fitted in _models(data, ()):
        peers = {
            name: seconds(partial(read_and_predict, image, partial(_from_host, gpu, peer)), 2)
            for name, peer in _peers(fitted, _as_rows(gpu, strip)).items()
        }
        own, peak = classify_process(fitted, image, "cuda")
        print_row(
            f"`tesela classify`, {fitted.name}, {side} x {side}", own, peers, f", {peak:.0f} MB"
        )


def _models(data: Data, windows: tuple[int, ...]) -> Iterator[Fitted]:
    training = data.training(data.features(windows))
    yield Fitted.forest(*training)
    if has("the XGBoost model", "xgboost", "treelite"):
        yield Fitted.boosted(*training)


def _peers(fitted: Fitted, tuning_rows: Any) -> dict[str, Callable[[Any], Any]]:
    """Each gives the best classes of rows on the GPU, from the same trees as Tesela's."""
    peers = {}
    if fitted.name == "XGBoost":
        import xgboost

        if xgboost.build_info()["USE_CUDA"]:
            booster = fitted.source.get_booster().copy()
            booster.set_param({"device": "cuda"})
            margins = partial(booster.inplace_predict, predict_type="margin", strict_shape=True)
            peers["XGBoost"] = lambda rows: margins(rows).argmax(axis=1)
        else:
            print("Skipped: XGBoost's GPU predictor, since this build has no CUDA.")
    if has("nvForest", "nvforest", "treelite"):
        import nvforest

        load = partial(nvforest.load_from_treelite_model, fitted.treelite(), device="gpu")
        peers["nvForest"] = load().predict
        # Single precision may round a threshold the wrong way, but is nvForest at its fastest.
        peers["nvForest tuned"] = load(precision="single").optimize(data=tuning_rows).predict
    return peers


def _from_host(gpu: Gpu, predict: Callable[[Any], Any], bands: np.ndarray) -> np.ndarray:
    return gpu.download(predict(_as_rows(gpu, bands)))


def _as_rows(gpu: Gpu, bands: np.ndarray) -> Any:
    return gpu.xp.asarray(bands).T.astype(np.float32, order="C")


def _gpu_seconds(gpu: Gpu, work: Callable[[], object]) -> float:
    """The best of five runs, so the first may compile."""
    return seconds(lambda: (work(), gpu.xp.cuda.runtime.deviceSynchronize()), repeats=5)
