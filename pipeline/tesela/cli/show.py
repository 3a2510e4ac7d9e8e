"""Results as text for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from tesela.layers import LAYERS
from tesela.model.history import Scores, Search
from tesela.model.misfit import Misfit
from tesela.model.model import Model
from tesela.report.wording import described, measure
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.assessment.comparison import Comparison, Transitions
    from tesela.assessment.drawing import Sample
    from tesela.assessment.quantities import ValueAssessment
    from tesela.assessment.results import Assessment
    from tesela.assessment.suggesting import Suggestions
    from tesela.mapping.files import MapSummary

_DEVICES = {"cpu": "CPU", "cuda": "GPU"}
_LEADERS = 20
_MISFIT = {"rmse": "RMSE", "mae": "MAE", "mse": "MSE", "r2": "R2", "bias": "Bias"}
_FINDINGS = {
    "oob_error": "Out-of-bag error {:.3f}, which is optimistic: neighbours are in the bag.",
    "oob_r2": "Out-of-bag R2 {:.3f}, which is optimistic: neighbours are in the bag.",
    "rounds": "Boosted for {:,.0f} rounds.",
    "alpha": "Pruned at a cost of {:.3g} for each leaf.",
    "root_gain": "The root's split gains {:.3f} bits.",
    "root_gain_ratio": "Its gain ratio is {:.3f}.",
}


def model(trained: Model, settings: Settings) -> None:
    made = trained.provenance
    if made.search:
        _leaderboard(made.search)
    size = f"{sum(made.samples):,} samples of {len(trained.features)} features"
    print(f"\nTrained {made.algorithm} on {size}, on the {_DEVICES[made.device]}.")
    for name, meaning in _FINDINGS.items():
        if name in made.findings:
            print(meaning.format(made.findings[name]))
    (_of_quantity if trained.is_regression else _of_classes)(trained)
    _paths(Model=settings.model)


def _of_quantity(trained: Model) -> None:
    made = trained.provenance
    print(f"It predicts {trained.legend.names[0]}, from {sum(made.labelled):,} labelled pixels.")
    if found := made.validation:
        print(
            f"Holding out whole {found.unit} ({found.units:,}, in {found.folds} folds), "
            "with 95 % intervals. A random split of pixels is optimistic."
        )
        _misfits({"Spatial": found.spatial, "Optimistic": found.random})


def _misfits(columns: Mapping[str, Any]) -> None:
    def cell(found: Misfit, key: str) -> str:
        word = _figure if key == "r2" else measure
        ends = " to ".join(map(word, found.intervals.get(key) or ()))
        return word(getattr(found, key)) + f" ({ends})" * bool(ends)

    rows = ([title, *(cell(c, key) for c in columns.values())] for key, title in _MISFIT.items())
    plain_table(["", *columns], rows)


def _of_classes(trained: Model) -> None:
    made, legend, decision = trained.provenance, trained.legend, trained.decision
    if decision.thresholds:
        print("A pixel gets the class whose probability is the most times its threshold.")
    columns = {"Labelled pixels": counts(made.labelled), "Samples": counts(made.samples)}
    columns |= (
        {"Threshold": [f"{t:.2g}" for t in decision.thresholds]} if decision.thresholds else {}
    )
    if found := made.validation:
        assert isinstance(found.spatial, Scores) and isinstance(found.random, Scores)
        if (scored := sum(f1 is not None for f1 in found.spatial.f1)) < len(legend):
            print(f"Only {scored} of the {len(legend)} classes could be validated.")
        print(
            f"Holding out whole {found.unit} ({found.units:,}, in {found.folds} folds): "
            f"{_headline(found.spatial)}."
        )
        print(
            f"A random split of pixels is optimistic: {_headline(found.random, intervals=False)}."
        )
        columns |= {
            "Spatial F1": _figures(found.spatial.f1),
            "Optimistic F1": _figures(found.random.f1),
        }
    class_table(legend.classes, columns)


def _leaderboard(found: Search) -> None:
    import yaml

    print("\nTried under spatial folds. These scores chose the model, so they are optimistic.")
    rows = (
        [
            "*" * entry.chosen,
            entry.algorithm,
            described(entry),
            f"{entry.samples:,}",
            _figure(entry.score),
            "" if entry.error is None else _figure(entry.error),
        ]
        for entry in found.leaderboard[:_LEADERS]
    )
    plain_table(["", "Algorithm", "With", "Samples", found.metric, "+/-"], rows)
    print("\nThese settings give the chosen (*) model again, with no search:\n")
    print(yaml.safe_dump(found.config, default_flow_style=None, sort_keys=False, width=98), end="")


def maps(found: "MapSummary | dict[str, MapSummary]", settings: Settings) -> None:
    if not isinstance(found, dict):
        class_map(found, settings)
        return
    print(f"\nAll {len(found):,} scenes are mapped.")
    rows = ([each.path, *counts([sum(each.pixels), each.nodata])] for each in found.values())
    plain_table(["Map", "Pixels", "No data"], rows)


def class_map(summary: "MapSummary", settings: Settings) -> None:
    total = sum(summary.pixels)
    device = _DEVICES[summary.device]
    of_classes = len(summary.legend) > 1
    done = "Classified" if of_classes else f"Predicted {summary.legend.names[0]} for"
    print(f"\n{done} {total:,} pixels on the {device}; {summary.nodata:,} have no data.")
    if of_classes:
        _shares(summary)
    if summary.outside is not None:
        share = summary.outside / max(total, 1)
        print(f"{share:.1%} of the map is outside the area of applicability: unlike any sample.")
    _paths(Map=summary.path, **{name.title(): getattr(settings, name) for name in LAYERS})


def smoothed(summary: "MapSummary") -> None:
    _shares(summary)
    _paths(Map=summary.path)


def _shares(summary: "MapSummary") -> None:
    shares = [f"{n / max(sum(summary.pixels), 1):.1%}" for n in summary.pixels]
    class_table(summary.legend.classes, {"Pixels": counts(summary.pixels), "Share": shares})


def assessment(found: "Assessment | ValueAssessment", settings: Settings) -> None:
    design = None if isinstance(found, Misfit) else found.design
    basis = f"Estimated from a {design} random sample of" if design else "On a reference of"
    warning = ", NOT INDEPENDENT of training" if found.independent is False else ""
    print(f"\n{basis} {found.n:,}{warning}, with 95 % intervals:")
    if isinstance(found, Misfit):
        _misfits({found.quantity: found})
    else:
        _accuracy(found)
    if settings.report:
        _paths(Metrics=settings.report / "metrics.json", Report=settings.report / "report.html")


def _accuracy(found: "Assessment") -> None:
    print(
        f"Macro F1 {_within(found.macro_f1, found.intervals['macro_f1'])}; "
        f"the worst class is {found.worst.name}, at {found.worst.f1:.3f}."
    )
    print(
        f"Overall accuracy {_within(found.overall_accuracy, found.intervals['overall_accuracy'])}, "
        f"against {found.majority_baseline:.3f} for a map of only the commonest class."
    )
    if chances := found.probabilities:
        print(
            f"Probabilities: log loss {chances.log_loss:.3f}, "
            f"Brier score {chances.brier_score:.3f}, "
            f"macro ROC AUC {_figure(chances.macro_roc_auc)}."
        )
    classes = found.classes
    columns = {"Support": counts(c.support for c in classes)}
    columns |= {
        name: _figures(getattr(c, name.lower()) for c in classes)
        for name in ("Precision", "Recall", "F1")
    }
    if any(c.area_ha is not None for c in classes):
        columns["Area (ha)"] = [_figure(c.area_ha, ",.1f") for c in classes]
        columns["+/- (ha)"] = [_figure(c.area_ha_ci95, ",.1f") for c in classes]
    class_table(classes, columns)
    if not found.design:
        print("Areas need random points: draw them with `tesela sample`, or give --design.")


def comparison(found: "Comparison | Transitions", settings: Settings) -> None:
    from tesela.assessment.comparison import Transitions

    if isinstance(found, Transitions):
        pixels = np.array(found.pixels)
        before, after, same = pixels.sum(axis=1), pixels.sum(axis=0), np.diag(pixels)
        print(
            f"\n{found.changed_share:.1%} of the area differs, by pixel count: "
            "change, and both maps' errors."
        )
        columns = {"First": before, "Second": after, "Lost": before - same, "Gained": after - same}
        class_table(found.classes, {title: counts(values) for title, values in columns.items()})
    else:
        test, gain = found.mcnemar, found.differences["macro_f1"]
        print(f"\nFirst: {_headline(found.first)}.\nSecond: {_headline(found.second)}.")
        print(f"The second gains {_within(gain.value, gain.interval, '+.3f')} in macro F1.")
        print(
            f"Of {found.first.n:,} samples, only the first has {test.only_first_right:,} right, "
            f"and only the second {test.only_second_right:,}.\n"
            f"McNemar's test ({test.method}) gives {_significance(test.p_value)}."
        )
        scores = {"First F1": found.first, "Second F1": found.second}
        texts = {title: _figures(c.f1 for c in each.classes) for title, each in scores.items()}
        class_table(
            found.classes,
            texts | {"Gain": [_within(c.f1.value, c.f1.interval, "+.3f") for c in found.classes]},
        )
    _paths(Results=settings.report)


def sample(drawn: "Sample", settings: Settings) -> None:
    print(
        f"\nDrew {len(drawn.stratum):,} points, "
        f"for a standard error of about {drawn.expected_error:.4f} in overall accuracy."
    )
    shares = [f"{share:.2%}" for share in drawn.shares]
    class_table(
        drawn.strata.classes,
        {"Pixels": counts(drawn.pixels), "Share": shares, "Samples": counts(drawn.sizes)},
    )
    _paths(Sample=settings.sample)
    print("Fill in its column 'class', and give it to `tesela evaluate` as --reference.")


def suggestions(found: "Suggestions", settings: Settings) -> None:
    outside = f"{found.outside.sum():,} of them outside the area of applicability"
    print(f"\nSuggested {len(found.x):,} points, {outside}.")
    mapped = np.bincount(found.mapped, minlength=len(found.legend))
    class_table(found.legend.classes, {"Now mapped as": counts(mapped)})
    _paths(Points=settings.sample)
    print(
        f"Fill in its column '{settings.field or 'class'}', and train on it with your other labels."
        " These points cannot measure accuracy."
    )


def _significance(p: float | None) -> str:
    if p is None:
        return "no answer"
    return f"p = {p:.2g}: their accuracies {'differ' if p < 0.05 else 'may differ only by chance'}"


def _headline(found: "Scores | Assessment", intervals: bool = True) -> str:
    f1, accuracy = (
        _within(getattr(found, name), found.intervals[name] if intervals else None)
        for name in ("macro_f1", "overall_accuracy")
    )
    return f"macro F1 {f1}, accuracy {accuracy}"


def _within(value: float | None, interval: tuple[float, float] | None, style: str = ".3f") -> str:
    bounds = f" ({interval[0]:{style}} to {interval[1]:{style}})" if interval else ""
    return _figure(value, style) + bounds


def _figure(value: float | None, style: str = ".3f") -> str:
    return "n/a" if value is None else format(value, style)


def _figures(values: Iterable[float | None]) -> list[str]:
    return [_figure(value) for value in values]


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


def _paths(**paths: object) -> None:
    for title, path in paths.items():
        if path:
            print(f"{title}: {path}")
