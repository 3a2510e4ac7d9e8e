"""`tesela evaluate` of a raster against a raster."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import Data
from benchmarks.models import Fitted
from benchmarks.timing import print_row, run_tesela, seconds
from tesela.engine import Engine
from tesela.engine.rows import predict_rows


def time_evaluate(data: Data, folder: Path, side: int = 10_980) -> None:
    import rasterio
    from sklearn.metrics import confusion_matrix

    import tesela

    mapped, reference = two_maps(data, folder, side)

    def by_hand() -> np.ndarray:
        with rasterio.open(reference) as truth, rasterio.open(mapped) as guess:
            return confusion_matrix(truth.read(1).ravel(), guess.read(1).ravel())

    matrices = []
    peer = {"rasterio and scikit-learn": seconds(lambda: matrices.append(by_hand()), repeats=1)}
    np.testing.assert_array_equal(tesela.evaluate(mapped, reference).confusion_matrix, matrices[0])
    own = seconds(lambda: tesela.evaluate(mapped, reference))
    print_row(f"`tesela.evaluate`, raster against raster, {side} x {side}", own, peer)
    command = ("evaluate", mapped, "--reference", reference)
    for work, flags in {
        "The same as a command": (),
        "With the report, areas and agreement map": ("-o", folder / "report", "--overwrite"),
    }.items():
        own, peak = run_tesela(*command, *flags)
        print_row(work, own, peer, f", {peak:.0f} MB")


def two_maps(data: Data, folder: Path, side: int) -> list[Path]:
    """The forest's and the boosted model's maps of the image, mirrored out to side x side."""
    features, paths = data.features(), []
    for fit in (Fitted.forest, Fitted.boosted):
        fitted = fit(*data.training(features))
        best = predict_rows(Engine(fitted.trees()), features.reshape(len(features), -1).T).best
        codes = (best + 1).astype(np.uint8).reshape(data.valid.shape)
        large = np.pad(codes, [(0, max(side - n, 0)) for n in codes.shape], "symmetric")
        paths.append(
            replace(data, bands=large[None, :side, :side]).write(folder / f"{fitted.name}.tif")
        )
    return paths
