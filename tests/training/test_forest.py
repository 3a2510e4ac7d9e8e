"""Tesela's forest, held to scikit-learn's: exactly for one tree, and statistically for many."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from tesela.engine import Engine
from tesela.parameters import Bagging, Forest
from tesela.training.assembly import assemble
from tesela.training.forest import fit_forest
from tesela.training.forest.bootstrap import Bootstrap
from tesela.training.forest.nursery import Nursery
from tesela.training.forest.out_of_bag import Ballot
from tesela.training.task import Task
from tests.engine.reference import table

NAMES = {"min_leaf": "min_samples_leaf", "min_split": "min_samples_split"}


def theirs(options):
    return {NAMES.get(name, name): value for name, value in options.items()}


def chances(trees, rows):
    return Engine(trees).predict(rows.T, probabilities=True).probabilities.T


def one_tree(task, counts, seed=0, **options):
    return Nursery(task, Bagging(**options)).tree(counts.astype(np.uint32), np.uint64(seed))


def alone(tree, task):
    return assemble([tree], task.features.shape[1], np.zeros(task.n_classes), averaged=True)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("is_drawn", [False, True])
@pytest.mark.parametrize(
    "limits", [{"max_depth": 3}, {"min_leaf": 40}, {"min_split": 150, "min_leaf": 9}]
)
def test_a_tree_with_all_features_is_scikit_learns(criterion, missing, is_drawn, limits):
    """The limits keep nodes large, so that no two cuts are equally good."""
    task, options = Task(*table(1500, 5, 4, missing=missing), 4), limits | {"criterion": criterion}
    counts = np.random.default_rng(0).multinomial(1500, [1 / 1500] * 1500)
    counts = counts if is_drawn else np.ones_like(counts)
    source = DecisionTreeClassifier(random_state=0, **theirs(options))
    source.fit(task.features, task.classes, counts)
    tree = one_tree(task, counts, **options)
    assert len(tree.values_per_leaf) == source.get_n_leaves()
    unseen = table(500, 5, 4, seed=1, missing=0.1)[0]
    np.testing.assert_allclose(
        chances(alone(tree, task), unseen), source.predict_proba(unseen), atol=1e-6
    )


def test_a_full_tree_of_one_feature_cuts_halfway_wherever_the_class_changes():
    random = np.random.default_rng(0)
    values, labels = np.arange(3000, dtype=np.float32) * 2, random.integers(0, 1000, 3000)
    tree = one_tree(Task(values[:, None], labels, 1000), np.ones(3000, int))
    assert set(values[:-1][np.diff(labels) != 0] + 1) <= set(tree.threshold)
    assert (tree.value == 1).all()
    assert set(tree.value_class) == set(labels)


@pytest.mark.parametrize("start", [1e-42, -1, 1, 65535, 3e38, -3e38])
def test_values_one_bit_apart_are_told_apart(start):
    values = (np.float32(start).view(np.int32) + np.arange(8, dtype=np.int32)).view(np.float32)
    task = Task(values[:, None], np.arange(8) % 2, 2)
    trees = alone(one_tree(task, np.ones(8, int)), task)
    np.testing.assert_array_equal(chances(trees, task.features)[:, 1], task.classes)


def test_a_gap_can_be_all_that_tells_classes_apart():
    task = Task(np.float32([1, 2, 3, np.nan, np.inf, -np.inf])[:, None], np.arange(6) // 3, 2)
    trees = alone(one_tree(task, np.ones(6, int)), task)
    assert chances(trees, np.float32([[-9], [1e30], [np.nan]]))[:, 1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("features", "missing", "is_weighted", "options"),
    [
        (4, 0, False, {}),
        (4, 0.2, True, {"criterion": "entropy", "min_leaf": 3}),
        (70, 0, True, {"max_features": "log2", "min_split": 6}),
    ],
)
def test_a_forest_is_as_large_and_as_good_as_scikit_learns(features, missing, is_weighted, options):
    rows, labels = table(1500, features, 4, missing=missing)
    rows[:, 1] = 7  # constant features count towards those tried
    task = Task(rows, labels, 4, 1.0 + labels if is_weighted else None)
    fit = fit_forest(task, Forest(trees=60, **options))
    source = RandomForestClassifier(60, oob_score=True, random_state=0, **theirs(options))
    source.fit(rows, labels, task.weights)

    leaves = sum(tree.get_n_leaves() for tree in source.estimators_)
    assert fit.estimator.leaf_start[-1] == pytest.approx(leaves, rel=0.025)
    wrong = source.oob_decision_function_.argmax(axis=1) != labels
    error = np.average(wrong, weights=task.weights)
    assert fit.findings["oob_error"] == pytest.approx(error, abs=0.03)
    unseen, truth = table(4000, features, 4, seed=1, missing=missing)
    ours, expected = chances(fit.estimator, unseen), source.predict_proba(unseen)
    np.testing.assert_allclose(ours.mean(axis=0), expected.mean(axis=0), atol=0.015)
    assert np.mean(ours.argmax(axis=1) == truth) == pytest.approx(
        np.mean(expected.argmax(axis=1) == truth), abs=0.02
    )


def test_weights_are_the_chances_of_being_drawn():
    weights, random = np.tile([0, 1, 0, 3, 4, 0], 500), np.random.default_rng(0)
    counts = np.array(
        [Bootstrap(3000, weights).draw(s) for s in random.bit_generator.random_raw(50)]
    )
    assert (counts.sum(axis=1) == 3000).all()
    expected = weights[:6] / weights.mean()
    np.testing.assert_allclose(counts.reshape(-1, 6).mean(axis=0), expected, rtol=0.03)
    np.testing.assert_allclose(counts.reshape(-1, 6).var(axis=0), expected, rtol=0.05)  # Poisson


def test_only_trees_that_did_not_draw_a_sample_judge_it():
    rows, labels = table(300, 4, 3, missing=0.1)
    task, random = Task(rows, labels, 3, 1 + labels / 9), np.random.default_rng(0)
    ballot, votes = Ballot(task), np.zeros((300, 3))
    for seed in range(4):
        counts = Bootstrap(300, None).draw(np.uint64(random.bit_generator.random_raw()))
        tree = one_tree(task, counts, seed, min_leaf=7)
        ballot.add(tree, ballot.left_out(counts))
        votes += chances(alone(tree, task), rows) * (counts == 0)[:, None]
    has_votes = votes.any(axis=1)
    error = np.average(votes.argmax(axis=1) != labels, weights=task.weights * has_votes)
    assert ballot.findings() == {"oob_error": pytest.approx(error)}
    assert not fit_forest(replace(task, final=False), Forest(trees=2)).findings


def test_the_forest_depends_on_the_seed_and_not_on_the_threads():
    task = Task(*table(500, 6, 3, missing=0.1), 3)
    first, same, other = (
        fit_forest(replace(task, **change), Forest(trees=12))
        for change in ({}, {"workers": 5}, {"seed": 1})
    )
    np.testing.assert_equal(vars(first.estimator), vars(same.estimator))
    assert first.findings == same.findings
    assert not np.array_equal(first.estimator.threshold, other.estimator.threshold)


def test_an_interrupt_leaves_the_other_trees_ungrown(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    grown, tree = [], Nursery.tree
    monkeypatch.setattr(Nursery, "tree", lambda *given: grown.append(1) or tree(*given))
    monkeypatch.setattr(Ballot, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_forest(Task(*table(5000, 4, 3), 3), Forest(trees=2000))
    assert len(grown) < 1000
