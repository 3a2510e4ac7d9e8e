"""Assessments, comparisons and points to label as DataFrames. An undefined figure is NaN."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tesela.assessment.comparison import Comparison, Transitions
from tesela.assessment.drawing import Sample
from tesela.assessment.quantities import ValueAssessment
from tesela.assessment.results import Assessment
from tesela.errors import SettingsError
from tesela.labels.marks import SAMPLE, SUGGESTED
from tesela.legend import Legend
from tesela.model.history import Scores
from tesela.model.misfit import Misfit
from tesela.notebook.kinds import Kinds
from tesela.report.tables import Table, assessment_tables, comparison_table
from tesela.suggesting import Suggestions


def by_class(legend: Legend, **columns: Any) -> pd.DataFrame:
    known = {name: values for name, values in columns.items() if len(values)}
    return pd.DataFrame({"code": legend.codes} | known, pd.Index(legend.names, name="class"))


def with_intervals(found: Scores | Misfit) -> pd.DataFrame:
    rows = {
        name: [getattr(found, name), *(span or (None, None))]
        for name, span in found.intervals.items()
    }
    columns = ["value", "low", "high"]
    return pd.DataFrame.from_dict(rows, "index", float, columns).rename_axis("figure")


def _sheet(table: Table, index: str) -> pd.DataFrame:
    header, *rows = table
    return pd.DataFrame(rows, columns=header).set_index(index)


def _class_sheet(table: Table) -> pd.DataFrame:
    return _sheet(table, "name").rename_axis("class").apply(pd.to_numeric)


def _scores(found: Assessment) -> pd.DataFrame:
    return _class_sheet(assessment_tables(found)["classes.csv"])


def _summary(found: Assessment) -> pd.DataFrame:
    frame = _sheet(assessment_tables(found)["summary.csv"], "figure")
    return frame.drop(["design", "independent"]).astype(float)


def _confusion(cells: str, found: Assessment) -> pd.DataFrame:
    names = pd.Index([entry.name for entry in found.classes])
    return pd.DataFrame(getattr(found, cells), names.rename("reference"), names.rename("map"))


def _areas(found: Assessment) -> pd.DataFrame:
    if not found.design:
        raise SettingsError(
            "Areas are estimated only from a random sample. Draw one with tesela.sample, "
            "or say how this one was drawn: design='stratified' or 'simple'."
        )
    columns = ["area_ha", "area_ha_ci95", "mapped_ha", "share", "share_low", "share_high"]
    return _scores(found)[columns]


def _gains(found: Comparison) -> pd.DataFrame:
    rows = {
        name: [
            getattr(found.first, name),
            getattr(found.second, name),
            gain.value,
            *(gain.interval or (None, None)),
        ]
        for name, gain in found.differences.items()
    }
    columns = ["first", "second", "gain", "low", "high"]
    return pd.DataFrame.from_dict(rows, "index", float, columns).rename_axis("figure")


def _transitions(cells: str, found: Transitions) -> pd.DataFrame:
    names = pd.Index([entry.name for entry in found.classes])
    values = getattr(found, cells) or np.nan  # a map that is not on the Earth has no hectares
    return pd.DataFrame(values, names.rename("first"), names.rename("second"))


def _strata(drawn: Sample) -> pd.DataFrame:
    sizes = {"pixels": drawn.pixels, "hectares": drawn.hectares, "share": drawn.shares}
    return by_class(drawn.strata, **sizes, samples=drawn.sizes)


def _drawn(drawn: Sample) -> pd.DataFrame:
    return _points(SAMPLE, x=drawn.x, y=drawn.y, stratum=drawn.strata.codes[drawn.stratum])


def _suggested(found: Suggestions) -> pd.DataFrame:
    mapped = np.take(found.legend.names, found.mapped)
    return _points(SUGGESTED, x=found.x, y=found.y, mapped=mapped, outside=found.outside)


def _points(title: str, **columns: np.ndarray) -> pd.DataFrame:
    """Numbered as in their GeoPackage."""
    return pd.DataFrame(columns, pd.RangeIndex(1, len(columns["x"]) + 1, name=title))


ASSESSED: Kinds = {
    ValueAssessment: {"summary": with_intervals},
    Assessment: {
        "classes": _scores,
        "summary": _summary,
        "confusion": partial(_confusion, "confusion_counts"),
        "confusion_shares": partial(_confusion, "confusion_shares"),
        "areas": _areas,
    },
    Comparison: {"classes": lambda found: _class_sheet(comparison_table(found)), "summary": _gains},
    Transitions: {cells: partial(_transitions, cells) for cells in ("pixels", "hectares")},
    Sample: {"strata": _strata, "points": _drawn},
    Suggestions: {"points": _suggested},
}
