"""The design that a drawn sample carries in its own columns."""

import numpy as np
import pandas as pd

from tesela.errors import LabelError
from tesela.labels.marks import HECTARES, PIXELS, SAMPLE, STRATUM
from tesela.labels.numbers import numbers_in
from tesela.legend import name_key


def design_columns(table: pd.DataFrame) -> list[str]:
    """No columns, unless the table is a drawn sample. Its strata are the map's own classes."""
    found = {name_key(c): c for c in table if name_key(c) in (SAMPLE, STRATUM, HECTARES, PIXELS)}
    is_drawn = STRATUM in found and (HECTARES in found or PIXELS in found)
    return list(found.values()) if is_drawn else []


def read_design(columns: pd.DataFrame, labelled: np.ndarray, path: str) -> pd.DataFrame:
    """A conversion may have left the design's numbers as text, with decimal commas."""
    design = pd.DataFrame(columns).rename(columns=name_key)
    for column in design.filter([STRATUM, HECTARES, PIXELS]).select_dtypes(exclude="number"):
        numbers, unread = numbers_in(design[column])
        if unread.empty:
            design[column] = numbers
        elif column != STRATUM:
            raise LabelError(
                f"In {path}, {column} is '{unread.iloc[0]}', which is no number, or can be read "
                "in two ways. Write it like 1234.5."
            )
    if design[STRATUM].dtype.kind == "f" and (design[STRATUM] % 1 == 0).all():
        design[STRATUM] = design[STRATUM].astype(np.int64)
    return design.assign(labelled=design.index.isin(labelled))
