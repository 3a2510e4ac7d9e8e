"""Numbers and angles as people type them."""

import re

import numpy as np
import pandas as pd

NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "nodata", "-", "?")  # among numbers
_DECIMAL = r"[+-]?([0-9]+{0}?[0-9]*|{0}[0-9]+)([eE][+-]?[0-9]+)?"
_GROUPED = r"[+-]?[1-9][0-9]{{0,2}}({1}[0-9]{{3}})+({0}[0-9]*)?"
_PART = r"([0-9]+(?:[.,][0-9]+)?)"
_ANGLE = re.compile(
    rf"([NSEW+-]?) *{_PART}(?:(?:[°o: ] *){_PART}(?:(?:['\u2032\u2019: ] *){_PART})?)?"
    r"[°o'\"\u2032\u2019\u201d ]*([NSEW]?)"
)


def plain_digits(text: pd.Series) -> pd.Series:
    """ASCII signs and digits, no spaces between thousands, and '' for 'NA' and the like."""
    text = text.astype("string").fillna("").str.strip()
    if text.str.contains(r"[^\x00-\x7f]").any():
        text = text.str.normalize("NFKC").str.replace("[\u2212\u2013]", "-", regex=True)
    spaced = text.str.fullmatch("-?[0-9]{1,3}([ '\u2019][0-9]{3})+([.,][0-9]*)?")
    text[spaced] = text[spaced].str.replace("[ '\u2019]", "", regex=True)
    return text.mask(text.str.lower().isin(NO_VALUE), "")


def decimal_mark(text: pd.Series) -> str | None:
    """The mark that these numbers use, if those that can be read only one way agree."""
    point, comma = (_is_number(text, mark) for mark in ".,")
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return shown[0] if len(shown) == 1 else None


def read_numbers(text: pd.Series, mark: str | None = None) -> pd.Series:
    """NaN for what is no number. 1,234 is read as its neighbours show, or else by `mark`.

    With neither, 1.234 has a decimal point and 1,234 is NaN.
    """
    mark = decimal_mark(text) or mark
    point, comma = _read(text, "."), _read(text, ",")
    if mark:
        return comma.fillna(point) if mark == "," else point.fillna(comma)
    return point.fillna(comma).mask(text.str.contains(",") & point.notna() & comma.notna())


def numbers_in(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers of a column of any type, and the cells that are neither numbers nor empty."""
    if column.dtype.kind in "iuf":
        return column.astype(float).replace([np.inf, -np.inf], np.nan), column[:0]
    numbers = read_numbers(text := plain_digits(column))
    return numbers, text[numbers.isna() & (text != "")]


def read_degrees(text: pd.Series, hemispheres: str) -> pd.Series:
    """Decimal degrees, or degrees, minutes and seconds. `hemispheres` is 'EW' or 'NS'."""
    degrees = _floats(text.str.replace(",", "."), text.str.fullmatch(_DECIMAL.format("[.,]")))
    rest = degrees.isna() & (text != "")
    degrees[rest] = np.array([_angle(value, hemispheres) for value in text[rest]], float)
    return degrees


def _angle(text: str, hemispheres: str) -> float:
    if not (match := _ANGLE.fullmatch(text)):
        return np.nan
    before, *parts, after = match.groups()
    values, sign = [float(part.replace(",", ".")) for part in parts if part], before + after
    if sign not in ("", "+", "-", *hemispheres):
        return np.nan
    if any(value % 1 for value in values[:-1]) or any(value >= 60 for value in values[1:]):
        return np.nan
    size = sum(value / 60**place for place, value in enumerate(values))
    return -size if sign in ("-", "S", "W") else size


def _is_number(text: pd.Series, mark: str) -> pd.Series:
    marks = f"[{mark}]", "[,]" if mark == "." else "[.]"
    return text.str.fullmatch(f"({_DECIMAL}|{_GROUPED})".format(*marks))


def _read(text: pd.Series, mark: str) -> pd.Series:
    bare = text.str.replace("," if mark == "." else ".", "").str.replace(mark, ".")
    return _floats(bare, _is_number(text, mark))


def _floats(text: pd.Series, readable: pd.Series) -> pd.Series:
    return text.where(readable, "nan").astype(float).replace([np.inf, -np.inf], np.nan)
