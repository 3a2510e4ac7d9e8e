"""What every engine must do, whatever it runs on.

Mix it into a `unittest.TestCase` that has a `device`. It needs only NumPy and scikit-learn.
"""

from itertools import product

import numpy as np
from sklearn.naive_bayes import GaussianNB

from tesela.engine.rule import Rule
from tests.engine.reference import (
    FromHost,
    assert_agrees,
    bayes,
    boosted,
    convert,
    forest,
    handmade,
    handmade_shallow,
    table,
    walk_plainly,
)

SHAPES = [(2, 1), (3, 4), (8, 28), (300, 6), (4, 500)]  # classes, features
ODD_TREES = [
    (forest, {"max_depth": 1}),
    (forest, {"min_samples_leaf": 9}),
    (forest, {"class_weight": "balanced", "max_depth": 4}),
    (forest, {"n_estimators": 1}),
    (forest, {"min_samples_split": 10_000}),
    (boosted, {"max_depth": 1}),
    (boosted, {"max_depth": 20, "min_child_weight": 0, "learning_rate": 1}),
    (boosted, {"gamma": 1e9}),
    (boosted, {"gamma": 2}),
]


class EngineContract:
    def engine(self, estimator, rule=None):
        return FromHost(estimator, self.device, rule)

    def check(self, source, rows):
        assert_agrees(self.engine(convert(source)), source, rows)

    def test_trees_agree_with_their_library(self):
        for fit, (classes, features) in product((forest, boosted), SHAPES):
            with self.subTest(fit=fit.__name__, classes=classes, features=features):
                count = 3 if classes > 100 else 8 if features > 100 else 31
                source = fit(*table(900, features, classes), n_estimators=count)
                self.check(source, table(1100, features, classes, seed=1)[0])

    def test_stumps_mixed_leaves_and_bare_roots(self):
        for fit, options in ODD_TREES:
            with self.subTest(fit=fit.__name__, **options):
                self.check(fit(*table(1500, 3, 5), **options), table(2000, 3, 5, seed=1)[0])

    def test_values_on_and_beside_thresholds(self):
        rows, labels = table(400, 2, 3)
        for fit in (forest, boosted):
            with self.subTest(fit=fit.__name__):
                source = fit(rows / 7, labels)
                edges = convert(source).threshold
                near = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]
                self.check(source, np.random.default_rng(0).choice(np.ravel(near), (3000, 2)))

    def test_missing_values(self):
        rows = np.vstack([table(1500, 4, 3, seed=1, missing=share)[0] for share in (0.2, 0, 1)])
        for fit, in_training in product((forest, boosted), (0, 0.3)):
            with self.subTest(fit=fit.__name__, in_training=in_training):
                self.check(fit(*table(800, 4, 3, missing=in_training)), rows)

    def test_a_very_deep_tree(self):
        rows = np.arange(700, dtype=np.float32)[:, None]
        source = forest(rows, np.arange(700) % 2, n_estimators=2, bootstrap=False)
        assert source.estimators_[0].get_depth() > 500
        self.check(source, rows)

    def test_more_thresholds_than_sixteen_bits_count(self):
        random = np.random.default_rng(0)
        rows = random.standard_cauchy((40_000, 1)).astype(np.float32)
        source = forest(rows, random.integers(0, 20, len(rows)), n_estimators=8)
        assert len(np.unique(convert(source).threshold)) > 2**16
        self.check(source, np.vstack([rows[:2000], rows[:2000] * 1.001]))

    def test_random_trees_give_the_exact_sums_of_a_plain_walk(self):
        for seed in range(25):
            with self.subTest(seed=seed):
                trees, rows = handmade(seed)
                best, sums = self.engine(trees).scores(rows)
                expected = walk_plainly(trees, rows)
                np.testing.assert_array_equal(sums, expected)
                np.testing.assert_array_equal(best, expected.argmax(axis=1))

    def test_random_shallow_trees_give_those_sums_from_rows_in_any_layout(self):
        for seed in range(16):
            with self.subTest(seed=seed):
                trees, rows = handmade_shallow(seed)
                rows = [rows, np.asfortranarray(rows), rows[::-2]][seed // 2 % 3]
                rows.flags.writeable = False
                best, sums = self.engine(trees).scores(rows)
                expected = walk_plainly(trees, rows)
                np.testing.assert_array_equal(sums, expected)
                np.testing.assert_array_equal(best, expected.argmax(axis=1))

    def test_naive_bayes_agrees_with_scikit_learn(self):
        for classes, features in SHAPES:
            with self.subTest(classes=classes, features=features):
                rows, labels = table(6000, features, classes)
                source = GaussianNB().fit(rows.astype(float), labels)
                engine = self.engine(bayes(rows, labels, self.device))
                assert_agrees(engine, source, rows[:700].astype(float))

    def test_naive_bayes_leaves_out_a_missing_feature(self):
        rows, labels = table(600, 3, 4)
        without = GaussianNB().fit(rows[:, 1:].astype(float), labels).predict_proba(rows[:, 1:])
        engine = self.engine(bayes(rows, labels))
        for gap in (np.nan, np.inf, -np.inf):
            rows[:, 0] = gap
            np.testing.assert_allclose(engine.predict(rows).probabilities.T, without, atol=1e-4)

    def test_a_rule_picks_the_winner_and_leaves_the_scores_alone(self):
        random, (rows, labels) = np.random.default_rng(0), table(3000, 4, 5)
        fitted = [bayes(rows, labels), convert(forest(rows[:500], labels[:500]))]
        for estimator, pixels in [*product(fitted, [rows]), *map(handmade, range(6))]:
            plain = self.engine(estimator)
            scores, classes = plain.scores(pixels)[1], estimator.n_classes
            rule = Rule(random.uniform(0.2, 5, classes), random.normal(0, scores.std(), classes))
            engine, expected = self.engine(estimator, rule), scores * rule.gain + rule.bias
            np.testing.assert_array_equal(engine.scores(pixels)[1], scores)
            np.testing.assert_array_equal(engine.predict(pixels)[1], plain.predict(pixels)[1])
            for probabilities in (False, True):
                best = engine.predict(pixels, probabilities).best
                np.testing.assert_array_equal(best, expected.argmax(axis=1))

    def test_a_rule_rounds_its_product_and_gives_a_tie_to_the_first(self):
        rows, labels = table(300, 4, 6)
        for estimator in (bayes(rows, labels), convert(forest(rows, labels, max_depth=2))):
            scores, gain = self.engine(estimator).scores(rows[:8])[1], 1 / np.arange(3, 15, 2)
            for row, own in zip(rows, scores, strict=False):
                tied = self.engine(estimator, Rule(gain, -(own * gain)))
                assert tied.predict(row[None], False).best == [0]

    def test_a_pixel_does_not_depend_on_its_company(self):
        rows, labels = table(5000, 4, 11, missing=0.01)
        for fit in (forest, boosted, bayes):
            with self.subTest(fit=fit.__name__):
                fitted = fit(rows[:500], labels[:500])
                engine = self.engine(fitted if fit is bayes else convert(fitted))
                whole = engine.predict(rows)
                np.testing.assert_array_equal(engine.predict(rows, False).best, whole.best)
                for count in (0, 1, 2, 511, 512, 513, 2049):
                    chosen = np.random.default_rng(count).permutation(len(rows))[:count]
                    part = engine.predict(rows[chosen])
                    np.testing.assert_array_equal(part.best, whole.best[chosen])
                    np.testing.assert_array_equal(
                        part.probabilities, whole.probabilities[:, chosen]
                    )
