"""Data for the engine's tests, and answers that do not come from the engine."""

import warnings
from dataclasses import replace
from importlib.util import find_spec
from unittest import SkipTest

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from tesela.devices import CPU
from tesela.engine import Engine, Prediction
from tesela.model.trees import Trees
from tesela.training.convert import from_sklearn, from_treelite
from tesela.training.learners.bayes import fit_gaussian_nb
from tesela.training.task import Task


def table(count, features, classes, seed=0, missing=0.0):
    """Overlapping classes. Every other feature is a whole number, so rows tie and leaves mix."""
    centres = np.random.default_rng(99).normal(0, 4 / features**0.5, (classes, features))
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    rows = centres[labels] + random.normal(0, 3, (count, features))
    rows[:, ::2] = rows[:, ::2].round()
    rows[random.random(rows.shape) < missing] = np.nan
    return rows.astype(np.float32), labels


def need(*modules):
    """Skip the test, naming what is missing."""
    if missing := [name for name in modules if not find_spec(name)]:
        raise SkipTest(f"{', '.join(missing)} not installed")


def forest(rows, labels, **options):
    options = {"n_estimators": 31, "random_state": 0} | options
    with warnings.catch_warnings(action="ignore"):  # that 300 classes look like a regression
        return RandomForestClassifier(**options).fit(rows, labels)


def boosted(rows, labels, **options):
    need("xgboost", "treelite")
    from xgboost import XGBClassifier

    return XGBClassifier(**{"n_estimators": 12, "n_jobs": 1} | options).fit(rows, labels)


def bayes(rows, labels, device=CPU):
    return fit_gaussian_nb(Task(rows, labels, int(labels.max()) + 1, device=device), 1e-9).estimator


def convert(source):
    if isinstance(source, RandomForestClassifier):
        return from_sklearn(source)
    import treelite

    return from_treelite(treelite.frontend.from_xgboost(source.get_booster()), len(source.classes_))


class FromHost:
    """An engine on any device, that takes (pixels, features) and answers in NumPy."""

    def __init__(self, estimator, device, rule=None):
        self.engine, self.device = Engine(estimator, device, rule), device

    def predict(self, rows, probabilities=True):
        return Prediction(*self._call(self.engine.predict, rows, probabilities=probabilities))

    def scores(self, rows):
        return self._call(self.engine.scores, rows)

    def _call(self, method, rows, **options):
        with self.device.working():
            results = method(self.device.xp.asarray(rows).T, **options)
            return [None if part is None else self.device.download(part) for part in results]


def assert_agrees(engine, source, rows):
    """Probabilities within 1e-4, and labels equal wherever the top two differ by more."""
    expected = source.predict_proba(rows)
    found = engine.predict(rows)
    np.testing.assert_allclose(found.probabilities.T, expected, atol=1e-4, rtol=0)
    second, first = np.sort(expected)[:, -2:].T
    clear = first - second > 1e-4
    np.testing.assert_array_equal(found.best[clear], expected.argmax(axis=1)[clear])


def handmade(seed):
    """Trees of random shapes and leaves, and rows full of ties, gaps and extremes."""
    random = np.random.default_rng(seed)
    n_features, n_classes, n_trees = random.integers((1, 2, 1), (6, 12, 70)).tolist()
    pool = np.append(
        random.normal(0, 1, random.choice([3, 40, 3000])) ** 5,
        [0, -0.0, 3e38, -3e38, 1e-44, -1e-45],
    )
    vote = 2**20
    children, leaves, split_start, leaf_start = [], [], [0], [0]

    def grow(splits):
        if not splits:
            classes = np.flatnonzero(random.random(n_classes) < 0.3)
            mixed = {k: random.integers(-vote, vote) for k in classes}
            leaves.append({random.integers(n_classes): vote} if random.random() < 0.5 else mixed)
            return -len(leaves)
        node, left = len(children), random.integers(splits)
        children.append(None)
        children[node] = grow(left), grow(splits - 1 - left)
        return node

    for _ in range(n_trees):
        grow(random.choice([0, 1, 5, 60]))
        split_start.append(len(children))
        leaf_start.append(len(leaves))
    thresholds = random.choice(np.append(pool, [np.inf, -np.inf]), len(children))
    trees = Trees(
        n_features=n_features,
        link="identity" if seed % 2 else "softmax",
        unit=vote * n_trees,
        base=random.integers(-vote, vote, n_classes, np.int32),
        split_start=np.int32(split_start),
        leaf_start=np.int32(leaf_start),
        feature=random.integers(0, n_features, len(children), np.int32),
        threshold=thresholds.astype(np.float32),
        missing_left=random.random(len(children)) < 0.5,
        children=np.int32(children).reshape(-1, 2),
        value_start=np.int32(np.cumsum([0, *map(len, leaves)])),
        value_class=np.int32([k for leaf in leaves for k in leaf]),
        value=np.int32([value for leaf in leaves for value in leaf.values()]),
    )
    values = np.append(pool, [np.nan, np.inf, -np.inf] if seed % 3 else [])
    return trees, random.choice(values, (random.choice([1, 513, 9000]), n_features)).astype(
        np.float32
    )


def handmade_shallow(seed):
    """Like `handmade`, but each tree has one class and up to six levels, as in boosting."""
    random, (trees, rows) = np.random.default_rng(seed), handmade(seed)
    rows = np.hstack([random.permutation(rows[:4700]) for _ in range(5)])
    n_trees, thresholds = random.choice([1, 20, 400]), np.append(trees.threshold, np.float32(0))
    children, leaf_class, split_start, leaf_start = [], [], [0], [0]

    def grow(depth, own_class):
        if not depth or random.random() < 0.1:
            leaf_class.append(own_class)
            return -len(leaf_class)
        node = len(children)
        children.append(None)
        children[node] = grow(depth - 1, own_class), grow(depth - 1, own_class)
        return node

    for _ in range(n_trees):
        grow(random.integers(7), random.integers(trees.n_classes) // 3 * 3)
        split_start.append(len(children))
        leaf_start.append(len(leaf_class))
    valued, largest = random.random(len(leaf_class)) < 0.9, (2**31 - 2**21) // n_trees
    shallow = replace(
        trees,
        n_features=rows.shape[1],
        split_start=np.int32(split_start),
        leaf_start=np.int32(leaf_start),
        feature=random.integers(0, rows.shape[1], len(children), np.int32),
        threshold=random.choice(thresholds, len(children)),
        missing_left=random.random(len(children)) < 0.5,
        children=np.int32(children).reshape(-1, 2),
        value_start=np.int32(np.cumsum([0, *valued])),
        value_class=np.int32(leaf_class)[valued],
        value=random.integers(-largest, largest, valued.sum(), np.int32),
    )
    return shallow, rows


def walk_plainly(trees, rows):
    """Each row's integer sums, by the definition of the arrays."""
    leaves = np.zeros((trees.leaf_start[-1], trees.n_classes), np.int64)
    leaves[np.repeat(np.arange(len(leaves)), np.diff(trees.value_start)), trees.value_class] = (
        trees.value
    )
    sums = np.tile(trees.base.astype(np.int64), (len(rows), 1))
    for root in trees.roots:
        node = np.full(len(rows), root)
        while len(walking := np.flatnonzero(node >= 0)):
            split = node[walking]
            value = rows[walking, trees.feature[split]]
            left = np.where(
                np.isfinite(value), value <= trees.threshold[split], trees.missing_left[split]
            )
            node[walking] = trees.children[split, np.where(left, 0, 1)]
        sums += leaves[~node]
    return sums
