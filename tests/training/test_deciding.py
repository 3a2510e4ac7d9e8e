import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss

import tesela
from tesela.engine.deciding import DecidingEngine
from tesela.errors import SettingsError
from tesela.model.decision import Calibration, Decision
from tesela.parameters import ALGORITHMS
from tesela.training.imbalance import balanced
from tesela.training.learners.dispatch import fit_estimator
from tesela.training.task import Task
from tests.engine.reference import table
from tests.files import read, write_raster

pytestmark = pytest.mark.usefixtures("here")

SHARES = np.array([0.9, 0.08, 0.02])


def overlapping(seed, side=120, copies=1):
    """Three unit normals, 1.5 apart, whose true probabilities are known."""
    random = np.random.default_rng(seed)
    truth = random.choice(3, (side, side), p=SHARES)
    band = random.normal(1.5 * truth).astype("float32")
    image = write_raster(f"image{seed}.tif", np.stack([band] * copies))
    return (
        image,
        write_raster(f"labels{seed}.tif", truth.astype("uint8")),
        band.ravel(),
        truth.ravel(),
    )


def train(copies=1, **settings):
    settings = {"algorithm": "gaussian-nb", "diagnose": False, "cv_block": 20} | settings
    return tesela.train(*overlapping(0, copies=copies)[:2], **settings)


def true_chances(values):
    return softmax(np.log(SHARES) - (values[:, None] - 1.5 * np.arange(3)) ** 2 / 2, axis=1)


@pytest.mark.parametrize("imbalance", [None, "priors"])
def test_the_default_thresholds_come_near_the_best_macro_f1_there_is(imbalance):
    *_, values, truth = overlapping(1, 200)
    cuts = np.arange(0.5, 4, 0.2)
    best = max(
        f1_score(truth, np.digitize(values, [a, b]), average="macro")
        for a in cuts[2:8]
        for b in cuts[8:]
    )
    tuned, plain = (
        f1_score(truth, train(imbalance=way).predict(values[:, None]), average="macro")
        for way in (imbalance, "none")
    )
    assert plain + 0.005 < tuned > best - 0.015


def test_the_metric_decides_how_far_rare_classes_are_favoured():
    *_, values, truth = overlapping(1, 200)
    found = train(metric="Balanced_Accuracy").predict(values[:, None])
    bayes = np.digitize(values, [0.75, 2.25])
    assert balanced_accuracy_score(truth, found) > balanced_accuracy_score(truth, bayes) - 0.02
    found = train(metric="accuracy").predict(values[:, None])
    assert np.mean(found == true_chances(values).argmax(axis=1)) > 0.99


def test_calibration_cures_naive_bayes_of_counting_a_band_three_times():
    *_, values, truth = overlapping(1)
    raw, fitted = (
        log_loss(truth, train(3, calibrate=wanted).predict_proba(np.tile(values, (3, 1)).T))
        for wanted in (False, True)
    )
    assert raw > 1.3 * log_loss(truth, true_chances(values)) > 1.3 * fitted / 1.04


def test_the_cap_on_samples_leaves_the_probabilities_true():
    values = np.linspace(-1, 4, 20)
    found = train(max_samples=1500).predict_proba(values[:, None])
    np.testing.assert_allclose(found, true_chances(values), atol=0.08)


def test_a_threshold_by_hand_maps_a_class_just_where_it_reaches_it(cli):
    train(model="m")
    for value in (0.02, 0.9):
        flags = f"--threshold 2={value} --probabilities p.tif --overwrite"
        assert cli(f"classify image0.tif --model m -o map.tif {flags}")[0] == 0
        np.testing.assert_array_equal(read("map.tif") == 2, read("p.tif", 3) >= value)
    with pytest.raises(SettingsError, match="names 'water'"):
        tesela.classify("image0.tif", "m", "other.tif", threshold={"water": 0.3})


def test_smoothing_keeps_the_thresholds_whether_now_or_later():
    model = train(metric="balanced-accuracy")
    tesela.classify("image0.tif", model, "now.tif", smooth_probabilities=3, probabilities="q.tif")
    expected = (read("q.tif", None) / np.reshape(model.decision.thresholds, (-1, 1, 1))).argmax(
        axis=0
    )
    assert (
        np.mean(read("now.tif") == expected)
        > 0.9999
        > np.mean(expected == read("q.tif", None).argmax(0))
    )
    tesela.classify("image0.tif", model, "map.tif", probabilities="p.tif")
    tesela.smooth("map.tif", "later.tif", probabilities="p.tif", smooth_probabilities=3)
    np.testing.assert_array_equal(read("later.tif"), read("now.tif"))


def test_a_model_brings_its_smoothing_unless_told_otherwise():
    train(model="m", smooth_probabilities=5)
    brought, plain = tesela.load_model("m"), train(cv_buffer=2)
    for own, given in (({}, {"smooth_probabilities": 5}), ({"smooth_probabilities": 1}, {})):
        np.testing.assert_array_equal(
            brought.classify("image0.tif", **own), plain.classify("image0.tif", **given)
        )


@pytest.mark.parametrize(
    ("algorithm", "parameters"),
    [("rf", {"trees": 9}), ("xgboost", {"trees": 9}), ("logistic", {"multiclass": "one-vs-one"})],
)
@pytest.mark.parametrize("calibration", [None, Calibration(0.5, (1, 2, 0.3, 1))])
def test_a_decision_follows_its_formula_for_every_link(algorithm, parameters, calibration):
    rows, classes = table(400, 3, 4)
    estimator = fit_estimator(Task(rows, classes, 4), ALGORITHMS[algorithm](**parameters)).estimator
    decision = Decision((1, 0.3, 0.7, 0.1), calibration, 1, (0.5, 0.1, 0.23, 0.17))
    chances = DecidingEngine(estimator, Decision()).predict(rows.T, probabilities=True)[1].T
    chances = chances * decision.correction / (chances @ decision.correction)[:, None]
    if calibration:
        chances = softmax(0.5 * np.log(chances + 1e-4) + np.log(calibration.weights), axis=1)
    engine = DecidingEngine(estimator, decision)
    np.testing.assert_allclose(engine.predict(rows.T, probabilities=True)[1].T, chances, atol=1e-5)
    np.testing.assert_array_equal(
        engine.predict(rows.T).best, (chances / decision.thresholds).argmax(1)
    )


@pytest.mark.parametrize(
    ("imbalance", "sizes"),
    [("undersample", [20, 20, 1]), ("oversample", [300] * 3), ("smote", [300] * 3)],
)
def test_resampling_evens_the_classes_and_keeps_copies_in_their_fold(imbalance, sizes):
    classes = np.repeat([0, 1, 2], [300, 30, 1])
    random = np.random.default_rng(0)
    half = np.arange(331) % 2
    rows = np.column_stack([classes * 1000 + random.random(331), half, random.random(331)])
    rows[::7, 2] = np.nan
    splits = [(np.flatnonzero(half), np.flatnonzero(1 - half))]
    task = Task(rows.astype("f4"), classes, 3, splits=lambda: splits, categorical=(1,))
    even = balanced(task, np.ones(3), imbalance)
    assert np.bincount(even.classes).tolist() == sizes
    np.testing.assert_array_equal(even.features[:, 0] // 1000, even.classes)
    ((train, test),) = even.splits()
    assert (set(even.features[train, 1]), set(even.features[test, 1])) == ({1}, {0})
    assert (len(np.unique(even.features[even.classes == 1, 0])) > 30) == (imbalance == "smote")
