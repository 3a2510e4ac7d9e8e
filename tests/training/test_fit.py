import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

import tesela
from tesela.engine import Engine
from tesela.training.learners.bayes import fit_gaussian_nb
from tesela.training.task import Task
from tests.files import STRIPE, striped, write_raster

IMAGE = striped(dtype="float32", noise=45)
ROWS = IMAGE.reshape(4, -1).T
UNSEEN = striped(dtype="float32", noise=45, seed=1).reshape(4, -1).T


@pytest.mark.parametrize("imbalance", ["none", "balanced"])
@pytest.mark.parametrize(
    "classes", [STRIPE // 2, np.where(STRIPE == 0, np.arange(60) % 7 == 0, STRIPE)]
)
@pytest.mark.parametrize(
    ("algorithm", "ours", "source"),
    [
        (
            "xgboost",
            {"trees": 15, "learning_rate": 0.2},
            XGBClassifier(n_estimators=15, learning_rate=0.2),
        ),
        ("gaussian-nb", {}, GaussianNB()),
    ],
)
def test_training_gives_what_the_library_gives_on_the_raw_pixels(
    here, algorithm, ours, source, classes, imbalance
):
    files = write_raster("image.tif", IMAGE), write_raster("labels.tif", classes.astype("uint8"))
    model = tesela.train(
        *files, algorithm=algorithm, set=ours, imbalance=imbalance, seed=3, device="cpu"
    )
    weights = (
        compute_sample_weight("balanced", classes.ravel()) if imbalance == "balanced" else None
    )
    source = clone(source).fit(ROWS, classes.ravel(), sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(UNSEEN), source.predict_proba(UNSEEN), atol=1e-4)


@pytest.mark.parametrize("imbalance", ["none", "balanced"])
def test_a_forest_gives_about_what_scikit_learns_gives_on_the_raw_pixels(here, imbalance):
    classes = np.where(STRIPE == 0, np.arange(60) % 7 == 0, STRIPE)
    files = write_raster("image.tif", IMAGE), write_raster("labels.tif", classes.astype("uint8"))
    model = tesela.train(*files, set={"max_depth": 4}, imbalance=imbalance, cv=0, device="cpu")
    weights = compute_sample_weight(
        "balanced" if imbalance == "balanced" else None, classes.ravel()
    )
    source, reseeded = (
        RandomForestClassifier(max_depth=4, random_state=seed)
        .fit(ROWS, classes.ravel(), weights)
        .predict_proba(UNSEEN)
        for seed in (0, 1)
    )
    chance = np.abs(reseeded - source).mean()
    assert np.abs(model.predict_proba(UNSEEN) - source).mean() < 1.25 * chance


def bayes_probabilities(rows):
    model = fit_gaussian_nb(Task(rows, STRIPE.ravel(), 3), 1e-9).estimator
    return Engine(model).predict(rows.T, probabilities=True).probabilities


def test_naive_bayes_does_not_depend_on_units_or_on_a_constant_band():
    rescaled = np.column_stack([ROWS * [1e-6, 1, 1e5, 1], np.full(len(ROWS), 0.1)]).astype(
        "float32"
    )
    np.testing.assert_allclose(bayes_probabilities(rescaled), bayes_probabilities(ROWS), atol=1e-5)


@pytest.mark.parametrize("algorithm", ["rf", "xgboost", "gaussian-nb"])
def test_the_cap_on_samples_does_not_swell_a_rare_class(here, algorithm):
    """The band says nothing, so the right probability is the class's share: 5 %."""
    random = np.random.default_rng(0)
    image = write_raster("image.tif", random.integers(1, 4, (200, 200), "uint8"))
    labels = write_raster("labels.tif", (random.random((200, 200)) < 0.05).astype("uint8"))
    model = tesela.train(image, labels, algorithm=algorithm, max_samples=3000)
    assert model.provenance.samples == (1500, 1500)
    np.testing.assert_allclose(model.predict_proba([[1], [2], [3]])[:, 1], 0.05, atol=0.015)
