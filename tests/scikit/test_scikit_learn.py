import numpy as np
import pytest
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import tesela
from tesela import Estimator, SpatialFolds, TeselaError
from tesela.parameters import ALGORITHMS
from tests.files import STRIPE, TRANSFORM, block, striped, write_raster, write_vector

BANDS = ["blue", "green", "red", "nir"]


@pytest.fixture
def scene(here):
    fields = [block(x, y, x + 8, y + 6) for y in (2, 17, 32) for x in (6, 26, 46)]
    write_vector("labels.gpkg", fields, **{"class": [10, 20, 30] * 3})
    write_raster("labels.tif", (STRIPE + 1).astype("uint8"))
    return tesela.open_scene(write_raster("image.tif", striped(noise=40), BANDS))


@pytest.fixture
def table(scene):
    return tesela.training_table(scene, "labels.gpkg")


@pytest.mark.parametrize("estimator", [Estimator(trees=5), Estimator("gaussian-nb")], ids=repr)
def test_it_passes_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_learns_text_classes(table, algorithm):
    few = {"trees": 5} if "trees" in ALGORITHMS[algorithm].model_fields else {}
    names = table.y.map({10: "z", 20: "y", 30: "x"})
    assert clone(Estimator(algorithm, **few)).fit(table.X, names).score(table.X, names) > 0.7


def test_its_probabilities_are_those_of_scikit_learns_naive_bayes(table):
    X, y, _ = table
    ours, theirs = (m.fit(X, y).predict_proba(X) for m in (Estimator("gaussian-nb"), GaussianNB()))
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_grid_search_reaches_the_algorithms_parameters_through_a_pipeline(table):
    X, y, places = table
    pipeline = make_pipeline(StandardScaler(), Estimator("tree"))
    grid = {"estimator__max_depth": np.array([1, 3])}  # a stump has no leaf for a third class
    search = GridSearchCV(pipeline, grid, cv=SpatialFolds(places, 3)).fit(X, y)
    assert search.best_params_ == {"estimator__max_depth": 3}
    assert search.cv_results_["mean_test_score"][0] <= 2 / 3


def test_the_table_has_the_pixels_under_its_points_and_no_coordinates(table):
    X, y, places = table
    columns, rows = np.array(~TRANSFORM @ (places.geometry.x, places.geometry.y), int)
    assert (list(X), places.crs.to_epsg(), len(X)) == (BANDS, 32633, 9 * 48)
    np.testing.assert_array_equal(X, striped(noise=40)[:, rows, columns].T)
    np.testing.assert_array_equal(y, 10 + 10 * STRIPE[rows, columns])


@pytest.mark.parametrize("labels", ["labels.gpkg", "labels.tif"])
def test_the_folds_are_those_that_train_validates_with(scene, labels):
    features = {"features": "bands,context", "windows": 3}
    X, y, places = tesela.training_table(scene, labels, **features)
    folds = SpatialFolds(places, 3)
    for train, test in folds.split(X):
        here, there = (places[["row", "column"]].to_numpy()[rows] for rows in (train, test))
        assert np.abs(here[:, None] - there).max(axis=2).min() > 2  # so that no windows overlap
    guess = cross_val_predict(Estimator("gaussian-nb"), X, y, cv=folds)
    plain = {"algorithm": "gaussian-nb", "imbalance": "none", "cv": 3, "diagnose": False}
    found = tesela.train(scene, labels, **plain, **features).provenance.validation
    assert np.mean(guess == y) == pytest.approx(found.spatial.overall_accuracy)


def test_a_trained_model_is_scored_and_finds_columns_by_name(scene, table):
    X, y, _ = table
    model = tesela.train(scene, "labels.gpkg", algorithm="tree", set={"max_depth": 1}, cv=0)
    right = np.mean(model.predict(X.to_numpy()) == y)
    assert get_scorer("accuracy")(model, X, y) == model.score(X[BANDS[::-1]], y) == right
    assert get_scorer("roc_auc_ovr")(model, X, y) > 0.6
    assert np.count_nonzero(permutation_importance(model, X, y, n_repeats=1).importances) == 1
    with pytest.raises(TeselaError, match="lacks nir"):
        model.predict(X.rename(columns={"nir": "swir1"}))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda X, y, _: Estimator(tree=5).fit(X, y), "Did you mean 'trees'"),
        (lambda X, y, _: Estimator("auto").fit(X, y), "Use tesela.train"),
        (lambda X, y, _: Estimator(imbalance="thresholds").fit(X, y), "Use tesela.train"),
        (lambda X, y, _: SpatialFolds(X), "lack row, column"),
        (lambda X, y, places: SpatialFolds(places, buffer=99), "nothing to train on"),
        (lambda X, y, places: SpatialFolds(places).split(X.to_numpy()[1:]), "same rows"),
        (lambda X, y, p: cross_val_score(GaussianNB(), X[::-1], y, cv=SpatialFolds(p)), "in order"),
    ],
)
def test_mistakes(table, mistake, message):
    with pytest.raises(TeselaError, match=message):
        mistake(*table)
