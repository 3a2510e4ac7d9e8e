"""Skipped without a GPU."""

from functools import partial
from types import SimpleNamespace
from unittest import SkipTest, TestCase

import numpy as np

import tesela
from tesela.devices import CPU, find_gpu
from tesela.engine import Engine
from tesela.errors import DeviceError
from tesela.training.forest import fit_forest
from tesela.training.learners.bayes import fit_gaussian_nb
from tesela.training.task import Task
from tests.engine.contract import EngineContract
from tests.engine.reference import need, table
from tests.gpu.parity import CpuParity, read

# Stand-ins for `tesela.parameters`, which needs pydantic.
FOREST = SimpleNamespace(
    trees=100,
    max_depth=None,
    min_leaf=1,
    min_split=2,
    criterion="gini",
    features_per_split=lambda features: 2,
)
BOOSTING = SimpleNamespace(
    trees=100,
    max_depth=6,
    learning_rate=0.3,
    min_leaf_weight=1,
    subsample=1,
    feature_share=1,
    l1=0,
    l2=1,
    bins=256,
)


class TestOnAGpu(EngineContract, CpuParity, TestCase):
    @classmethod
    def setUpClass(cls):
        try:
            cls.device = find_gpu()
        except DeviceError as error:
            raise SkipTest(str(error)) from None

    def test_cuml_trains_as_well_as_the_cpu(self):
        need("cuml")
        self.compare_training(partial(fit_forest, parameters=FOREST))

    def test_xgboost_trains_as_well_as_on_the_cpu(self):
        need("xgboost", "treelite")
        from tesela.training.learners.xgboost import fit_xgboost, require_cuda

        try:
            require_cuda()
        except DeviceError as error:
            self.skipTest(str(error))
        self.compare_training(partial(fit_xgboost, parameters=BOOSTING))

    def test_naive_bayes_trains_as_well_as_on_the_cpu(self):
        self.compare_training(partial(fit_gaussian_nb, smoothing=1e-9))

    def compare_training(self, learn):
        """The same accuracy, and the same shares of the classes, with weights and without."""
        rows, labels = table(30_000, 6, 5)
        seen, unseen = np.s_[:10_000], np.s_[10_000:]
        for weights in (None, np.where(labels[seen] == 0, 3.4, 0.4)):
            figures = {}
            for device in (CPU, self.device):
                fit = learn(Task(rows[seen], labels[seen], 5, weights, workers=4, device=device))
                best = Engine(fit.estimator).predict(rows[unseen].T).best
                figures[fit.device] = np.mean(best == labels[unseen]), np.mean(best == 0)
            np.testing.assert_allclose(figures["cuda"], figures["cpu"], atol=0.02)

    def test_several_gpus_give_one_gpus_map(self):
        need("dask_cuda")
        if self.device.xp.cuda.runtime.getDeviceCount() < 2:
            self.skipTest("there is only one GPU")
        model = self.trained("rf")
        for gpus in (1, 2):
            tesela.classify(
                "image.tif", model, f"{gpus}.tif", device="cuda", gpus=gpus, tile_size=9
            )
        np.testing.assert_array_equal(read("2.tif"), read("1.tif"))
