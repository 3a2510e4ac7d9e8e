"""Classify a table of any length and type."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.devices import CPU, device_of
from tesela.engine import Engine, Prediction
from tesela.errors import ImageError, some

if TYPE_CHECKING:
    from tesela.model.model import Model

_BATCH_VALUES = {"cpu": 2**24, "cuda": 2**26}
_ROWS_FOR_THREADS = 2**13


def as_rows(features: Any, model: "Model") -> np.ndarray:
    """A user's array or DataFrame as the model's (pixels, features), on its own device."""
    if named := set(getattr(features, "columns", ())).intersection(model.features):
        if lacking := [name for name in model.features if name not in named]:
            raise ImageError(f"The table lacks {some(lacking)}. Give all of model.features.")
        features = features[list(model.features)]
    if np.ma.isMA(features):
        features = np.ma.filled(features.astype(np.float32), np.nan)
    device = device_of(features)
    rows = np.asarray(features) if device == CPU else features
    width = model.estimator.n_features
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ImageError(f"The model takes an array of shape (pixels, {width}), not {rows.shape}.")
    return rows


def predict_rows(engine: Engine, rows: np.ndarray, *, probabilities: bool = False) -> Prediction:
    """Classify (pixels, features) in batches: on every core, or on the caller's CUDA stream."""

    def predict(part: np.ndarray) -> Prediction:
        return engine.predict(part.T, probabilities=probabilities)

    xp = engine.device.xp
    batches = max(-(-rows.size // _BATCH_VALUES[engine.device.name]), 1)
    if engine.device.name == "cuda":
        with engine.device.selected():
            return _joined(xp, [predict(part) for part in xp.array_split(rows, batches)])
    if len(rows) < _ROWS_FOR_THREADS and batches == 1:
        return predict(rows)

    from tesela.budget import Budget
    from tesela.tiles import run_tiles

    budget = Budget.of()
    parts = np.array_split(rows, -(-batches // budget.workers) * budget.workers)
    return _joined(np, run_tiles(predict, parts, budget))


def look_up(codes: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The code of each best class, on the device that holds `best`."""
    device = device_of(best)
    with device.selected():
        return device.xp.asarray(codes)[best]


def _joined(xp: Any, parts: list[Prediction]) -> Prediction:
    if len(parts) == 1:
        return parts[0]
    best, chances = zip(*parts, strict=True)
    return Prediction(xp.concatenate(best), None if chances[0] is None else xp.hstack(chances))
