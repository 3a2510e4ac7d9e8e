"""An imported model predicts as its source does, or is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import xgboost
from sklearn import ensemble, tree
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import tesela
from tesela.errors import ImageError, ModelError, SettingsError
from tests.engine.reference import table
from tests.files import STRIPE, striped, write_raster

pytestmark = pytest.mark.filterwarnings("ignore:.*(valid feature names|eval_set)")
LABELS = {2: np.array([40, -3]), 4: np.array(["water", "Urban", "forest", "Árido"])}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def lightgbm(**options):
    options = {"n_estimators": 6, "verbose": -1, "n_jobs": 1} | options
    return pytest.importorskip("lightgbm").LGBMClassifier(**options)


def light_regressor(**options):
    options = {"n_estimators": 6, "verbose": -1, "n_jobs": 1} | options
    return pytest.importorskip("lightgbm").LGBMRegressor(**options)


def xgb(**options):
    return xgboost.XGBClassifier(**{"n_estimators": 6, "n_jobs": 1} | options)


SOURCES = {
    "tree": lambda: tree.DecisionTreeClassifier(max_leaf_nodes=30, random_state=0),
    "extra tree": lambda: tree.ExtraTreeClassifier(random_state=0),
    "forest": lambda: ensemble.RandomForestClassifier(5, random_state=0),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(5, random_state=0),
    "bagging": lambda: ensemble.BaggingClassifier(max_features=2, max_samples=0.3, random_state=0),
    "histograms": lambda: ensemble.HistGradientBoostingClassifier(max_iter=6),
    "whole boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=6),
    "whole adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=9),
    "xgboost": xgb,
    "xgboost dart": lambda: xgb(booster="dart", rate_drop=0.5),
    "xgboost vectors": lambda: xgb(multi_strategy="multi_output_tree"),
    "xgboost forest": lambda: xgboost.XGBRFClassifier(n_estimators=4, n_jobs=1),
    "lightgbm": lightgbm,
    "lightgbm steep": lambda: lightgbm(sigmoid=2.5),
    "lightgbm dart": lambda: lightgbm(boosting_type="dart"),
    "lightgbm forest": lambda: lightgbm(boosting_type="rf", subsample=0.5, subsample_freq=1),
}


@pytest.mark.parametrize(("classes", "gaps_in_training"), [(2, 0), (4, 0.1)])
@pytest.mark.parametrize("name", SOURCES)
def test_it_predicts_as_its_source(name, classes, gaps_in_training, tmp_path):
    gaps = not name.startswith("whole")
    rows, index = table(400, 3, classes, missing=gaps_in_training * gaps)
    index[:50] = 0
    unseen = table(500, 3, classes, seed=1, missing=0.2 * gaps)[0]
    labels, takes_labels = LABELS[classes], not name.startswith("xgboost")
    source = SOURCES[name]().fit(rows, labels[index] if takes_labels else index)
    tesela.from_estimator(source, classes=None if takes_labels else labels).save(tmp_path / "m")
    model = tesela.load_model(tmp_path / "m")

    assert model.classes.tolist() == ([-3, 40] if classes == 2 else [1, 2, 3, 4])
    theirs = source.classes_ if takes_labels else labels
    places = [model.legend.names.index(str(label)) for label in theirs]
    np.testing.assert_allclose(
        model.predict_proba(unseen)[:, places], source.predict_proba(unseen), atol=1e-5
    )


REGRESSORS = {
    "tree": lambda: tree.DecisionTreeRegressor(random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(5, random_state=0),
    "extra trees": lambda: ensemble.ExtraTreesRegressor(5, random_state=0),
    "bagging": lambda: ensemble.BaggingRegressor(max_features=2, random_state=0),
    "histograms": lambda: ensemble.HistGradientBoostingRegressor("absolute_error", max_iter=6),
    "whole boosting": lambda: ensemble.GradientBoostingRegressor(n_estimators=6, loss="huber"),
    "xgboost": lambda: xgboost.XGBRegressor(n_estimators=6, n_jobs=1),
    "xgboost forest": lambda: xgboost.XGBRFRegressor(n_estimators=4, n_jobs=1),
    "lightgbm": light_regressor,
    "lightgbm forest": lambda: light_regressor(boosting_type="rf", subsample=0.5, subsample_freq=1),
}


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1, 1e9), (1e9, -5e9)])
@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_predicts_as_its_source(name, unit, offset, tmp_path):
    rows, unseen = (
        table(300, 3, 3, seed=s, missing=0.1 * ("whole" not in name))[0] for s in (0, 1)
    )
    values = np.nansum(rows, axis=1, dtype=float) * unit + offset
    source = REGRESSORS[name]().fit(rows, values)
    tesela.from_estimator(source).save(tmp_path / "m")
    own_rounding = 1e-6 if "xgboost" in name else 1e-14  # XGBoost adds in float32
    np.testing.assert_allclose(
        tesela.load_model(tmp_path / "m").predict(unseen),
        source.predict(unseen),
        atol=1e-8 * np.ptp(values) + own_rounding * np.abs(values).max(),
        rtol=0,
    )


def test_exponential_loss_and_a_softmax_objective():
    rows, labels = table(200, 3, 3)
    exponential = ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential")
    for source in (
        exponential.fit(rows, labels > 0),
        xgb(objective="multi:softmax").fit(rows, labels),
    ):
        found = tesela.from_estimator(source).predict_proba(rows)
        np.testing.assert_allclose(found, source.predict_proba(rows), atol=1e-5)


def test_early_stopping_counts_where_it_does_in_the_source():
    (rows, labels), held = table(300, 3, 3), table(300, 3, 3, seed=1)
    wrapper = xgb(n_estimators=50, early_stopping_rounds=5).fit(
        rows, labels, eval_set=[held], verbose=False
    )
    booster = wrapper.get_booster()
    assert wrapper.best_iteration + 1 < booster.num_boosted_rounds()
    light = lightgbm(n_estimators=90, early_stopping_rounds=5).fit(rows, labels, eval_set=[held])
    assert light.best_iteration_ < 80
    for source, expected in (
        (wrapper, wrapper.predict_proba(rows)),
        (booster, booster.predict(xgboost.DMatrix(rows))),
        (light, light.predict_proba(rows)),
        (light.booster_, light.booster_.predict(rows)),
    ):
        np.testing.assert_allclose(
            tesela.from_estimator(source).predict_proba(rows), expected, atol=1e-5
        )


ROWS, CLASSES = table(300, 2, 3)
CODED = pd.DataFrame({"soil": pd.Categorical(CLASSES * 7 % 5), "red": ROWS[:, 1]})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: xgb(enable_categorical=True).fit(CODED, CLASSES), "category-set splits"),
        (lambda: lightgbm().fit(CODED, CLASSES), "category-set splits"),
        (lambda: SOURCES["histograms"]().fit(CODED, CLASSES), "category-set splits"),
        (lambda: xgb(missing=-9999).fit(ROWS, CLASSES), "takes -9999 for missing"),
        (lambda: xgb(booster="gblinear").fit(ROWS, CLASSES), "is linear"),
        (lambda: xgb().fit(ROWS, ROWS > 0), "several targets"),
        (lambda: xgboost.XGBRegressor(objective="count:poisson").fit(ROWS, CLASSES), "poisson"),
        (lambda: lightgbm(zero_as_missing=True).fit(ROWS, CLASSES), "takes 0 for missing"),
        (lambda: lightgbm(linear_tree=True).fit(ROWS, CLASSES), "linear leaves"),
        (lambda: lightgbm(objective="multiclassova").fit(ROWS, CLASSES), "multiclassova"),
        (lambda: tree.DecisionTreeClassifier().fit(ROWS, ROWS > 0), "several targets"),
        (lambda: tree.DecisionTreeClassifier().fit(ROWS, CLASSES * 0), "one class"),
        (lambda: ensemble.AdaBoostRegressor(n_estimators=2).fit(ROWS, CLASSES), "median"),
        (lambda: tree.DecisionTreeRegressor().fit(ROWS, ROWS), "several targets"),
        (
            lambda: ensemble.HistGradientBoostingRegressor("poisson", max_iter=2).fit(
                ROWS, CLASSES
            ),
            "poisson",
        ),
        (lambda: light_regressor(reg_sqrt=True).fit(ROWS, CLASSES), "square root"),
        (lambda: light_regressor(objective="tweedie").fit(ROWS, CLASSES), "tweedie"),
        (lambda: xgb(objective="reg:squarederror").fit(ROWS, CLASSES > 0), "for regression"),
        (lambda: make_pipeline(SOURCES["tree"]()).fit(ROWS, CLASSES), "Pipeline"),
        (
            lambda: ensemble.BaggingClassifier(LogisticRegression(), 1).fit(ROWS, CLASSES),
            "made of Logistic",
        ),
        (lambda: SOURCES["tree"]().fit(ROWS, np.array(["a", "A", "b"])[CLASSES]), "name 2"),
        (SOURCES["forest"], "not fitted"),
        (xgb, "not fitted"),
        (lambda: "model.pkl", "this str"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(make, message):
    source = make()
    with pytest.raises(ModelError, match=message):
        tesela.from_estimator(source)


def test_bands_are_named_by_the_columns_and_must_keep_their_order():
    source = SOURCES["tree"]().fit(pd.DataFrame(ROWS, columns=["nir", "red"]), CLASSES)
    assert tesela.from_estimator(source).features == ("nir", "red")
    assert tesela.from_estimator(source, "B8, B4").features == ("B8", "B4")
    for bands, message in ((["red", "nir"], "in that order"), (["red"], "takes 2 features")):
        with pytest.raises(SettingsError, match=message):
            tesela.from_estimator(source, bands)


@pytest.mark.parametrize("depth", [1, None])
def test_it_maps_a_scene_whether_or_not_its_range_can_be_told(cli, depth):
    image = striped(dtype="float32", noise=45)
    rows = image.reshape(4, -1).T
    source = ensemble.RandomForestClassifier(3, max_depth=depth, random_state=0)
    source.fit(rows, STRIPE.ravel() * 10)
    model = tesela.from_estimator(source, ["blue", "green", "red", "nir"], names={10: "Wood"})
    model.save("m.tesela")
    write_raster("image.tif", image[::-1].copy())
    assert cli("classify image.tif --bands nir,red,green,blue --model m.tesela -o map.tif")[0] == 0
    with rasterio.open("map.tif") as mapped:
        np.testing.assert_array_equal(mapped.read(1).ravel(), source.predict(rows))
    status, out, _ = cli("inspect m.tesela")
    assert (status, "Wood" in out, "unknown" in out) == (0, True, depth == 1)
    tesela.evaluate("map.tif", write_raster("truth.tif", STRIPE.astype("uint8") * 10), report="r")
    assert "RandomForestClassifier, imported" in Path("r/report.html").read_text("utf-8")
    if not depth:
        with pytest.raises(ImageError, match="another scale"):
            model.classify(write_raster("small.tif", image / 10_000))


def test_boosting_that_diverged_is_warned_of_or_refused(caplog):
    rows, labels = np.arange(40.0)[:, None], np.arange(40) // 20

    def boosted(rate):
        source = ensemble.GradientBoostingClassifier(n_estimators=1, learning_rate=rate)
        return source.fit(rows, labels)  # its leaves are -2 and 2, times the rate

    tesela.from_estimator(boosted(1))
    assert not caplog.text
    np.testing.assert_array_equal(tesela.from_estimator(boosted(1e5)).predict(rows), labels)
    assert "A leaf reaches 200,000" in caplog.text
    with pytest.raises(ModelError, match=r"3e\+09, so the boosting has diverged"):
        tesela.from_estimator(boosted(1.5e9))
