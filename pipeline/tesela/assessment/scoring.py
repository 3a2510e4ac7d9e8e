"""From a tally to its figures, each with an interval."""

from typing import Any

import numpy as np

from tesela.assessment.design import Design
from tesela.assessment.intervals import Z, around, interval, middle_95, resampled, standard_errors
from tesela.assessment.metrics import class_figures, divide, margins_of, overall_figures, plain
from tesela.assessment.results import Assessment, ClassScore
from tesela.assessment.tally import Tally
from tesela.legend import Legend


def score(
    tally: Tally, legend: Legend, design: Design | None = None, scored: np.ndarray | bool = True
) -> Assessment:
    """Classes that are not `scored` have no figures, but it is still an error to map them."""
    counts = tally.matrix(tally.count).astype(np.int64)
    weighted = tally.matrix(tally.count * tally.weight)
    shares, margins, units = weighted / weighted.sum(), margins_of(weighted), tally.units
    by_class = class_figures(margins, scored)
    overall = overall_figures(margins, by_class)
    figures = by_class | overall
    if design:
        errors = standard_errors(units, design)
        bounds = {name: around(figures[name], errors[name]) for name in errors.keys() & figures}
    else:
        errors = {}
        bounds = {name: middle_95(draws) for name, draws in resampled(units, scored).items()}

    def fields(names: dict[str, np.ndarray], k: Any = ()) -> dict[str, Any]:
        return {name: plain(figures[name][k]) for name in names} | {
            "intervals": {name: interval(bounds[name].T[k]) for name in names if name in bounds},
            "standard_errors": {name: plain(errors[name][k]) for name in names if name in errors},
        }

    def areas(k: int) -> dict[str, Any]:
        if not (design and design.in_hectares):
            return {}
        return {
            "area_ha": float(margins[1, k]),
            "area_ha_ci95": plain(Z * errors["area"][k]) if margins[1, k] else None,
        }

    by_row = divide(shares, shares.sum(axis=1, keepdims=True))
    return Assessment(
        n=int(counts.sum()),
        **fields(overall),
        confusion_matrix=(shares * counts.sum() if design else counts).tolist(),
        confusion_counts=counts.tolist(),
        confusion_shares=shares.tolist(),
        confusion_by_row=np.where(np.isnan(by_row), np.array(None), by_row).tolist(),
        classes=[
            ClassScore(
                c.code, c.name, c.colour, int(counts[k].sum()), **fields(by_class, k), **areas(k)
            )
            for k, c in enumerate(legend.classes)
        ],
        unit=tally.unit,
        units=int(units.copies.sum()),
        design=design.kind if design else None,
        strata=design.describe() if design else [],
    )
