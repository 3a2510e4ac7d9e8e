"""From file to file: the `tesela` command, and what a peer's script would do."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.models import Fitted
from benchmarks.timing import run_tesela


def read_and_predict(
    image: Path, predict: Callable[[np.ndarray], object], strips: int = 0
) -> float:
    """The seconds to hand `predict` the valid (bands, pixels): all strips, or some, scaled up."""
    import rasterio

    start, rows = time.perf_counter(), 0
    with rasterio.open(image, num_threads="all_cpus") as dataset:
        tops = range(0, dataset.height, 512)
        for top in tops[:: max(len(tops) // (strips or len(tops)), 1)][: strips or None]:
            strip = dataset.read(window=((top, min(top + 512, dataset.height)), (0, dataset.width)))
            pixels, rows = strip.reshape(len(strip), -1), rows + strip.shape[1]
            predict(pixels if dataset.nodata is None else pixels[:, pixels[0] != dataset.nodata])
        return (time.perf_counter() - start) * dataset.height / rows


def read_and_write(image: Path) -> None:
    """The least that any classifier must do: decode the image, and write a map as varied."""
    import rasterio

    with rasterio.open(image, num_threads="all_cpus") as source:
        profile = source.profile | {"count": 1, "dtype": "uint8", "zlevel": 2}
        with rasterio.open(
            image.with_name("floor.tif"), "w", **profile, num_threads="all_cpus"
        ) as out:
            for top in range(0, source.height, 512):
                window = (top, min(top + 512, source.height)), (0, source.width)
                bands = source.read(window=window)
                out.write((bands[0] > bands[0].mean()).view(np.uint8), 1, window=window)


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
