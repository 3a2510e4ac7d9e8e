"""From file to file: the `tesela` command, and what a peer's script would do."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.models import Fitted
from benchmarks.timing import run_tesela


def read_and_predict(image: Path, predict: Callable[[np.ndarray], object]) -> None:
    """Hand `predict` the (bands, pixels) of each strip."""
    import rasterio

    with rasterio.open(image, num_threads="all_cpus") as dataset:
        for top in range(0, dataset.height, 512):
            strip = dataset.read(window=((top, min(top + 512, dataset.height)), (0, dataset.width)))
            predict(strip.reshape(len(strip), -1))


def save_model(fitted: Fitted, folder: Path) -> Path:
    """These very trees, as a Tesela model."""
    from tesela.classifier import Classifier
    from tesela.legend import Legend
    from tesela.model.history import Provenance
    from tesela.model.model import ModelBand
    from tesela.palette import coloured

    ranges = np.quantile(fitted.features, [0, 0.5, 1], axis=0).T.tolist()
    counts = tuple(np.bincount(fitted.classes).tolist())
    model = folder / "model.tesela"
    Classifier(
        bands=tuple(ModelBand(None, None, 1, 0, *values) for values in ranges),
        legend=coloured(Legend(()).of_codes(range(len(counts)))),
        estimator=fitted.trees(),
        provenance=Provenance(fitted.name, {}, "none", 0, "cpu", {}, counts, counts),
    ).save(model, overwrite=True)
    return model


def classify_process(fitted: Fitted, image: Path, device: str) -> tuple[float, float]:
    model, output = save_model(fitted, image.parent), image.with_name("map.tif")
    return run_tesela(
        "classify", image, "--model", model, "-o", output, "--device", device, "--overwrite"
    )
