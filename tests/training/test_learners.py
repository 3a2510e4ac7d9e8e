"""What sets each algorithm apart."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import tesela
from tesela.errors import ModelError, SettingsError
from tesela.model.quadratic import Quadratic
from tesela.parameters import ALGORITHMS
from tesela.training.learners.dispatch import fit_estimator
from tesela.training.task import Task
from tests.engine.reference import table
from tests.files import STRIPE, read, standard_job
from tests.training.models import as_model

# Quinlan (1986). Outlook: sunny, overcast, rain; temperature; humidity: high, normal; windy; play.
DAYS = "00000 00010 10001 21001 22101 22110 12111 01000 02101 21101 01111 11011 10101 21010"
TENNIS = np.array([list(map(int, day)) for day in DAYS.split()])


def fit(algorithm, task, **parameters):
    return fit_estimator(task, ALGORITHMS[algorithm](**parameters))


def folded(count=600, classes=3, folds=3):
    fold = np.arange(count) * folds // count
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]
    return Task(*table(count, 3, classes), classes, splits=lambda: splits)


@pytest.mark.parametrize("criterion", ["id3", "c4.5"])
def test_quinlans_tree_for_tennis(criterion):
    task = Task(TENNIS[:, :4].astype(np.float32), TENNIS[:, 4], 2, categorical=(0, 1, 2, 3))
    found = fit("tree", task, criterion=criterion)
    assert round(found.findings["root_gain"], 3) == 0.247
    assert round(found.findings["root_gain_ratio"], 3) == 0.156
    bands = ["outlook", "temperature", "humidity", "windy"]
    model = as_model(found, task, bands, {"0": "stay", "1": "play"})
    assert [line for line in model.rules().splitlines() if "*" not in line] == [
        "outlook = 0",
        "|   humidity = 0: stay (100%)",
        "|   humidity = 1: play (100%)",
        "outlook = 1: play (100%)",
        "outlook = 2",
        "|   windy = 0: play (100%)",
        "|   windy = 1: stay (100%)",
    ]
    unknown = [[code, 0, 0, 0] for code in (-1, 0.5, 7, np.nan)]
    np.testing.assert_allclose(model.predict_proba(unknown)[:, 1], 9 / 14, atol=1e-6)
    # Splitting gains 0.94 bits in all, for four more leaves.
    splits = [
        len(fit("tree", task, criterion=criterion, prune=a).estimator.feature) for a in (0.23, 0.24)
    ]
    assert splits[0] == len(found.estimator.feature) > splits[1] == 0


def test_gain_ratio_is_not_lured_by_many_codes():
    labels = np.arange(40) % 2
    rows = np.column_stack([np.arange(40), labels ^ (np.arange(40) < 2), np.arange(40) // 20])
    task = Task(rows.astype(np.float32), labels, 2, categorical=(0,))
    roots = [fit("tree", task, criterion=c).estimator.feature[0] for c in ("id3", "c4.5")]
    assert roots == [0, 1]


def test_missing_values_lower_the_gain_and_follow_the_heavier_branch():
    rows = np.float32([0, 0, 1, 1, 1, 1, np.nan, np.nan])[:, None]
    task = Task(rows, np.array([0, 0, 1, 1, 1, 1, 0, 1]), 2)
    found = fit("tree", task, criterion="c4.5")
    gain = entropy([2, 4], base=2) * 6 / 8
    assert found.findings["root_gain"] == pytest.approx(gain)
    assert found.findings["root_gain_ratio"] == pytest.approx(gain / entropy([2, 4, 2], base=2))
    np.testing.assert_allclose(as_model(found, task).predict_proba([[np.nan]]), [[1 / 6, 5 / 6]])


def test_the_chosen_pruning_is_the_best_by_scikit_learns_own_pruning():
    task = folded()

    def brier(alpha):
        total = 0
        for train, test in task.splits():
            tree = DecisionTreeClassifier(ccp_alpha=alpha, random_state=0)
            chances = tree.fit(task.features[train], task.classes[train]).predict_proba(
                task.features[test]
            )
            total += ((chances - np.eye(3)[task.classes[test]]) ** 2).sum()
        return total

    alpha = fit("tree", task).findings["alpha"]
    assert brier(alpha) <= min(map(brier, [0, 1e-3, 1e-2, 0.1])) + 1e-9 < brier(0)


def xgboost_stages(train, test):
    source = XGBClassifier(n_estimators=90, max_depth=1, learning_rate=0.5, n_jobs=1).fit(*train)
    return [source.predict_proba(test, iteration_range=(0, n)) for n in range(1, 91)]


def histogram_stages(train, test):
    options = {"max_depth": 1, "learning_rate": 0.5, "min_samples_leaf": 8, "l2_regularization": 1}
    with threadpool_limits(1):
        source = HistGradientBoostingClassifier(max_iter=90, **options).fit(*train)
        return list(source.staged_predict_proba(test))


@pytest.mark.parametrize(
    ("algorithm", "stages"), [("xgboost", xgboost_stages), ("gradient-boosting", histogram_stages)]
)
def test_boosting_stops_where_the_fold_scores_best_and_then_learns_from_all(algorithm, stages):
    random = np.random.default_rng(0)
    rows = random.normal(size=(600, 5)).astype(np.float32)
    labels = (rows.sum(axis=1) + random.normal(size=600) > 0).astype(int)
    task = Task(rows, labels, 2, splits=lambda: [(np.arange(400), np.arange(400, 600))])
    options = {"max_depth": 1, "learning_rate": 0.5}
    found = fit(algorithm, task, **options, max_trees=90, patience=90)
    losses = [log_loss(labels[400:], p) for p in stages((rows[:400], labels[:400]), rows[400:])]
    assert 12 < found.findings["rounds"] == np.argmin(losses) + 1 < 90
    fixed = fit(algorithm, task, **options, trees=found.findings["rounds"])
    np.testing.assert_array_equal(found.estimator.value, fixed.estimator.value)


@pytest.mark.parametrize("algorithm", ["xgboost", "gradient-boosting", "tree"])
def test_folds_that_lack_a_class_or_are_empty_do_no_harm(algorithm):
    labels = np.repeat([1, 0, 2, 0, 2], 40)
    rows, every = (
        (labels[:, None] + np.linspace(0, 0.1, 200)[:, None]).astype("float32"),
        np.arange(200),
    )
    options = {} if algorithm == "tree" else {"max_trees": 12}
    for splits in (
        [(every[120:], every[:120])],
        [(every[:40], every[40:]), (every[:0], every)],
        [],
    ):
        task = Task(rows, labels, 3, splits=splits.copy)
        assert (
            np.mean(as_model(fit(algorithm, task, **options), task).predict(rows) == labels) > 0.97
        )


@pytest.mark.parametrize("classes", [2, 3])
def test_gradient_boosting_subsamples_by_the_seed(classes):
    """A heavy penalty makes a leaf's value its sum of gradients, so half the samples give half."""
    labels = np.arange(3000) % classes
    task = Task(labels[:, None].astype(np.float32), labels, classes)

    def step(share, seed=0):
        options = {"trees": 1, "l2": 1e5, "subsample": share, "learning_rate": 1}
        trees = fit("gradient-boosting", replace(task, seed=seed), **options).estimator
        return np.abs(trees.value).sum() / trees.unit

    assert step(0.5) == step(0.5) != step(0.5, seed=1)
    assert step(0.5) / step(1) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("algorithm", ["gaussian-nb", "multinomial-nb", "bernoulli-nb"])
def test_priors_are_the_chances_of_a_pixel_with_no_features(algorithm):
    task = Task(table(100, 2, 2)[0], (np.arange(100) < 20).astype(int), 2)

    def chances(task, **parameters):
        return as_model(fit(algorithm, task, **parameters), task).predict_proba([[np.nan] * 2])[0]

    np.testing.assert_allclose(chances(task), [0.8, 0.2], atol=1e-6)
    np.testing.assert_allclose(chances(task, priors="Equal"), [0.5, 0.5], atol=1e-6)
    fold = replace(task, present=np.array([True, False, True]))
    np.testing.assert_allclose(chances(fold, priors="1, 5, 3"), [0.25, 0.75], atol=1e-6)
    with pytest.raises(SettingsError, match="3 priors for 2 classes"):
        chances(task, priors=[1, 5, 3])


def test_bernoulli_cuts_alike_bands_in_different_places():
    labels = np.arange(400) % 4
    rows = np.random.default_rng(0).normal(labels[:, None], 0.05, (400, 3)).astype(np.float32)
    task = Task(rows, labels, 4)
    assert np.mean(as_model(fit("bernoulli-nb", task), task).predict(rows) == labels) > 0.97


def test_one_vs_one_has_a_limit_and_a_score_for_every_pair():
    with pytest.raises(SettingsError, match="up to 64 classes, and there are 65"):
        fit("logistic", Task(*table(130, 2, 65), 65), multiclass="one-vs-one")
    with pytest.raises(ModelError, match="a pair has no score"):
        Quadratic(np.zeros(4), np.zeros((4, 2, 4)), "one-vs-one")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_defaults_map_an_easy_scene(here, algorithm):
    image, labels = standard_job()
    model = tesela.train(image, labels, algorithm=algorithm, cv=0, workers=1)
    tesela.classify(image, model, "map.tif", confidence="sure.tif")
    assert np.mean(read("map.tif") == STRIPE + 1) > 0.97
    assert np.median(read("sure.tif")) > 0.9
