"""Find and read the column that holds a quantity, measured at points or over polygons."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tesela.errors import LabelError, some
from tesela.labels.columns import LabelColumn
from tesela.labels.coordinates import coordinate_columns
from tesela.labels.fields import is_identifier
from tesela.labels.formats import lacks, spelt_as
from tesela.labels.numbers import numbers_in
from tesela.labels.quantity import ignored_values, legend_of

log = logging.getLogger(__name__)


def quantity_column(
    table: pd.DataFrame, field: str | None, where: str, *, is_hint: bool, ignore: Sequence[str]
) -> LabelColumn:
    """Each distinct value gets a code, so polygons that overlap disagree as classes do."""
    field = choose_quantity(table, field, is_hint, where)
    values = read_values(table, field, where)
    kept = values[values.notna() & ~values.isin(ignored_values(ignore))]
    distinct, codes = np.unique(kept, return_inverse=True)
    empty = int(values.isna().sum())
    return LabelColumn(field, legend_of(field), pd.Series(codes, kept.index), empty, distinct)


def choose_quantity(table: pd.DataFrame, field: str | None, is_hint: bool, where: str) -> str:
    """The column that the user named, in any letter case, or else the only one of numbers."""
    if named := spelt_as(field, table.columns):
        return named
    columns = list(table.columns.drop(coordinate_columns(table.columns)))
    if not columns:
        raise LabelError(f"{where} has no column of values. Add one.")
    if field and not is_hint:
        raise LabelError(lacks(where, "column", field, columns))
    numeric = [c for c in columns if not is_identifier(c) and numbers_in(table[c])[0].notna().any()]
    if len(numeric) != 1:
        choice = some(numeric or columns, 20)
        raise LabelError(f"Which column of {where} holds the quantity? Give --field: {choice}.")
    log.info(f"The values of {where} are taken from its column '{numeric[0]}'.")
    return str(numeric[0])


def read_values(table: pd.DataFrame, field: str, where: str) -> pd.Series:
    """Missing where a cell is empty."""
    values, unread = numbers_in(table[field])
    if len(unread):
        raise LabelError(
            f"The column '{field}' of {where} holds '{unread.iloc[0]:.40}', which is no number, or "
            "can be read in two ways. Write it like 1234.5, or leave the cell empty."
        )
    return values
