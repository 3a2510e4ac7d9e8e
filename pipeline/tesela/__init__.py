"""Tesela turns satellite images and a few labels into a land-cover map.

Names are imported on first use, so that each command loads only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tesela.errors import TeselaError

if TYPE_CHECKING:
    from tesela.api import (
        classify,
        compare,
        evaluate,
        from_estimator,
        load_model,
        open_scene,
        plot,
        run,
        sample,
        smooth,
        suggest,
        train,
        training_table,
        write_features,
    )
    from tesela.scikit.estimator import Estimator
    from tesela.scikit.folds import SpatialFolds

__version__ = "0.1.0"
__all__ = [
    "Estimator",
    "SpatialFolds",
    "TeselaError",
    "classify",
    "compare",
    "evaluate",
    "from_estimator",
    "load_model",
    "open_scene",
    "plot",
    "run",
    "sample",
    "smooth",
    "suggest",
    "train",
    "training_table",
    "write_features",
]
_MODULES = {"Estimator": "scikit.estimator", "SpatialFolds": "scikit.folds"}


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"tesela.{_MODULES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'tesela' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
