"""Assessments, comparisons and samples as text for the terminal."""

from typing import TYPE_CHECKING

import numpy as np

from tesela.cli.text import (
    class_table,
    counts,
    figure,
    figures,
    headline,
    misfit_table,
    print_paths,
    within,
)
from tesela.model.misfit import Misfit
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.assessment.comparison import Comparison, Transitions
    from tesela.assessment.drawing import Sample
    from tesela.assessment.quantities import ValueAssessment
    from tesela.assessment.results import Assessment
    from tesela.suggesting import Suggestions


def assessment(found: "Assessment | ValueAssessment", settings: Settings) -> None:
    design = None if isinstance(found, Misfit) else found.design
    basis = f"Estimated from a {design} random sample of" if design else "On a reference of"
    warning = ", NOT INDEPENDENT of training" if found.independent is False else ""
    print(f"\n{basis} {found.n:,}{warning}, with 95 % intervals:")
    if isinstance(found, Misfit):
        misfit_table({found.quantity: found})
    else:
        _accuracy(found)
    if settings.report:
        print_paths(
            Metrics=settings.report / "metrics.json", Report=settings.report / "report.html"
        )


def _accuracy(found: "Assessment") -> None:
    print(
        f"Macro F1 {within(found.macro_f1, found.intervals['macro_f1'])}; "
        f"the worst class is {found.worst.name}, at {found.worst.f1:.3f}."
    )
    print(
        f"Overall accuracy {within(found.overall_accuracy, found.intervals['overall_accuracy'])}, "
        f"against {found.majority_baseline:.3f} for a map of only the commonest class."
    )
    if chances := found.probabilities:
        print(
            f"Probabilities: log loss {chances.log_loss:.3f}, "
            f"Brier score {chances.brier_score:.3f}, "
            f"macro ROC AUC {figure(chances.macro_roc_auc)}."
        )
    classes = found.classes
    columns = {"Support": counts(c.support for c in classes)}
    columns |= {
        name: figures(getattr(c, name.lower()) for c in classes)
        for name in ("Precision", "Recall", "F1")
    }
    if any(c.area_ha is not None for c in classes):
        columns["Area (ha)"] = [figure(c.area_ha, ",.1f") for c in classes]
        columns["+/- (ha)"] = [figure(c.area_ha_ci95, ",.1f") for c in classes]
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
        print(f"\nFirst: {headline(found.first)}.\nSecond: {headline(found.second)}.")
        print(f"The second gains {within(gain.value, gain.interval, '+.3f')} in macro F1.")
        print(
            f"Of {found.first.n:,} samples, only the first has {test.only_first_right:,} right, "
            f"and only the second {test.only_second_right:,}.\n"
            f"McNemar's test ({test.method}) gives {_significance(test.p_value)}."
        )
        scores = {"First F1": found.first, "Second F1": found.second}
        texts = {title: figures(c.f1 for c in each.classes) for title, each in scores.items()}
        class_table(
            found.classes,
            texts | {"Gain": [within(c.f1.value, c.f1.interval, "+.3f") for c in found.classes]},
        )
    print_paths(Results=settings.report)


def _significance(p: float | None) -> str:
    if p is None:
        return "no answer"
    return f"p = {p:.2g}: their accuracies {'differ' if p < 0.05 else 'may differ only by chance'}"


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
    print_paths(Sample=settings.sample)
    print("Fill in its column 'class', and give it to `tesela evaluate` as --reference.")


def suggestions(found: "Suggestions", settings: Settings) -> None:
    outside = f"{found.outside.sum():,} of them outside the area of applicability"
    print(f"\nSuggested {len(found.x):,} points, {outside}.")
    mapped = np.bincount(found.mapped, minlength=len(found.legend))
    class_table(found.legend.classes, {"Now mapped as": counts(mapped)})
    print_paths(Points=settings.sample)
    print(
        f"Fill in its column '{settings.field or 'class'}', and train on it with your other labels."
        " These points cannot measure accuracy."
    )
