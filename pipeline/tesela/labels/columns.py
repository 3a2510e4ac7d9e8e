"""What a column of attributes holds, and how it sorts the rows into classes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tesela import limits
from tesela.labels.numbers import NO_VALUE
from tesela.legend import Legend, name_key, tidy_name

_EMPTY = -1


class LabelColumn(NamedTuple):
    """The column that holds the labels, once it is read."""

    field: str
    legend: Legend
    codes: pd.Series  # of the rows to use
    empty: int  # the rows that have no label
    values: np.ndarray | None = None  # of a quantity, the value that each code stands for


def as_text(column: pd.Series) -> pd.Series:
    """Tidy text, missing where the cell is empty."""
    return _each_value(column, tidy_name)


def as_keys(column: pd.Series) -> pd.Series:
    """Text that is equal for all spellings of a class."""
    return _each_value(column, name_key)


def as_numbers(column: pd.Series) -> pd.Series | None:
    """None unless all that the column holds are numbers."""
    if column.dtype.kind in "iuf":
        return column.astype(float)
    index, keys = pd.factorize(as_keys(column))
    numbers = pd.to_numeric(keys.str.normalize("NFKC"), errors="coerce").astype(float)
    words = keys[numbers.isna()]
    if len(words) and not (numbers.notna().any() and words.isin(NO_VALUE).all()):
        return None
    return pd.Series(np.append(numbers, np.nan)[index], column.index)


def may_be_classes(column: pd.Series) -> bool:
    if column.dtype.kind in "mM" or not 0 < _hashable(column).nunique() <= limits.CLASSES:
        return False
    numbers = as_numbers(column)
    return numbers is None or bool(numbers.count() and (numbers.dropna() % 1 == 0).all())


def repeats(column: pd.Series) -> bool:
    """Where no class repeats, any identifier goes hand in hand with the classes."""
    return bool(_partition(column).max() + 1 < len(column))


def twins(table: pd.DataFrame, field: str, columns: Sequence[str]) -> list[str]:
    """The columns that sort the rows into the same classes as `field`, where both are filled."""
    mine, found = _partition(table[field]), []
    for column in columns:
        pairs = pd.DataFrame({"mine": mine, "theirs": _partition(table[column])}).drop_duplicates()
        pairs = pairs[(pairs != _EMPTY).all(axis=1)]
        one_to_one = pairs["mine"].is_unique and pairs["theirs"].is_unique
        if column == field or (one_to_one and 2 * len(pairs) > mine.max() + 1):
            found.append(column)
    return found


def _partition(column: pd.Series) -> np.ndarray:
    """Equal numbers for the rows that this column puts in one class."""
    numbers = as_numbers(column)
    return np.asarray(pd.factorize(as_keys(column) if numbers is None else numbers)[0])


def _hashable(column: pd.Series) -> pd.Series:
    """A cell of JSON or Parquet may hold a list."""
    return column.astype(str).where(column.notna()) if column.dtype == object else column


def _each_value(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    index, values = pd.factorize(_hashable(column))
    changed = np.array([*(change(str(value)) or None for value in values), None], object)
    return pd.Series(changed[index], column.index, object)
