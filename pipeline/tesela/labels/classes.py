"""Turn the values of a class column into codes and a legend."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from tesela.errors import LabelError, some
from tesela.labels.columns import (
    LabelColumn,
    as_keys,
    as_numbers,
    as_text,
    may_be_classes,
    repeats,
    twins,
)
from tesela.labels.fields import CLASS_WORDS, choose_field
from tesela.labels.styling import apply_legend, codes_by_name
from tesela.legend import (
    REGRESSION_HINT,
    LandClass,
    Legend,
    name_key,
    require_codes,
    require_few_classes,
)

_STRAY_SHARE = 0.05
_NAME_WORDS = re.compile(r"name|nom|desc|info", re.I)
_COLOUR_WORDS = re.compile(r"colou?r", re.I)


def class_column(
    table: pd.DataFrame,
    field: str | None,
    where: str,
    *,
    is_hint: bool,
    ignore: Sequence[str],
    listed: Legend | None,
    may_mix: bool,
) -> LabelColumn:
    """`listed` is what a legend file holds."""
    field = choose_field(table, field, is_hint, where)
    codes, legend = read_classes(table, field, where, may_mix)
    empty = int(codes.isna().sum())
    if listed:
        codes, legend, ignore = _restyled(codes, legend, listed, ignore, where)
    kept = codes[codes.notna() & ~codes.isin(legend.find_all(ignore))]
    return LabelColumn(field, legend, kept, empty)


def read_classes(
    table: pd.DataFrame, field: str, where: str, may_mix: bool = False
) -> tuple[pd.Series, Legend]:
    """Each row's code, missing where its label is empty, and the legend of those codes.

    Text classes are numbered from 1 in sorted order. Numbers take their names from a text column
    that goes hand in hand with them, and either takes colours from a column of '#rrggbb'.
    A few words among codes are refused, unless they `may_mix`, as where a map knows both.
    """
    where = f"The column '{field}' of {where}"
    numbers = as_numbers(table[field])
    if numbers is None:
        text, keys = as_text(table[field]), as_keys(table[field])
        words = text[text.notna() & pd.to_numeric(text, errors="coerce").isna()]
        is_stray = not may_mix and len(words) <= _STRAY_SHARE * text.count()
        has_commas = words.str.fullmatch(r"-?\d+,\d+").all()
        if is_stray or has_commas:
            hint = f" {REGRESSION_HINT}" if has_commas else ""
            raise LabelError(
                f"{where} holds codes, but also {some(words.unique())}. Correct that.{hint}"
            )
        require_few_classes(keys.nunique(), where)
        codes = keys.map({key: code for code, key in enumerate(sorted(keys.dropna().unique()), 1)})
        names: pd.Series | None = text
    elif numbers.isna().all():
        raise LabelError(f"{where} is empty. Fill it in, or choose another with --field.")
    else:
        require_codes(numbers.dropna().unique(), where)
        codes, names = numbers, _names_beside(table, field)
    colours = _colours_beside(table)
    name_of = _commonest(names, codes) if names is not None else {}
    colour_of = _commonest(colours, codes) if colours is not None else {}
    classes = (
        LandClass(code, name_of.get(code, str(code)), colour_of.get(code))
        for code in sorted(map(int, codes.dropna().unique()))
    )
    return codes, Legend(tuple(classes), from_text=numbers is None)


def _restyled(
    codes: pd.Series, legend: Legend, listed: Legend, ignore: Sequence[str], where: str
) -> tuple[pd.Series, Legend, list[str]]:
    """The codes and legend under a legend file, and what is still to be ignored.

    Classes that are ignored by their own names go first, so the file need not list them.
    """
    unwanted = set(map(name_key, ignore))
    kept = [entry.code for entry in legend.classes if name_key(entry.name) not in unwanted]
    rest = [word for word in ignore if name_key(word) not in map(name_key, legend.names)]
    codes, legend = codes.where(codes.isin(kept)), legend.of_codes(kept)
    if legend.from_text and not listed.from_text:
        code_of = codes_by_name(legend, listed, where)
        classes = tuple(replace(entry, code=code_of[entry.code]) for entry in legend.classes)
        codes, legend = codes.map(code_of), Legend(classes)
    return codes, apply_legend(legend, listed, where), rest


def _names_beside(table: pd.DataFrame, field: str) -> pd.Series | None:
    texts = [
        column
        for column in table.columns
        if table[column].dtype.kind in "OTU"
        and not _COLOUR_WORDS.search(column)
        and may_be_classes(table[column])
        and as_numbers(table[column]) is None
    ]
    same = twins(table, field, texts)
    telling = [c for c in same if CLASS_WORDS.search(c) or _NAME_WORDS.search(c)]
    chosen = telling or (same if repeats(table[field]) else [])
    return as_text(table[chosen[0]]) if chosen else None


def _colours_beside(table: pd.DataFrame) -> pd.Series | None:
    for column in filter(_COLOUR_WORDS.search, table.columns):
        digits = table[column].astype(str).str.extract(r"^\s*#?([0-9a-fA-F]{6})\s*$")[0]
        if digits.notna().any():
            return "#" + digits.str.lower()
    return None


def _commonest(values: pd.Series, codes: pd.Series) -> dict[int, str]:
    """Each code's most frequent value; of equals, the first in the file."""
    counts = pd.DataFrame({"code": codes, "value": values}).dropna().value_counts(sort=False)
    ranked = counts.sort_values(ascending=False, kind="stable").index
    return {int(code): value for code, value in reversed(ranked)}
