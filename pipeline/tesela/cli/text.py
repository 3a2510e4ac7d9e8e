"""Figures, tables and paths as text for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from tesela.model.history import Scores
from tesela.model.misfit import Misfit
from tesela.report.wording import measure

if TYPE_CHECKING:
    from tesela.assessment.results import Assessment

DEVICES = {"cpu": "CPU", "cuda": "GPU"}
_MISFIT = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "r2": "R2", "bias": "Bias"}


def misfit_table(columns: Mapping[str, Any]) -> None:
    def cell(found: Misfit, key: str) -> str:
        word = figure if key == "r2" else measure
        ends = " to ".join(map(word, found.intervals.get(key) or ()))
        return word(getattr(found, key)) + f" ({ends})" * bool(ends)

    rows = ([title, *(cell(c, key) for c in columns.values())] for key, title in _MISFIT.items())
    plain_table(["", *columns], rows)


def headline(found: "Scores | Assessment", intervals: bool = True) -> str:
    f1, accuracy = (
        within(getattr(found, name), found.intervals[name] if intervals else None)
        for name in ("macro_f1", "overall_accuracy")
    )
    return f"macro F1 {f1}, accuracy {accuracy}"


def within(value: float | None, interval: tuple[float, float] | None, style: str = ".3f") -> str:
    bounds = f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else ""
    return figure(value, style) + bounds


def figure(value: float | None, style: str = ".3f") -> str:
    return "n/a" if value is None else format(value, style)


def figures(values: Iterable[float | None]) -> list[str]:
    return [figure(value) for value in values]


def counts(values: Iterable[int]) -> list[str]:
    return [f"{value:,}" for value in values]


def class_table(classes: Sequence[Any], columns: Mapping[str, Sequence[str]]) -> None:
    """A row for each class: its code and name, then its figures."""
    code, *figures = (Column(title, justify="right", no_wrap=True) for title in ("Code", *columns))
    rows = zip(classes, *columns.values(), strict=True)
    _print(
        [code, Column("Class", overflow="fold"), *figures],
        ([c.code, c.name, *cells] for c, *cells in rows),
    )


def plain_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    _print([Column(title, overflow="fold") for title in titles], rows)


def _print(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> None:
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False
    )
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def print_paths(**paths: object) -> None:
    for title, path in paths.items():
        if path:
            print(f"{title}: {path}")
