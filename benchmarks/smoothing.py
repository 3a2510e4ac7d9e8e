"""The smoothing rules, in memory and on one core, beside the usual way."""

from functools import partial

import numpy as np
from rasterio.features import sieve
from scipy.ndimage import gaussian_filter
from skimage.filters.rank import majority

from benchmarks.data import Data
from benchmarks.models import Fitted
from benchmarks.timing import print_row, seconds
from tesela.engine import Engine
from tesela.engine.rows import predict_rows
from tesela.smoothing import Smoothing


def time_smoothing(data: Data) -> None:
    features, shape = data.features(), data.valid.shape
    engine = Engine(Fitted.forest(*data.training(features)).trees())
    best, chances = predict_rows(engine, features.reshape(len(features), -1).T, probabilities=True)
    index, chances = best.reshape(shape), chances.reshape(-1, *shape)
    codes, classes = index.astype(np.uint8), len(chances)
    rows = {
        "Majority, 5 x 5": (
            partial(Smoothing(majority_radius=2).classes, index, classes),
            {"scikit-image": partial(majority, codes, np.ones((5, 5), bool))},
        ),
        f"Probabilities of {classes} classes, 5 x 5": (
            partial(Smoothing(blur_radius=2).probabilities, chances),
            {"SciPy": partial(gaussian_filter, chances, (0, 1, 1), truncate=2)},
        ),
        "Minimum mapping unit of 20 pixels": (
            partial(Smoothing(min_pixels=20).classes, index, classes),
            {"GDAL's sieve": partial(sieve, codes, 20)},
        ),
    }
    for work, (own, peers) in rows.items():
        times = {name: seconds(peer) for name, peer in peers.items()}
        print_row(f"{work}, {index.size:,} pixels", seconds(own), times)
