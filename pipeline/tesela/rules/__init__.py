"""A single tree's rules, as text or as a picture."""

from pathlib import Path
from typing import TYPE_CHECKING

from tesela.errors import OutputError
from tesela.outputs import check_outputs, staged
from tesela.rules.branches import FOOTNOTE, branches_of
from tesela.rules.picture import as_svg

if TYPE_CHECKING:
    from tesela.classifier import Classifier


def as_text(model: "Classifier", levels: int | None = None) -> str:
    lines = [
        f"{'|   ' * branch.depth}{branch.condition}{': ' if branch.ending else ''}{branch.ending}"
        for branch in branches_of(model, levels)
    ]
    return "\n".join([*lines, FOOTNOTE, ""])


def write_rules(model: "Classifier", path: Path, overwrite: bool) -> None:
    write = {".txt": as_text, ".svg": as_svg}.get(path.suffix.lower())
    if not write:
        raise OutputError(f"Rules are written as text or as a picture. End {path} in .txt or .svg.")
    check_outputs([path], [], overwrite)
    content = write(model)
    with staged([path]) as (draft,):
        draft.write_text(content, encoding="utf-8")
