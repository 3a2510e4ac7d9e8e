"""The whole `tesela train --cv 0` process, beside scripts that read the same files and fit.

All learn from the same pixels, on the black squares of a chessboard, and are scored on the white.
"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import Data
from benchmarks.models import has
from benchmarks.timing import print_row, run_tesela

_RUNS = {20_000: 3, 500_000: 1}  # by samples
_SQUARE, _TESTS, _NODATA = 200, 100_000, 65535


def time_training(image: list[str], labels: str, field: str | None, folder: Path) -> None:
    """Tesela also checks and saves its model, which the scripts do not."""
    import tesela

    peers = {"oneDAL": "sklearnex"} if has("oneDAL", "sklearnex") else {}
    peers["scikit-learn"] = "sklearn"
    data = Data.read(image, labels, field, samples=None)
    rows, columns = data.sample
    is_black = (rows // _SQUARE + columns // _SQUARE) % 2 == 0
    white = np.flatnonzero(~is_black)[:_TESTS]
    unseen, truth = data.bands[:, rows[white], columns[white]].T, data.classes[white]
    np.save(folder / "unseen.npy", unseen.astype(np.float32))
    scene, model = data.write(folder / "scene.tif"), folder / "trained.tesela"

    for most, runs in _RUNS.items():
        taught = np.flatnonzero(is_black)[:most]
        codes = np.full((1, *data.valid.shape), _NODATA, np.uint16)
        codes[0, rows[taught], columns[taught]] = data.classes[taught]
        marks = replace(data, bands=codes).write(folder / "labels.tif", _NODATA)
        options = "--cv", 0, "--max-samples", most, "--device", "cpu", "--overwrite"
        own, peak = run_tesela(
            "train", scene, "--labels", marks, "-o", model, *options, repeats=runs
        )
        scores = _scores(truth, tesela.load_model(model).predict(unseen))
        times = {}
        for name, library in peers.items():
            elapsed = min(_run_peer(library, scene, marks) for _ in range(runs))
            times[f"{name} ({_scores(truth, np.load(folder / 'guesses.npy'))})"] = elapsed
        work = f"`tesela train --cv 0`, forest, {len(taught):,} samples (accuracy, macro F1)"
        print_row(work, own, times, f" ({scores}), {peak:.0f} MB")


def _run_peer(library: str, scene: Path, labels: Path) -> float:
    script = Path(__file__).with_name("train_peer.py")
    files = scene, labels, scene.with_name("unseen.npy"), scene.with_name("guesses.npy")
    start = time.time()
    return float(subprocess.check_output([sys.executable, "-P", script, library, *files])) - start


def _scores(truth: np.ndarray, guesses: np.ndarray) -> str:
    from sklearn.metrics import f1_score

    return f"{np.mean(truth == guesses):.3f}, {f1_score(truth, guesses, average='macro'):.3f}"
