"""From predicted and observed values to their misfit, with intervals."""

import numpy as np

from tesela.assessment.intervals import FEWEST_UNITS, interval, middle_95, resampled_totals
from tesela.assessment.metrics import divide, plain
from tesela.model.misfit import Misfit


def summarise(observed: np.ndarray, predicted: np.ndarray, group: np.ndarray) -> np.ndarray:
    """A row for each group, which any number of parts can be joined by stacking.

    The columns are the group, its size, its sums of errors, of their sizes and of their squares,
    its mean observation, and the sum of squares about that.
    """
    groups, first, index, sizes = np.unique_all(group)
    error, shifted = predicted - observed, observed - observed[first][index]
    mean = np.bincount(index, shifted) / sizes
    *errors, spread = (
        np.bincount(index, x) for x in (error, abs(error), error**2, (shifted - mean[index]) ** 2)
    )
    return np.column_stack([groups, sizes, *errors, observed[first] + mean, spread])


def misfit_of(summary: np.ndarray) -> Misfit:
    """Intervals come from resampling whole groups."""
    group, sizes, *errors, mean, spread = summary.T
    index, mean = np.unique(group, return_inverse=True)[1], mean - mean[0]
    mean -= np.average(mean, weights=sizes)  # so that an offset cancels no digits
    columns = sizes, *errors, sizes * mean, spread + sizes * mean**2
    units = np.column_stack([np.bincount(index, column) for column in columns])
    draws = _figures(resampled_totals(units, np.ones(len(units), int)))
    found = _figures(units.sum(axis=0))
    return Misfit(
        n=int(sizes.sum()),
        **{name: float(found[name]) for name in ("mae", "mse", "rmse", "bias")},
        r2=plain(found["r2"]),
        intervals={
            name: interval(middle_95(values, rounding=0)) if len(units) >= FEWEST_UNITS else None
            for name, values in draws.items()
        },
    )


def _figures(totals: np.ndarray) -> dict[str, np.ndarray]:
    bias, mae, mse, mean, square = (totals[..., 1:] / totals[..., :1]).T
    variance = np.where(square - mean**2 > 1e-12 * square, square - mean**2, 0)
    r2 = 1 - divide(mse, variance)
    return {"mae": mae, "mse": mse, "rmse": np.sqrt(mse), "r2": r2, "bias": bias}
