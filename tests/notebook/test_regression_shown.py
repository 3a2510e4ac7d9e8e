"""A regression's results in a notebook, in scikit-learn and as JSON."""

import json
from contextlib import chdir
from types import SimpleNamespace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import is_regressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_predict

import tesela
from tesela.cli.json_output import as_json
from tests.files import centre, read, write_raster, write_vector

matplotlib.use("agg")

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.uniform(1, 2, (2, 40, 60)).astype("float32")
TRUTH = 100 * IMAGE[0].astype(float) - 30 * IMAGE[1]
ROW, COLUMN = np.divmod(np.sort(RANDOM.choice(2400, 150, replace=False)), 60)
NAME = "<i>$mass$"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("job")):
        scene = tesela.open_scene(write_raster(folder / "image.tif", IMAGE))
        write_vector("plots.gpkg", list(map(centre, COLUMN, ROW)), **{NAME: TRUTH[ROW, COLUMN]})
        model = tesela.train(scene, "plots.gpkg", task="regression", set={"trees": 5})
        summary = tesela.classify(scene, model, folder / "map.tif")
        found = tesela.evaluate("map.tif", "plots.gpkg")
        table = tesela.training_table(scene, "plots.gpkg", task="regression")
    yield SimpleNamespace(scene=scene, model=model, summary=summary, found=found, table=table)
    plt.close("all")


@pytest.mark.parametrize("name", ["model", "summary", "found"])
def test_results_name_the_quantity_as_text_and_no_class(job, name):
    result = getattr(job, name)
    html, record = result._repr_html_(), json.loads(as_json(result))
    assert "<table" in html and "&lt;i&gt;$mass$" in html and "<i>" not in html
    assert "code" not in result.to_frame() and "classes" not in record
    assert record["quantity"] == NAME


def test_an_assessment_tables_and_draws_its_errors(job):
    observed, predicted = TRUTH[ROW, COLUMN], read(job.summary.path)[ROW, COLUMN]
    rmse = metrics.root_mean_squared_error(observed, predicted)
    assert job.found.to_frame().value["rmse"] == pytest.approx(rmse)
    assert job.found.plot().patches[0].get_width() == pytest.approx(rmse)
    assert "Not independent" in job.found._repr_html_()


def test_a_map_is_drawn_in_its_values_from_a_file_or_lazily(job):
    values = read(job.summary.path)
    for result in job.summary, job.summary.path, job.model.classify(job.scene):
        picture = tesela.plot(result).images[0]
        np.testing.assert_array_equal(np.unique(picture.get_array()), np.unique(values))
        assert "mass" in picture.colorbar.ax.get_ylabel()


def test_the_folds_are_those_of_training(job):
    X, y, places = job.table
    np.testing.assert_array_equal(y, TRUTH[ROW, COLUMN])
    forest = RandomForestRegressor(5, max_features="sqrt", random_state=0)
    predicted = cross_val_predict(forest, X, y, cv=tesela.SpatialFolds(places))
    rmse = metrics.root_mean_squared_error(y, predicted)
    assert job.model.to_frame("validation").spatial["rmse"] == pytest.approx(rmse, rel=1e-4)
    assert job.model.plot().patches[0].get_width() == pytest.approx(rmse, rel=1e-4)


def test_scikit_learn_scores_the_model_as_a_regressor(job):
    X, y, _ = job.table
    assert is_regressor(job.model)
    r2 = metrics.r2_score(y, job.model.predict(X))
    assert job.model.score(X, y) == metrics.get_scorer("r2")(job.model, X, y) == r2
