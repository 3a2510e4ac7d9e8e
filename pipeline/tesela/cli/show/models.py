"""A trained model as text for the terminal."""

from tesela.cli.text import (
    DEVICES,
    class_table,
    counts,
    figure,
    figures,
    headline,
    misfit_table,
    plain_table,
    print_paths,
)
from tesela.model.history import Scores, Search
from tesela.model.model import Model
from tesela.report.wording import described
from tesela.settings import Settings

_LEADERS = 20
_FINDINGS = {
    "oob_error": "Out-of-bag error {:.3f}, on the samples as drawn and before any thresholds. "
    "Neighbours are in the bag, so do not quote it.",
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
    print(f"\nTrained {made.algorithm} on {size}, on the {DEVICES[made.device]}.")
    for name, meaning in _FINDINGS.items():
        if name in made.findings:
            print(meaning.format(made.findings[name]))
    (_of_quantity if trained.is_regression else _of_classes)(trained)
    print_paths(Model=settings.model)


def _of_quantity(trained: Model) -> None:
    made = trained.provenance
    print(f"It predicts {trained.legend.names[0]}, from {sum(made.labelled):,} labelled pixels.")
    if found := made.validation:
        print(
            f"Holding out whole {found.unit} ({found.units:,}, in {found.folds} folds), "
            "with 95 % intervals. A random split of pixels is optimistic."
        )
        misfit_table({"Spatial": found.spatial, "Optimistic": found.random})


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
            f"{headline(found.spatial)}."
        )
        if made.search:
            print(
                f"That scores the search itself, on folds that it never saw, {found.buffer} pixels "
                "apart. It tends to run below one model's own score."
            )
        elif decision.smoothing > 1:
            print("That is before smoothing.")
        print(f"A random split of pixels is optimistic: {headline(found.random, intervals=False)}.")
        columns |= {
            "Spatial F1": figures(found.spatial.f1),
            "Optimistic F1": figures(found.random.f1),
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
            figure(entry.score),
            "" if entry.error is None else figure(entry.error),
        ]
        for entry in found.leaderboard[:_LEADERS]
    )
    plain_table(["", "Algorithm", "With", "Samples", found.metric, "+/-"], rows)
    print("\nThese settings give the chosen (*) model again, with no search:\n")
    print(yaml.safe_dump(found.config, default_flow_style=None, sort_keys=False, width=98), end="")
