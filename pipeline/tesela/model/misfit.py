"""How far predicted values lie from observed ones."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Misfit:
    n: int
    mae: float
    mse: float
    rmse: float
    r2: float | None  # 1 - mse / the variance of the observed; None if they are all alike
    bias: float  # the mean of predicted - observed
    intervals: dict[str, tuple[float, float] | None]  # of those five, at 95 %
