"""Keep small models of the present format, with their maps: python -m tests.model.storing

Run it once for each new format version. The folders of earlier versions are never changed.
"""

import contextlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tesela
from tesela.model.file import FORMAT_VERSION
from tests.files import write_raster

STORED = Path(__file__).with_name("stored")
DATES = [f"2021-{month:02}-10" for month in (1, 4, 7, 10)]
JOBS = {
    "forest": {"set": {"trees": 3, "max_depth": 4}, "features": "bands,context", "windows": 3},
    "boosted": {"algorithm": "xgboost", "set": {"trees": 3}, "space": {"max_depth": [1, 2]}},
    "pairs": {"algorithm": "logistic", "set": {"multiclass": "one-vs-one"}, "calibrate": True},
    "steps": {"algorithm": "bernoulli-nb", "smooth_probabilities": 3},
    "series": {"algorithm": "gaussian-nb", "dates": DATES, "features": "percentiles"},
    "quantity": {"task": "regression", "set": {"trees": 3, "max_depth": 4}},
}


def results(model, bands):
    """The map and its layers, by name."""
    image = write_raster("image.tif", bands)
    scene = tesela.open_scene(image, dates=DATES if model.bands[0].dates else [])
    layers = ["applicability", *["probabilities"] * (not model.is_regression)]
    found = {layer: model.classify(scene, **{layer: True}).values for layer in layers}
    return found | {"map": model.classify(scene).values}


def store(folder):
    random = np.random.default_rng(0)
    truth = np.digitize(np.indices((20, 20))[1], [12, 17])
    bands = (random.normal(100 + 9 * truth, 8, (4, 20, 20))).astype("uint16")
    labels = write_raster("labels.tif", (truth * 10 + 1).astype("uint8"))
    np.save(folder / "bands.npy", bands)
    for name, settings in JOBS.items():
        shared = {"max_samples": 200, "cv": 2, "cv_block": 5, "model": folder / f"{name}.tesela"}
        model = tesela.train(write_raster("image.tif", bands), labels, **shared, **settings)
        np.savez_compressed(folder / f"{name}.npz", **results(model, bands))


if __name__ == "__main__":
    (new := STORED.resolve() / f"v{FORMAT_VERSION}").mkdir()
    with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        store(new)
