"""Fill a template. Every function of `wording` is a filter there, and all text is escaped."""

import inspect
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tesela import __version__
from tesela.paths import file_name
from tesela.report import wording
from tesela.report.charts import line, steps


def render(template: str, path: Path, **context: object) -> None:
    templates = Environment(
        loader=PackageLoader("tesela.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each is used once, and folding constants takes longer than it saves
    )
    templates.filters |= dict(inspect.getmembers(wording, inspect.isfunction))
    templates.filters |= {"file_name": file_name, "line": line, "steps": steps}
    html = templates.get_template(template).render(context, version=__version__, zip=zip)
    path.write_text(html, encoding="utf-8", errors="replace")
