"""What an analyst would write in place of each command: python scripts.py JOB FILE...

Each imports only what it needs, so that its whole process can be timed.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import rasterio


def classify(image: Path, model: Path, out: Path) -> None:
    forest, bands = pickle.loads(model.read_bytes()), _read(image)
    codes = forest.predict(bands.reshape(len(bands), -1).T.astype(np.float32, order="C"))
    _write(out, codes.reshape(1, *bands.shape[1:]).astype(np.uint8), image)


def train(image: Path, labels: Path, out: Path) -> None:
    """With five random folds. oneDAL fits if it is installed."""
    from importlib import import_module, util

    from sklearn.model_selection import cross_val_predict

    library = "sklearnex" if util.find_spec("sklearnex") else "sklearn"
    forest = import_module(f"{library}.ensemble").RandomForestClassifier(100, n_jobs=-1)
    codes = _read(labels)[0]
    features, classes = _read(image)[:, codes != 255].T.astype(np.float32), codes[codes != 255]
    cross_val_predict(forest, features, classes)
    out.write_bytes(pickle.dumps(forest.fit(features, classes)))


def evaluate(mapped: Path, labels: Path) -> None:
    from sklearn.metrics import classification_report

    truth = _read(labels)
    classification_report(truth[truth != 255], _read(mapped)[truth != 255], zero_division=0)


def smooth(mapped: Path, out: Path) -> None:
    from skimage.filters.rank import majority

    _write(out, majority(_read(mapped)[0], np.ones((5, 5), bool))[None], mapped)


def compare(mapped: Path, other: Path, out: Path) -> None:
    change = _read(mapped).astype(np.uint16) * 256 + _read(other)
    np.bincount(change.ravel())
    _write(out, change, mapped)


def sample(mapped: Path, out: Path) -> None:
    import geopandas

    codes, random = _read(mapped)[0], np.random.default_rng(0)
    present = np.flatnonzero(np.bincount(codes.ravel()))
    drawn = np.ravel([random.choice(np.flatnonzero(codes == code), 100) for code in present])
    with rasterio.open(mapped) as dataset:
        points = geopandas.points_from_xy(*dataset.xy(*np.unravel_index(drawn, codes.shape)))
        table = geopandas.GeoDataFrame({"stratum": codes.flat[drawn]}, geometry=points)
        table.set_crs(dataset.crs).to_file(out)


def features(image: Path, out: Path) -> None:
    from scipy.ndimage import uniform_filter

    bands = _read(image).astype(np.float64)
    mean, square = (uniform_filter(values, (1, 9, 9)) for values in (bands, bands**2))
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    _write(out, np.concatenate([bands, mean, deviation], dtype=np.float32), image)


def inspect(image: Path, labels: Path) -> None:
    with rasterio.open(image) as dataset:
        dataset.stats(approx=True)
    np.bincount(_read(labels).ravel())


def _read(path: Path) -> np.ndarray:
    with rasterio.open(path, num_threads="all_cpus") as dataset:
        return dataset.read()


def _write(path: Path, values: np.ndarray, like: Path) -> None:
    """GDAL's quickest compressed COG."""
    with rasterio.open(like) as source:
        profile = source.width, source.height, len(values), source.crs, source.transform
    quick = {"compress": "deflate", "level": 1, "resampling": "nearest", "num_threads": "all_cpus"}
    with rasterio.open(path, "w", "COG", *profile, values.dtype, **quick) as dataset:
        dataset.write(values)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
