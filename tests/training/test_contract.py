"""What every algorithm must do. Expected probabilities come from the libraries themselves."""

from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import ensemble
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import tesela
from tesela.parameters import ALGORITHMS
from tesela.training.learners.dispatch import fit_estimator
from tesela.training.task import Task
from tests.engine.reference import table
from tests.training.models import as_model


def library(estimator, task, rows, **_):
    with threadpool_limits(1):
        return estimator.fit(task.features, task.classes, sample_weight=task.weights).predict_proba(
            rows
        )


def adaboost(task, rows, ovr, **_):
    def margins(target):
        boosted = ensemble.AdaBoostClassifier(n_estimators=6, learning_rate=0.5, random_state=0)
        boosted.fit(np.nan_to_num(task.features, nan=-1e6), target, task.weights)
        classes, total = boosted.n_classes_, boosted.estimator_weights_.sum()
        flat = boosted.predict_proba(np.nan_to_num(rows, nan=-1e6))
        return np.log(flat) * total * (classes - 1) ** 2 / classes

    if not ovr or task.n_classes == 2:
        return softmax(margins(task.classes), axis=1)
    odds = [np.diff(margins(task.classes == k)) for k in range(task.n_classes)]
    return softmax(np.hstack(odds), axis=1)


def naive(evidence, task, rows, **more):
    """Priors times each feature's evidence, from a model of the samples that have that feature."""
    scores = np.tile(np.log(np.bincount(task.classes, task.weights)), (len(rows), 1))
    for feature, values in enumerate(rows.T.astype(float)):
        part = task.rows(np.flatnonzero(~np.isnan(task.features[:, feature])))
        seen, known = part.features[:, [feature]].astype(float), ~np.isnan(values)
        source, prepared = evidence(seen, part, task, feature=feature, **more)
        source.fit(prepared(seen), part.classes, part.weights)
        wanted = prepared(values[known, None])
        if isinstance(source, MultinomialNB):  # a value beyond the range is a negative count
            scores[known] += wanted @ source.feature_log_prob_.T
        else:
            scores[known] += source.predict_log_proba(wanted)
    return softmax(scores, axis=1)


def gaussian(seen, part, task, **_):
    return GaussianNB(priors=np.full(task.n_classes, 1 / task.n_classes)), np.asarray


def multinomial(seen, part, task, **_):
    place, weights = (seen[:, 0] - seen.min()) / np.ptp(seen), part.sample_weights
    moments = GaussianNB().fit(place[:, None], part.classes, weights)
    mean, totals = moments.theta_[:, 0], np.bincount(task.classes, task.weights)
    steps = totals @ (mean * (1 - mean)) / (totals @ (moments.var_[:, 0] + 1e-4 * place.var()))
    return (
        MultinomialNB(),
        lambda x: np.hstack([x - seen.min(), seen.max() - x]) * steps / np.ptp(seen),
    )


def bernoulli(seen, part, task, feature, model):
    cut = model.estimator.terms[0, feature, 0]
    return BernoulliNB(fit_prior=False, binarize=None), lambda x: x > cut


def logistic(task, rows, multiclass, **_):
    scaler = StandardScaler().fit(task.features.astype(float))
    imputer = SimpleImputer().fit(task.features.astype(float))
    seen, rows = (
        scaler.transform(imputer.transform(x.astype(float))) for x in (task.features, rows)
    )

    def chances(target, among=np.s_[:]):
        source = LogisticRegression(C=10, tol=1e-9, max_iter=1000)
        return source.fit(seen[among], target[among], task.sample_weights[among]).predict_proba(
            rows
        )

    classes, count = task.classes, task.n_classes
    if multiclass == "multinomial":
        return chances(classes)
    if multiclass == "one-vs-rest":
        found = np.column_stack([chances(classes == k)[:, 1] for k in range(count)])
    else:  # Price et al.: p = 1 / (the sum of 1 / r over a class's pairs - (classes - 2))
        inverses = np.zeros((len(rows), count))
        for pair in combinations(range(count), 2):
            inverses[:, pair] += 1 / chances(classes, np.isin(classes, pair))
        found = 1 / (inverses - (count - 2))
    return found / found.sum(axis=1, keepdims=True)


TREE = partial(DecisionTreeClassifier, random_state=0)
HISTOGRAMS = ensemble.HistGradientBoostingClassifier(
    max_iter=5, min_samples_leaf=9, l2_regularization=1
)
CASES = {
    "rf": ({"trees": 5, "criterion": "entropy"}, None),  # see test_forest.py
    "bagging": ({"trees": 5}, None),
    "tree": ({"prune": "none", "min_leaf": 3}, partial(library, TREE(min_samples_leaf=3))),
    "tree pruned": (
        {"prune": 0.0123, "criterion": "entropy", "min_split": 9},
        partial(library, TREE(criterion="entropy", ccp_alpha=0.0123, min_samples_split=9)),
    ),
    "tree id3": (
        {"criterion": "id3", "max_depth": 3, "min_leaf": 20},
        partial(library, TREE(criterion="entropy", max_depth=3, min_samples_leaf=20)),
    ),
    "tree c4.5": ({"criterion": "C4.5", "max_depth": 4}, None),  # no library has it
    "adaboost": ({"trees": 6}, partial(adaboost, ovr=True)),
    "adaboost samme": ({"trees": 6, "multiclass": "samme"}, partial(adaboost, ovr=False)),
    "gradient-boosting": ({"trees": 5, "min_leaf": 9}, partial(library, HISTOGRAMS)),
    "xgboost": (
        {"trees": 5, "bins": 32},
        partial(library, XGBClassifier(n_estimators=5, max_bin=32, n_jobs=1)),
    ),
    "gaussian-nb": ({}, partial(naive, gaussian)),
    "multinomial-nb": ({}, partial(naive, multinomial)),
    "bernoulli-nb": ({}, partial(naive, bernoulli)),
    **{
        f"logistic {way}": ({"multiclass": way}, partial(logistic, multiclass=way))
        for way in ("multinomial", "one-vs-rest", "one-vs-one")
    },
}
SHAPES = {"two": (2, 0, False), "many weighted": (5, 0, True), "gaps": (3, 0.15, True)}
each_case = pytest.mark.parametrize("case", CASES)
each_shape = pytest.mark.parametrize("shape", SHAPES)


def learn(case, task):
    parameters = ALGORITHMS[case.split()[0]](**CASES[case][0])
    return as_model(fit_estimator(task, parameters), task)


@cache
def fitted(case, shape):
    classes, missing, is_weighted = SHAPES[shape]
    rows, labels = table(400, 3, classes, missing=missing)
    weights = np.random.default_rng(0).uniform(0.2, 1, 400) * (1 + labels) if is_weighted else None
    task = Task(rows, labels, classes, weights)
    return task, learn(case, task), table(300, 3, classes, seed=1, missing=missing)[0]


def test_every_algorithm_is_held_to_the_contract():
    assert {case.split()[0] for case in CASES} == ALGORITHMS.keys()


@pytest.mark.parametrize(
    ("case", "shape"),
    [(c, s) for c in CASES for s in SHAPES if CASES[c][1] and (c, s) != ("tree id3", "gaps")],
)
def test_probabilities_are_the_librarys(case, shape):
    task, model, rows = fitted(case, shape)
    expected = CASES[case][1](task, rows, model=model)
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-4)


@each_case
@each_shape
def test_the_likeliest_class_wins_whatever_the_order_and_company(case, shape):
    _, model, rows = fitted(case, shape)
    rows = np.vstack([rows, [np.nan] * 3, [1e15, -1e15, 0]])
    best, chances = model.predict(rows), model.predict_proba(rows)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(chances[np.arange(len(rows)), best], chances.max(axis=1), atol=1e-6)
    for count in (0, 1, 17, len(rows)):
        chosen = np.random.default_rng(count).permutation(len(rows))[:count]
        np.testing.assert_array_equal(model.predict(rows[chosen]), best[chosen])
        np.testing.assert_array_equal(model.predict_proba(rows[chosen]), chances[chosen])


@each_case
def test_a_saved_model_and_a_refit_on_more_threads_predict_the_same(case, tmp_path):
    task, model, rows = fitted(case, "gaps")
    model.save(tmp_path / "model")
    for same in (tesela.load_model(tmp_path / "model"), learn(case, replace(task, workers=2))):
        np.testing.assert_array_equal(same.predict_proba(rows), model.predict_proba(rows))


@each_case
def test_units_do_not_matter(case):
    task, model, rows = fitted(case, "many weighted")
    scale, offset = np.float32([2**-10, 2**12, 1]), np.float32([0, 0, -500])
    other = learn(case, replace(task, features=task.features * scale + offset))
    np.testing.assert_allclose(
        other.predict_proba(rows * scale + offset), model.predict_proba(rows), atol=1e-4
    )


@each_case
@pytest.mark.filterwarnings("error")
def test_a_constant_feature_an_empty_one_and_a_class_of_one_sample(case):
    labels = np.append(np.arange(200) % 2, 2)
    rows = np.column_stack([labels + np.linspace(0, 0.1, 201), np.ones(201), np.full(201, np.nan)])
    model = learn(case, Task(rows.astype(np.float32), labels, 3))
    np.testing.assert_array_equal(model.predict(rows[:200]), labels[:200])


@each_case
def test_features_that_say_nothing_give_even_chances(case):
    model = learn(case, Task(np.ones((600, 2), np.float32), np.arange(600) % 2, 2))
    np.testing.assert_allclose(model.predict_proba([[1, 1]]), 0.5, atol=0.05)
