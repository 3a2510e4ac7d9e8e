"""The report: one HTML file that needs nothing else."""

from pathlib import Path

from tesela.report.charts import Spectra, error_circles
from tesela.report.findings import Findings
from tesela.report.learning import Learning
from tesela.report.matrix import Matrix, featured
from tesela.report.pictures import Pictures
from tesela.report.rendering import render
from tesela.report.verdict import Verdict

_CHARTED, _LISTED = 20, 50  # the most classes in a matrix or chart, and in a table


def write_report(findings: Findings, path: Path) -> None:
    found, signatures = findings.assessment, findings.signatures
    charted, listed = featured(found, _CHARTED), featured(found, _LISTED)
    pictures, matrix = Pictures.of(findings, charted), Matrix.of(found, charted)
    diagnosis = findings.origin and findings.origin.provenance.diagnosis
    render(
        "page.html",
        path,
        findings=findings,
        found=found,
        charted=charted,
        listed=[found.classes[k] for k in listed],
        verdict=Verdict.of(findings),
        pictures=pictures,
        matrix=matrix,
        spectra=signatures and Spectra.of(signatures, matrix.names, _CHARTED),
        learning=diagnosis and Learning.of(diagnosis),
        circles=error_circles(findings, pictures.canvas),
        most_listed=_LISTED,
    )
