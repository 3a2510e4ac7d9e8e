"""Findings as JSON and CSV."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tesela.assessment.comparison import BY_CLASS, Comparison, Transitions
from tesela.assessment.results import Assessment, ClassScore, Interval
from tesela.legend import whole_number

Table = list[Sequence[object]]

_FORMULA_STARTS = ("=", "+", "-", "@")
_CLASS_FIGURES = ("precision", "recall", "specificity", "f05", "f1", "f2", "iou", "share")
_CLASS_AREAS = ("area_ha", "area_ha_ci95", "mapped_pixels", "mapped_ha")


def write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n")


def write_csv(table: Table, path: Path) -> None:
    """With the mark by which Excel knows UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([map(_inert, row) for row in table])


def assessment_tables(found: Assessment) -> dict[str, Table]:
    names = [entry.name for entry in found.classes]
    overall = {
        name: value
        for name, value in vars(found).items()
        if name in ("n", *found.intervals) or isinstance(value, float)
    }
    overall |= {
        "mcc": found.mcc,
        "kappa": found.kappa,
        "design": found.design,
        "independent": found.independent,
    }
    header = ["code", "name", "support", *_with_bounds(_CLASS_FIGURES), *_CLASS_AREAS]
    return {
        "summary.csv": [
            ["figure", "value", "low", "high"],
            *(
                [name, value, *_bounds(found.intervals.get(name))]
                for name, value in overall.items()
            ),
        ],
        "classes.csv": [header, *map(_class_row, found.classes)],
        "confusion_counts.csv": _matrix("reference \\ map", names, found.confusion_counts),
        "confusion_shares.csv": _matrix("reference \\ map", names, found.confusion_shares),
    }


def comparison_table(found: Comparison) -> Table:
    table: Table = [
        ["code", "name", "f1_first", "f1_second", *_with_bounds(f"{n}_gain" for n in BY_CLASS)]
    ]
    for entry, a, b in zip(found.classes, found.first.classes, found.second.classes, strict=True):
        gains = (getattr(entry, name) for name in BY_CLASS)
        cells = (cell for gain in gains for cell in (gain.value, *_bounds(gain.interval)))
        table.append([entry.code, entry.name, a.f1, b.f1, *cells])
    return table


def transition_tables(found: Transitions) -> dict[str, Table]:
    names = [entry.name for entry in found.classes]
    hectares: Sequence[Sequence[object]] = found.hectares or [[None] * len(names)] * len(names)
    return {
        "transitions_pixels.csv": _matrix("first \\ second", names, found.pixels),
        "transitions_ha.csv": _matrix("first \\ second", names, hectares),
    }


def _class_row(entry: ClassScore) -> list[object]:
    row: list[object] = [entry.code, entry.name, entry.support]
    for name in _CLASS_FIGURES:
        row += [getattr(entry, name), *_bounds(entry.intervals.get(name))]
    return row + [getattr(entry, name) for name in _CLASS_AREAS]


def _matrix(corner: str, names: list[str], rows: Sequence[Sequence[object]]) -> Table:
    return [[corner, *names], *([name, *row] for name, row in zip(names, rows, strict=True))]


def _with_bounds(names: Iterable[str]) -> list[str]:
    return [name + suffix for name in names for suffix in ("", "_low", "_high")]


def _bounds(interval: Interval) -> Sequence[float | None]:
    return interval or (None, None)


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_risky = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_risky and whole_number(str(cell)) is None else cell
