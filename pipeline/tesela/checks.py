"""Assertions about a model's arrays, which may come from anyone's file."""

import numpy as np

from tesela.errors import ModelError


def require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ModelError(fault)


def require_at_most(count: int, most: int, things: str) -> None:
    if count > most:
        raise ModelError(f"it has {count:,} {things}, and the most is {most:,}")


def require_array(name: str, array: object, dtype: type, shape: tuple[int | None, ...]) -> None:
    """Require a C-ordered array of this type and shape, where None stands for any length."""
    require(
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.flags.c_contiguous
        and array.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)),
        f"the array {name} has the wrong type or shape",
    )
