"""Where the marks of each chart go. The templates draw them as SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tesela.assessment.results import Curve
from tesela.model.history import Signatures
from tesela.report.findings import Findings
from tesela.report.wording import amount, short
from tesela.scene.grid import Grid, moved

Ticks = list[tuple[float, str]]  # from 0 to 1 along an axis

_MOST_BANDS, _BAND_LABELS = 250, 8
_LEAST_RADIUS = 0.3  # of the largest circle's, so that a lone sample shows


def line(points: Iterable[Sequence[float]]) -> str:
    """SVG points in a plot that is 100 a side, from x and y between 0 and 1."""
    return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in points)


def steps(curve: Curve) -> Curve:
    """Each precision holds back to the recall before it, as average precision sums them."""
    pairs = pairwise([(0.0, 0.0), *curve])
    return [point for (before, _), (x, y) in pairs for point in ((before, y), (x, y))]


@dataclass(frozen=True)
class Spectrum:
    name: str
    median: str
    middle_half: str  # an outline


@dataclass(frozen=True)
class Spectra:
    """Signatures on one pair of axes."""

    classes: list[Spectrum]
    bands: Ticks
    values: Ticks

    @classmethod
    def of(cls, signatures: Signatures, preferred: list[str], most: int) -> "Spectra | None":
        """None for signatures that do not hold together, as a foreign file's might not."""
        names, bands = signatures.classes, signatures.bands
        if not bands or [len(each) for each in signatures.quartiles] != [len(bands)] * len(names):
            return None
        shown = sorted(sorted(range(len(names)), key=lambda k: names[k] not in preferred)[:most])
        kept = _spread(len(bands), _MOST_BANDS)
        values = np.array(signatures.quartiles).reshape(-1, len(bands), 3)[shown][:, kept]
        if not (values.size and np.isfinite(values).all()):
            return None
        levels = round_levels(values.min(), values.max())
        x, heights = (kept + 0.5) / len(bands), (values - levels[0]) / np.ptp(levels)
        if len(bands) == 1:  # a line needs two ends
            x, heights = np.array([0.3, 0.7]), heights.repeat(2, axis=1)
        classes = [
            Spectrum(
                names[k],
                line(zip(x, median, strict=True)),
                line(zip([*x, *x[::-1]], [*low, *high[::-1]], strict=True)),
            )
            for k, (low, median, high) in zip(shown, heights.transpose(0, 2, 1), strict=True)
        ]
        return cls(
            classes,
            [
                ((i + 0.5) / len(bands), short(bands[i], 12))
                for i in _spread(len(bands), _BAND_LABELS)
            ],
            [((level - levels[0]) / np.ptp(levels), amount(level)) for level in levels],
        )


def error_circles(findings: Findings, canvas: Grid) -> list[tuple[float, float, float, float]]:
    """For each cell with samples: x, y, and radii whose areas are its samples and its errors."""
    cells, grid = findings.errors, findings.mapped.grid
    rows, columns = np.nonzero(cells.samples)
    samples, errors = cells.samples[rows, columns], cells.errors[rows, columns]
    along, down = (
        (index * cells.side + np.minimum((index + 1) * cells.side, length)) / 2
        for index, length in ((columns, grid.width), (rows, grid.height))
    )
    to_canvas = ~canvas.transform @ grid.transform
    pixel = min(np.hypot(to_canvas.a, to_canvas.d), np.hypot(to_canvas.b, to_canvas.e))
    radius = 0.45 * cells.side * pixel * np.sqrt(samples / samples.max()).clip(_LEAST_RADIUS)
    circles = [*moved(to_canvas, along, down), radius, radius * np.sqrt(errors / samples)]
    return list(map(tuple, np.round(circles, 1).T.tolist()))


def _spread(length: int, most: int) -> np.ndarray:
    return np.arange(0, length, -(-length // most))


def round_levels(low: float, high: float, most: int = 4) -> np.ndarray:
    """A few round values that enclose a range."""
    high = high if high > low else low + (abs(low) or 1)
    choices = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / most))
    step = choices[np.searchsorted(choices, (high - low) / most)]
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
