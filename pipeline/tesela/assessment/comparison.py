"""Two maps: which is the better on one reference, and where they differ."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tesela.assessment.evaluation import assess_side
from tesela.assessment.intervals import interval, middle_95, resampled
from tesela.assessment.matching import Matching, match_classes
from tesela.assessment.metrics import plain
from tesela.assessment.pairing import MAP, OTHER, Pairing, side_of
from tesela.assessment.results import Assessment, Figure, Interval
from tesela.assessment.tally import Tally
from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.legend import LandClass
from tesela.mapping.census import take_census
from tesela.scene.classmap import ClassMap
from tesela.settings import Settings
from tesela.shown import Shown

_OVERALL = ("macro_f1", "overall_accuracy", "balanced_accuracy")
BY_CLASS = ("precision", "recall", "f1")


@dataclass(frozen=True)
class McNemar:
    only_first_right: int
    only_second_right: int
    statistic: Figure  # chi-squared, without a correction for continuity
    p_value: Figure
    method: str


@dataclass(frozen=True)
class Difference:
    """The second map's figure less the first's."""

    value: Figure
    interval: Interval


@dataclass(frozen=True)
class ClassDifference:
    code: int
    name: str
    precision: Difference
    recall: Difference
    f1: Difference


@dataclass(frozen=True)
class Comparison(Shown):
    """On the samples where both maps have data."""

    mcnemar: McNemar
    differences: dict[str, Difference]
    classes: list[ClassDifference]
    first: Assessment
    second: Assessment

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        scores = f"{self.first.macro_f1:.3f}, then {self.second.macro_f1:.3f}"
        return f"<Comparison on {self.first.n:,} samples: macro F1 {scores}>"


@dataclass(frozen=True)
class Transitions(Shown):
    """Rows are the first map's classes. These count pixels, errors of both maps included."""

    classes: list[LandClass]
    pixels: list[list[int]]
    hectares: list[list[float]] | None
    changed_share: float  # of the area

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return f"<Transitions: {self.changed_share:.1%} of the area differs>"


def compare_pairing(pairing: Pairing) -> Comparison:
    tallies = pairing.tally(MAP), pairing.tally(OTHER)
    first, second = assess_side(pairing, MAP, tallies[0]), assess_side(pairing, OTHER, tallies[1])
    before, after = (resampled(tally.units) for tally in tallies)  # the same draws for both
    bounds = {name: middle_95(after[name] - before[name]).T for name in (*_OVERALL, *BY_CLASS)}
    test = _mcnemar(*tallies)
    if pairing.design and pairing.design.is_thin(tallies[0].units).any():
        bounds = {name: values * np.nan for name, values in bounds.items()}
        test = replace(test, statistic=None, p_value=None, method="a stratum has under two samples")

    def difference(name: str, one: object, other: object, k: Any = ()) -> Difference:
        values = np.array([getattr(one, name), getattr(other, name)], float)
        return Difference(plain(values[1] - values[0]), interval(bounds[name][k]))

    classes = [
        ClassDifference(a.code, a.name, *(difference(name, a, b, k) for name in BY_CLASS))
        for k, (a, b) in enumerate(zip(first.classes, second.classes, strict=True))
    ]
    overall = {name: difference(name, first, second) for name in _OVERALL}
    return Comparison(test, overall, classes, first, second)


def _mcnemar(first: Tally, second: Tally) -> McNemar:
    """Exact for lone samples of equal weight. Otherwise each unit gives one weighted difference."""
    from scipy import stats

    gain = (second.mapped == second.truth).astype(int) - (first.mapped == first.truth)
    lost, won = (int(first.count[gain == sign].sum()) for sign in (-1, 1))
    before, after = first.units, second.units
    gains = (after.margins[:, 0] - before.margins[:, 0]).sum(axis=1)
    if not (spread := before.copies @ gains**2):
        return McNemar(lost, won, None, 1.0, "no unit tells the maps apart")
    statistic = float((before.copies @ gains) ** 2 / spread)
    if first.are_lone and not np.ptp(first.weight):
        return McNemar(
            lost, won, statistic, float(stats.binomtest(won, lost + won).pvalue), "exact"
        )
    method = f"chi-squared over {'weighted ' * bool(np.ptp(first.weight))}{first.unit}"
    return McNemar(lost, won, statistic, float(stats.chi2.sf(statistic, 1)), method)


def find_transitions(
    first: ClassMap, second: ClassMap, settings: Settings
) -> tuple[Transitions, Matching]:
    census = take_census(first, Budget.of(settings), second)
    if not len(census.codes):
        raise ImageError(
            f"No pixel has data in both {first.path} ({first.grid}) and {second.path} "
            f"({second.grid})."
        )
    sides = [
        side_of(first, census.codes[:, 0], settings.crosswalk),
        side_of(second, census.codes[:, 1], settings.other_crosswalk),
    ]
    matching = match_classes(sides, settings.names)
    size = len(matching.legend)
    cell = matching.indices(0, census.codes[:, 0]) * size + matching.indices(1, census.codes[:, 1])
    pixels, areas = (
        np.bincount(cell, values, size**2).reshape(size, size)
        for values in (census.pixels, census.sizes)
    )
    found = Transitions(
        list(matching.legend.classes),
        pixels.astype(np.int64).tolist(),
        areas.astype(float).tolist() if census.in_hectares else None,
        float(1 - np.trace(areas) / areas.sum()),
    )
    return found, matching
