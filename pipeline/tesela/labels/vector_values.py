"""A quantity, measured at points or over polygons."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from rasterio.windows import Window

from tesela.errors import LabelError, nearest, some
from tesela.labels.coordinates import coordinate_columns
from tesela.labels.fields import is_identifier
from tesela.labels.marks import Marks
from tesela.labels.numbers import plain_digits, read_numbers
from tesela.labels.quantity import ignored_values, legend_of, measured
from tesela.labels.vector import VectorLabels
from tesela.legend import Legend, name_key

log = logging.getLogger(__name__)


class VectorValues(VectorLabels):
    """Each distinct value is burnt as a code, so polygons that overlap disagree as classes do."""

    _LABEL, _LABELS = "value", "different values"

    def _read_column(
        self,
        table: pd.DataFrame,
        field: str | None,
        ignore: Sequence[str],
        field_is_hint: bool,
        listed: Legend | None,
        is_reference: bool,
    ) -> tuple[pd.Series, pd.Series]:
        self.field = choose_quantity(table, field, field_is_hint, self.path)
        values = read_values(table, self.field, self.path)
        kept = values[values.notna() & ~values.isin(ignored_values(ignore))]
        self._values, codes = np.unique(kept, return_inverse=True)
        self.legend, self.expected_codes = legend_of(self.field), []
        return pd.Series(codes, kept.index), values.isna()

    def marks(self, window: Window) -> Marks:
        marks = super().marks(window)
        return measured(marks, self._values[marks.code])


def choose_quantity(table: pd.DataFrame, field: str | None, is_hint: bool, where: str) -> str:
    """The column that the user named, in any letter case, or else the only one of numbers."""
    if alike := [column for column in table if field and name_key(column) == name_key(field)]:
        return str(field if field in alike else alike[0])
    columns = list(table.columns.drop(coordinate_columns(table.columns)))
    if field and not is_hint:
        raise LabelError(f"{where} has no column '{field}'. {nearest(field, columns)}")
    numeric = [c for c in columns if not is_identifier(c) and _numbers(table[c])[0].notna().any()]
    if len(numeric) != 1:
        choice = some(numeric or columns, 20) or "it has none"
        raise LabelError(f"Which column of {where} holds the quantity? Give --field: {choice}.")
    log.info(f"The values of {where} are taken from its column '{numeric[0]}'.")
    return str(numeric[0])


def read_values(table: pd.DataFrame, field: str, where: str) -> pd.Series:
    """Missing where a cell is empty."""
    values, unread = _numbers(table[field])
    if len(unread):
        raise LabelError(
            f"The column '{field}' of {where} holds '{unread.iloc[0]:.40}', which is no number, or "
            "can be read in two ways. Write it like 1234.5, or leave the cell empty."
        )
    return values


def _numbers(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Also gives the cells that are neither numbers nor empty."""
    if column.dtype.kind in "iuf":
        return column.astype(float).replace([np.inf, -np.inf], np.nan), column[:0]
    numbers = read_numbers(text := plain_digits(column))
    return numbers, text[numbers.isna() & (text != "")]
