"""A result as a notebook shows it: its one-line repr, its main tables, and any cautions."""

from html import escape

import pandas as pd

from tesela.assessment.comparison import Comparison
from tesela.assessment.quantities import ValueAssessment
from tesela.assessment.results import Assessment
from tesela.model.model import Model
from tesela.notebook.frames import frame_of

_MOST = 50  # rows or columns
_HEADLINE = ["macro_f1", "overall_accuracy", "majority_baseline", "balanced_accuracy"]
_OPTIMISTIC = "Spatial figures hold out whole {}. Optimistic ones split the pixels at random."


def html_of(result: object) -> str:
    frames, notes = [frame_of(result)], []
    if isinstance(result, Model) and (validation := result.provenance.validation):
        frames.insert(0, frame_of(result, "validation"))
        notes = [_OPTIMISTIC.format(validation.unit)]
    elif isinstance(result, Assessment):
        columns = ["code", "support", "precision", "recall", "f1", "f1_low", "f1_high"]
        columns += ["area_ha", "area_ha_ci95"] if result.design else []
        frames = [frame_of(result, "summary").loc[_HEADLINE], frames[0][columns]]
    elif isinstance(result, Comparison):
        columns = ["code", "f1_first", "f1_second", "f1_gain", "f1_gain_low", "f1_gain_high"]
        frames, test = [frame_of(result, "summary"), frames[0][columns]], result.mcnemar
        answer = "no answer" if test.p_value is None else f"p = {test.p_value:.2g}"
        notes = [f"McNemar's test ({test.method}) gives {answer}."]
        notes += dict.fromkeys(result.first.notes + result.second.notes)
    if isinstance(result, Assessment | ValueAssessment):
        notes = result.notes
    parts = [
        f"<p><b>{escape(repr(result)[1:-1])}</b></p>",
        *map(_table, frames),
        *(f"<p>{escape(note)}</p>" for note in notes),
    ]
    # The classes keep Jupyter from typesetting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(frame: pd.DataFrame) -> str:
    return frame.to_html(
        border=0, max_rows=_MOST, max_cols=_MOST, na_rep="n/a", float_format=_number
    )


def _number(value: float) -> str:
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.001 <= abs(value) < 10 else f"{value:.4g}"
