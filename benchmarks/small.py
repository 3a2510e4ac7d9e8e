"""`model.predict`: on a few rows, and with the simple models."""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tesela
from benchmarks.data import Data
from benchmarks.models import Fitted
from benchmarks.timing import print_row, seconds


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
