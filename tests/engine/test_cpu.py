import os
import pickle
import subprocess
import sys
from pathlib import Path
from unittest import TestCase
from unittest.mock import patch

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from tesela.devices import CPU
from tesela.engine import Engine
from tesela.engine.rows import predict_rows
from tesela.engine.rule import Rule
from tesela.training.assembly import PlainTree, assemble
from tests.engine.contract import EngineContract
from tests.engine.reference import convert, forest, handmade, table, walk_plainly


class TestCpu(EngineContract, TestCase):
    device = CPU

    def setUp(self):
        self.enterContext(patch("tesela.engine._PLAIN_PATHS", 0))


class TestPlainWalk(TestCase):
    """The parts of the contract that reach every corner of trees."""

    device, engine = CPU, EngineContract.engine
    test_sums = EngineContract.test_random_trees_give_the_exact_sums_of_a_plain_walk
    test_rule = EngineContract.test_a_rule_picks_the_winner_and_leaves_the_scores_alone
    test_ties = EngineContract.test_a_rule_rounds_its_product_and_gives_a_tie_to_the_first

    def setUp(self):
        self.enterContext(patch("tesela.engine._PLAIN_PATHS", np.inf))


@pytest.mark.parametrize("splits", [65_534, 65_535, 65_536])
def test_the_top_bins_are_told_apart_where_sixteen_bits_end(splits):
    """In a chain, split i gives the values up to i to leaf i. A missing value passes them all."""
    number = np.arange(splits)
    children = np.column_stack([~number, np.append(number[1:], ~splits)])
    tests = 0 * number, np.float32(number), number < 0
    leaves = np.ones(splits + 1, int), np.arange(splits + 1) % 7, np.ones(splits + 1)
    trees = assemble([PlainTree(*tests, children, *leaves)], 1, np.zeros(7), averaged=True)
    values = np.float32([0, 1, splits - 2, splits - 1, splits, np.nan])
    with patch("tesela.engine._PLAIN_PATHS", 0):
        found = Engine(trees).predict(values[None]).best
    np.testing.assert_array_equal(found, np.fmin(values, splits) % 7)


def test_many_rows_are_shared_among_threads_and_come_back_in_order():
    trees, rows = handmade(4)
    rows = np.random.default_rng(0).choice(rows.ravel(), (30_001, trees.n_features))
    found = predict_rows(Engine(trees), rows).best
    np.testing.assert_array_equal(found, walk_plainly(trees, rows).argmax(axis=1))


def test_a_rule_goes_with_its_engine_to_another_process():
    trees, rows = handmade(4)
    last_wins = Rule(np.ones(trees.n_classes), np.arange(trees.n_classes) * 1e12)
    engine = pickle.loads(pickle.dumps(Engine(trees, rule=last_wins)))
    assert (engine.predict(rows.T).best == trees.n_classes - 1).all()


def test_a_rule_that_does_not_fit_is_refused():
    trees = handmade(4)[0]
    ones = np.ones(trees.n_classes)
    for rule in (Rule(ones[1:], ones[1:]), Rule(0 * ones, ones), Rule(ones, np.nan * ones)):
        with pytest.raises(ValueError, match="gains"):
            Engine(trees, rule=rule)


def test_the_first_few_pixels_need_no_compiler_and_later_ones_agree():
    script = """
import sys, numpy as np
from tesela.engine import Engine
from tests.engine.reference import handmade
trees, rows = handmade(4)
engine, few = Engine(trees), rows[:100].T
first = engine.scores(few)[1]
assert "numba" not in sys.modules
assert all(np.array_equal(engine.scores(few)[1], first) for _ in range(50))
assert "numba" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)


@pytest.mark.parametrize(
    ("features", "tests"), [("", "random_trees or leaves_out"), ("+avx2", "random_shallow")]
)
def test_kernels_stay_in_bounds_and_are_right_on_lesser_cpus(tmp_path, features, tests):
    if features and features not in get_host_cpu_features().split(","):
        pytest.skip(f"this CPU lacks {features}")
    options = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    environment = (
        os.environ | options | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    )
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::TestCpu", "-k", tests]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(("trees", "depth", "pixels"), [(1, None, 600), (40, 1, 400)])
def test_trees_of_many_classes_are_not_walked_plainly_over_many_pixels(trees, depth, pixels):
    rows, labels = table(600, 4, 300)
    engine = Engine(convert(forest(rows, labels, n_estimators=trees, max_depth=depth)))
    with patch("tesela.engine.score_plainly") as plain, patch.object(engine, "_prepared"):
        engine.predict(rows[:pixels].T)
    plain.assert_not_called()
