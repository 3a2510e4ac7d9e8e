"""Find the column of an attribute table that holds the class."""

import logging
import re

import pandas as pd

from tesela.errors import LabelError, some
from tesela.labels.columns import as_keys, as_numbers, may_be_classes, repeats, twins
from tesela.labels.coordinates import coordinate_columns
from tesela.labels.design import design_columns
from tesela.labels.formats import lacks, spelt_as

CLASS_WORDS = re.compile(
    r"(?<![a-z])(?<!cloud.)"
    r"(cla[sz]s?e?s?|klassen?|labels?|(land.?)?cover|lulc|lc|land.?use|categor(y|ia|ie)|crops?)"
    r"(id|name|value|val|code|type|num)?(?![a-z])",
    re.I,
)
_IDENTIFIER = re.compile(
    r"(f|o|u|g|object|plot|point|sample).?id|id|(system.)?index|no|nr|cat", re.I
)
_ASIDE = re.compile(r"description|(remark|note|comment)s?|date|time(stamp)?|colou?r", re.I)
_FEW_ROWS = 10  # so few may be one polygon for each class

log = logging.getLogger(__name__)


def candidate_fields(table: pd.DataFrame) -> list[str]:
    """The columns that could hold the class, those named like it first. Takes features too."""
    others = [*design_columns(table), *coordinate_columns(table.columns)]
    columns = table.select_dtypes(exclude="geometry")
    possible = [c for c in columns if c not in others and may_be_classes(table[c])]
    return sorted(possible, key=lambda column: not CLASS_WORDS.search(column))


def choose_field(table: pd.DataFrame, field: str | None, is_hint: bool, where: str) -> str:
    """The column that the user named, in any letter case, or else the one that is plainly it.

    A hint that only numbers the rows gives way to a column that is named like a class.
    """
    named = spelt_as(field, table.columns)
    if named and not (is_hint and _numbers_rows(table[named])):
        return named
    columns = list(table.columns.drop(coordinate_columns(table.columns)))
    if not columns and not named:
        raise LabelError(f"{where} has no column of classes. Add one, named 'class'.")
    if field and not is_hint:
        raise LabelError(lacks(where, "column", field, columns))
    possible = candidate_fields(table) or columns
    telling = [column for column in possible if CLASS_WORDS.search(column)]
    if named and not any(repeats(table[column]) for column in telling):
        return named
    unfit = [column for column in columns if CLASS_WORDS.fullmatch(column)]
    if unfit and not telling:  # reading it will say what is wrong with it
        return unfit[0]
    likely = telling or [c for c in possible if not _is_aside(table[c])] or possible
    if _is_doubtful(table[likely[0]]) or len(twins(table, likely[0], likely)) < len(likely):
        raise LabelError(
            f"Which column of {where} holds the class? Give --field: {some(likely, 20)}."
        )
    same = twins(table, likely[0], possible) if repeats(table[likely[0]]) else likely
    chosen = next((column for column in same if as_numbers(table[column]) is not None), likely[0])
    log.info(f"The classes of {where} are taken from its column '{chosen}'.")
    return chosen


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name))


def _numbers_rows(column: pd.Series) -> bool:
    return as_numbers(column) is not None and not repeats(column)


def _is_serial(column: pd.Series) -> bool:
    """Text such as 'plot 1', 'plot 2', 'plot 3'."""
    if as_numbers(column) is not None or repeats(column):
        return False
    return bool(as_keys(column).str.contains(r"\d\)?$").all())


def _is_aside(column: pd.Series) -> bool:
    """An identifier or a remark. Among few rows, `id` may well number the classes."""
    name = str(column.name)
    numbers_rows = is_identifier(name) and len(column) > _FEW_ROWS and not repeats(column)
    return bool(numbers_rows or _ASIDE.fullmatch(name)) or _is_serial(column)


def _is_doubtful(column: pd.Series) -> bool:
    if CLASS_WORDS.search(str(column.name)):
        return len(column) > 3 * _FEW_ROWS and _is_serial(column)
    return _is_aside(column) or (len(column) > 3 * _FEW_ROWS and not repeats(column))
