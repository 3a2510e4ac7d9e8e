import os
import pickle
import subprocess
import sys
from unittest import TestCase

import numpy as np
import pytest

from tesela.devices import CPU
from tesela.engine import Engine
from tesela.engine.rows import predict_rows
from tesela.engine.rule import Rule
from tests.engine.contract import EngineContract
from tests.engine.reference import handmade, walk_plainly


class TestCpu(EngineContract, TestCase):
    device = CPU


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


def test_kernels_stay_in_bounds_and_are_right_on_a_cpu_without_vector_extensions(tmp_path):
    options = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "1"}
    environment = os.environ | options | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "random_trees or leaves_out"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
