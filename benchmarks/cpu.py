"""The engine, and the whole of `tesela classify`, on the CPU."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import Data
from benchmarks.models import Fitted
from benchmarks.process import classify_process, read_and_predict, read_and_write
from benchmarks.timing import print_row, seconds
from tesela.engine import Engine
from tesela.engine.rows import predict_rows

_ENGINE_PIXELS = 2**21
_PEER_PIXELS = 2**18  # a peer's time for each pixel is level from here on, so it is scaled up
_PEER_STRIPS = 2


def time_engine(data: Data) -> None:
    """On the image as it is, with the bands alone and with context."""
    for windows in ((), (3, 9, 27)):
        _time_case("", data, data.features(windows))


def time_corners(data: Data) -> None:
    """On variants of the image."""
    plain = data.features()
    for name, variant in {
        "8-bit, ": data.stored_as(np.uint8),
        "float, ": data.stored_as(np.float32),
        "3 classes, ": data.with_classes(3),
        "30 classes, ": data.with_classes(30),
    }.items():
        _time_case(name, variant, variant.features())
    _time_case("shuffled, ", data, plain, shuffled=True)
    _time_case("", data, data.features((3,)))
    _time_case("", data.with_ratios(), data.with_ratios().features((3, 9, 27, 63)))


def _time_case(name: str, data: Data, features: np.ndarray, shuffled: bool = False) -> None:
    rows = np.ascontiguousarray(features[:, data.valid].T[:_ENGINE_PIXELS])
    rows = np.random.default_rng(0).permutation(rows) if shuffled else rows
    for fit in (Fitted.forest, Fitted.boosted):
        fitted = fit(*data.training(features))
        engine = Engine(fitted.trees())
        ours = predict_rows(engine, rows, probabilities=True).probabilities[:, ::50].T
        np.testing.assert_allclose(ours, fitted.source.predict_proba(rows[::50]), atol=1e-4, rtol=0)
        some = rows[len(rows) // 3 :][:_PEER_PIXELS]
        peers = {
            library: seconds(partial(peer.predict, some), repeats=2) * len(rows) / len(some)
            for library, peer in fitted.cpu_peers().items()
        }
        work = f"Engine, {fitted.name}, {name}{len(rows):,} pixels of {rows.shape[1]} features"
        print_row(work, seconds(partial(predict_rows, engine, rows)), peers)


def time_classify(data: Data, folder: Path, side: int = 10_980) -> None:
    """The peer only reads and predicts. Tesela also starts up, loads the model and writes a COG."""
    large = data.enlarged(side)
    images = {"": large.write(folder / "large.tif")}
    images[", 40 % cloud"] = replace(large, bands=large.bands * large.clear()).write(
        folder / "cloudy.tif", 0
    )
    del large
    floor = f"; only decoding and writing, {seconds(partial(read_and_write, images['']), 1):.3g} s"
    for fit in (Fitted.forest, Fitted.boosted):
        fitted = fit(*data.training(data.features()))
        peers = fitted.cpu_peers()
        trial = {name: seconds(partial(p.predict, fitted.features)) for name, p in peers.items()}
        name = min(trial, key=trial.get)
        for kind, image in images.items():
            peer = read_and_predict(image, partial(_on_rows, peers[name]), _PEER_STRIPS)
            own, peak = classify_process(fitted, image, "cpu")
            work = f"`tesela classify`, {fitted.name}, {side:,} x {side:,}{kind}"
            print_row(work, own, {name: peer}, f", {peak:.0f} MB{'' if kind else floor}")


def _on_rows(peer: Any, bands: np.ndarray) -> np.ndarray:
    return peer.predict(bands.T.astype(np.float32, order="C"))
