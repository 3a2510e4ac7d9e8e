"""Write each command's folder of results, whole or not at all."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tesela.assessment import pairmaps
from tesela.assessment.comparison import Comparison, Transitions
from tesela.assessment.matching import Matching
from tesela.assessment.pairing import Pairing
from tesela.assessment.quantities import ValuePairing
from tesela.assessment.results import Assessment
from tesela.budget import Budget
from tesela.outputs import staged
from tesela.report import tables
from tesela.report.findings import Findings
from tesela.scene.classmap import ClassMap
from tesela.scene.scene import Scene
from tesela.settings import Settings


def write_evaluation(
    found: Assessment, pairing: Pairing, image: Scene | None, settings: Settings
) -> None:
    from tesela.report.page import write_report

    budget = Budget.of(settings)
    with _folder(settings, "evaluate", tables.assessment_tables(found)) as drafts:
        tables.write_json(found.to_dict(), drafts["metrics.json"])
        pairmaps.write_agreement(pairing, drafts["agreement.tif"], budget)
        write_report(Findings.of(found, pairing, image, budget), drafts["report.html"])


def write_value_evaluation(pairing: ValuePairing, image: Scene | None, settings: Settings) -> None:
    from tesela.report.quantities import write_value_report

    with _folder(settings, "evaluate", {}) as drafts:
        tables.write_json(pairing.assessment.to_dict(), drafts["metrics.json"])
        write_value_report(pairing, image, Budget.of(settings), drafts["report.html"])


def write_comparison(found: Comparison, settings: Settings) -> None:
    with _folder(
        settings, "compare", {"differences.csv": tables.comparison_table(found)}
    ) as drafts:
        tables.write_json(found.to_dict(), drafts["comparison.json"])


def write_change(
    found: Transitions, first: ClassMap, second: ClassMap, matching: Matching, settings: Settings
) -> None:
    budget = Budget.of(settings)
    with _folder(settings, "change", tables.transition_tables(found)) as drafts:
        tables.write_json(found.to_dict(), drafts["transitions.json"])
        pairmaps.write_change(first, second, matching, found, drafts["change.tif"], budget)


@contextmanager
def _folder(
    settings: Settings, step: str, sheets: Mapping[str, tables.Table]
) -> Iterator[dict[str, Path]]:
    """The drafts of a step's files, by name, with its CSV files written."""
    outputs = settings.outputs(step)
    with staged(outputs) as paths:
        drafts = {output.name: draft for output, draft in zip(outputs, paths, strict=True)}
        for name, table in sheets.items():
            tables.write_csv(table, drafts[name])
        yield drafts
