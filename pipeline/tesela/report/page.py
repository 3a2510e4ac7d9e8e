"""The report: one HTML file that needs nothing else."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tesela import __version__
from tesela.paths import file_name
from tesela.report.charts import Spectra, error_circles, line, steps
from tesela.report.findings import Findings
from tesela.report.learning import Learning
from tesela.report.matrix import Matrix, featured
from tesela.report.pictures import Pictures
from tesela.report.verdict import Verdict
from tesela.report.wording import (
    amount,
    called,
    colour,
    described,
    figure,
    names,
    percent,
    short,
    span,
)

_CHARTED, _LISTED = 20, 50  # the most classes in a matrix or chart, and in a table


def write_report(findings: Findings, path: Path) -> None:
    found, signatures = findings.assessment, findings.signatures
    charted, listed = featured(found, _CHARTED), featured(found, _LISTED)
    pictures, matrix = Pictures.of(findings, charted), Matrix.of(found, charted)
    diagnosis = findings.origin and findings.origin.provenance.diagnosis
    page = templates().get_template("page.html")
    html = page.render(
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
        version=__version__,
    )
    path.write_text(html, encoding="utf-8", errors="replace")


def templates() -> Environment:
    found = Environment(
        loader=PackageLoader("tesela.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (
        amount,
        called,
        colour,
        described,
        figure,
        file_name,
        line,
        names,
        percent,
        short,
        span,
        steps,
    )
    found.filters |= {function.__name__: function for function in filters}
    return found
