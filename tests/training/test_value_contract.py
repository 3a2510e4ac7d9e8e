"""What every algorithm must do in a regression. Expected values come from the libraries."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

import tesela
from tesela.errors import ModelError
from tesela.parameters import ALGORITHMS
from tesela.settings.regression import REGRESSORS
from tesela.training.learners.dispatch import fit_estimator
from tesela.training.task import Task
from tests.engine.reference import table
from tests.training.models import as_model

ROWS, UNSEEN = (table(400, 3, 3, seed=seed, missing=0.1)[0] for seed in (0, 1))
NOISY = np.nansum(ROWS / np.nanstd(ROWS, axis=0), 1) + np.random.default_rng(0).normal(0, 0.5, 400)
VALUES = 40 * NOISY / NOISY.std()
FOREST = partial(RandomForestRegressor, 5, random_state=0)
TREE = partial(DecisionTreeRegressor, random_state=0)
CASES = {
    "rf": ({"trees": 5}, FOREST(max_features="sqrt")),
    "bagging": ({"trees": 5}, FOREST()),
    "tree": ({"prune": "none", "min_leaf": 3}, TREE(min_samples_leaf=3)),
    "tree pruned": ({"prune": 0.0123}, TREE(ccp_alpha=0.0123 * VALUES.var())),
    "gradient-boosting": (
        {"trees": 5, "min_leaf": 9},
        HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=9, l2_regularization=1),
    ),
    "xgboost": ({"trees": 5, "bins": 32}, XGBRegressor(n_estimators=5, max_bin=32, n_jobs=1)),
}
each_case = pytest.mark.parametrize("case", CASES)


def task_of(values, rows=ROWS, **more):
    return Task(rows, np.zeros(len(rows), int), 1, values=values, **more)


def learn(case, task, **changes):
    parameters = ALGORITHMS[case.split()[0]](**CASES[case][0] | changes)
    return as_model(fit_estimator(task, parameters), task)


@cache
def fitted(case):
    return learn(case, task_of(VALUES))


def test_every_regressor_is_held_to_the_contract():
    assert {case.split()[0] for case in CASES} == set(REGRESSORS)


@each_case
def test_values_are_the_librarys(case):
    with threadpool_limits(1):
        expected = CASES[case][1].fit(ROWS, VALUES).predict(UNSEEN)
    rounding = 1e-4 if case == "xgboost" else 1e-6  # it adds in float32
    np.testing.assert_allclose(fitted(case).predict(UNSEEN), expected, rtol=0, atol=rounding)


@each_case
@pytest.mark.parametrize(("unit", "offset"), [(2**-20, 0), (2**30, 0), (1, 1e9), (1e-6, 1)])
def test_the_targets_units_and_offset_do_not_matter(case, unit, offset):
    """With large leaves, no two splits tie, for rounding to choose between."""
    large = {"max_depth": 3} if case == "xgboost" else {"min_leaf": 20}
    plain, moved = (learn(case, task_of(v), **large) for v in (VALUES, VALUES * unit + offset))
    found = (moved.predict(UNSEEN) - offset) / unit
    np.testing.assert_allclose(found, plain.predict(UNSEEN), rtol=0, atol=1e-3)


@each_case
def test_order_company_threads_and_saving_do_not_matter(case, tmp_path):
    model = fitted(case)
    values = model.predict(UNSEEN)
    for count in (0, 1, 17, 400):
        chosen = np.random.default_rng(count).permutation(400)[:count]
        np.testing.assert_array_equal(model.predict(UNSEEN[chosen]), values[chosen])
    model.save(tmp_path / "model")
    for same in (tesela.load_model(tmp_path / "model"), learn(case, task_of(VALUES, workers=2))):
        np.testing.assert_array_equal(same.predict(UNSEEN), values)


@each_case
@pytest.mark.filterwarnings("error")
def test_a_target_that_does_not_vary(case):
    model = learn(case, task_of(np.full(400, 7.25)))
    np.testing.assert_allclose(model.predict(UNSEEN), 7.25, atol=1e-5)


def test_the_out_of_bag_score_is_scikit_learns():
    source = RandomForestRegressor(30, random_state=0, oob_score=True).fit(ROWS, VALUES)
    fit = fit_estimator(task_of(VALUES), ALGORITHMS["bagging"](trees=30))
    assert fit.findings["oob_r2"] == pytest.approx(source.oob_score_)


def test_folds_prune_a_step_down_to_its_one_split():
    random, halves = np.random.default_rng(0), [(np.arange(200), np.arange(200, 400))]
    rows = random.normal(size=(400, 3)).astype(np.float32)
    task = task_of(10 * (rows[:, 1] > 0) + random.normal(size=400), rows, splits=halves.copy)
    assert learn("tree", task, prune="cv").estimator.feature.tolist() == [1]


@pytest.mark.parametrize("case", ["gradient-boosting", "xgboost"])
def test_boosting_stops_early_and_subsamples(case):
    task = task_of(VALUES, splits=lambda: [(np.arange(300), np.arange(300, 400))])
    whole, part = (learn(case, task, trees="auto", subsample=share) for share in (1, 0.5))
    assert part.estimator.n_trees < 300
    assert 0.5 < np.std(part.predict(ROWS) - whole.predict(ROWS)) < 15
    assert np.std(part.predict(ROWS) - VALUES) < 15


@pytest.mark.parametrize("change", [{"scale": 0.0}, {"offset": np.nan}, {"link": "softmax"}])
def test_damaged_trees_are_refused(change):
    with pytest.raises(ModelError, match="its value"):
        replace(fitted("rf").estimator, **change)
