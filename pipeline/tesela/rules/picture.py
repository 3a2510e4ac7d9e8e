"""A tree drawn from left to right as SVG, with a row for each rule."""

from collections import Counter
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

from tesela.legend import tidy_name
from tesela.rules.branches import FOOTNOTE, Branch, branches_of

if TYPE_CHECKING:
    from tesela.classifier import Classifier

_MOST_ROWS = 200
_ROW, _LETTER, _GAP = 26, 7.3, 12  # pixels; a letter of a 12-pixel monospace font


def as_svg(model: "Classifier") -> str:
    """As many levels as fit in `_MOST_ROWS` rows."""
    branches = branches_of(model, _levels_that_fit(branches_of(model)))
    column = _LETTER * max(len(branch.condition) for branch in branches) + 2 * _GAP
    edges = [_GAP + column * (max(branch.depth, 0) + 1) for branch in branches]
    right = max(x + _LETTER * len(b.ending) for x, b in zip(edges, branches, strict=True))
    rows = sum(bool(branch.ending) for branch in branches)
    width, height = round(max(right, _LETTER * len(FOOTNOTE)) + 3 * _GAP), (rows + 2) * _ROW
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(width), height=str(height))
    svg.attrib |= {
        "viewBox": f"0 0 {width} {height}",
        "font-family": "monospace",
        "font-size": "12",
    }
    SubElement(svg, "title").text = "Decision tree"
    _add(svg, "rect", width=width, height=height, fill="#ffffff")
    _add(svg, "text", x=_GAP, y=height - _GAP).text = FOOTNOTE

    forks: dict[int, list[float]] = {}  # by depth, the heights of branches that await their parent

    def fork(depth: int, x: float) -> float:
        heights = forks.pop(depth)
        _add(svg, "path", d=f"M{x:.1f} {heights[0]:.1f}V{heights[-1]:.1f}", stroke="#777777")
        return (heights[0] + heights[-1]) / 2

    for branch, x in zip(reversed(branches), reversed(edges), strict=True):
        if branch.ending:
            y, rows = float(rows * _ROW), rows - 1
            colour = (branch.outcome and branch.outcome.colour) or "#ffffff"
            _add(svg, "circle", cx=x + 6, cy=y, r=6, fill=colour, stroke="#333333")
            _add(svg, "text", x=x + 18, y=y + 4).text = tidy_name(branch.ending)
        else:
            y = fork(branch.depth + 1, x)
        forks.setdefault(max(branch.depth, 0), []).append(y)
        _add(svg, "path", d=f"M{x - column:.1f} {y:.1f}H{x:.1f}", stroke="#777777")
        _add(svg, "text", x=x - column + 6, y=y - 4).text = tidy_name(branch.condition)
    fork(0, _GAP)
    return tostring(svg, encoding="unicode")


def _levels_that_fit(branches: list[Branch]) -> int:
    """At least one. Cut at a level, a tree has a row for each branch there and leaf above."""
    at_depth = Counter(branch.depth for branch in branches)
    leaves = Counter(branch.depth for branch in branches if branch.ending)
    levels, above = 1, leaves[0]
    while at_depth[levels] and above + at_depth[levels] <= _MOST_ROWS:
        levels, above = levels + 1, above + leaves[levels]
    return levels


def _add(svg: Element, tag: str, **attributes: float | str) -> Element:
    texts = {key: f"{v:.1f}" if isinstance(v, float) else str(v) for key, v in attributes.items()}
    return SubElement(svg, tag, texts)
