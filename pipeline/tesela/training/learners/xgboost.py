"""Gradient-boosted trees, through XGBoost."""

import json
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.devices import Gpu, blaming
from tesela.errors import DeviceError
from tesela.training.convert import from_treelite
from tesela.training.learners.stopping import choose_rounds
from tesela.training.task import Fit, Task

if TYPE_CHECKING:
    from tesela.parameters import XGBoost


def fit_xgboost(task: Task, parameters: "XGBoost") -> Fit:
    import treelite.frontend
    import xgboost

    def matrix(part: Task, like: Any = None) -> Any:
        binning = {"max_bin": parameters.bins, "ref": like, "nthread": task.workers}
        return xgboost.QuantileDMatrix(part.features, part.target, weight=part.weights, **binning)

    def best_rounds(train: Task, test: Task) -> int:
        seen = matrix(train)
        booster = xgboost.train(
            _options(train, parameters),
            seen,
            parameters.max_trees,
            evals=[(matrix(test, seen), "test")],
            early_stopping_rounds=parameters.patience,
            verbose_eval=False,
        )
        return booster.best_iteration + 1

    rounds = choose_rounds(task, parameters, best_rounds)
    booster = xgboost.train(_options(task, parameters), matrix(task), rounds)
    trees = from_treelite(treelite.frontend.from_xgboost(booster), task.n_classes)
    return Fit(trees, "xgboost", _ran_on(booster), {"rounds": rounds})


def _options(task: Task, parameters: "XGBoost") -> dict[str, object]:
    many = {"objective": "multi:softprob", "num_class": task.n_classes}
    one = {"objective": "reg:squarederror" if task.is_regression else "binary:logistic"}
    return {
        **(many if task.n_classes > 2 else one),
        "device": f"cuda:{task.device.index}" if isinstance(task.device, Gpu) else "cpu",
        "tree_method": "hist",
        "max_bin": parameters.bins,
        "max_depth": parameters.max_depth,
        "learning_rate": parameters.learning_rate,
        "min_child_weight": parameters.min_leaf_weight,
        "subsample": parameters.subsample,
        "colsample_bytree": parameters.feature_share,
        "reg_alpha": parameters.l1,
        "reg_lambda": parameters.l2,
        "seed": task.seed,
        "nthread": task.workers,
    }


def require_cuda() -> None:
    """Try one tiny fit, since XGBoost falls back to the CPU with no more than a warning."""
    import xgboost

    if not xgboost.build_info()["USE_CUDA"]:
        raise DeviceError("XGBoost was built without CUDA. Install a build that has it.")
    with (
        blaming("XGBoost cannot use the GPU", "Install its build for this version of CUDA."),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        booster = xgboost.train({"device": "cuda"}, xgboost.DMatrix(np.eye(2), [0, 1]), 1)
        if _ran_on(booster) != "cuda":
            raise RuntimeError(caught[0].message if caught else "it chose the CPU")


def _ran_on(booster: Any) -> str:
    return json.loads(booster.save_config())["learner"]["generic_param"]["device"].split(":")[0]
