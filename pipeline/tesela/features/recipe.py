"""Which features a model sees, as plain data."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field

from tesela import limits
from tesela.checks import require
from tesela.errors import SettingsError
from tesela.features.expression import names_in, parse

MEASURES = ("contrast", "dissimilarity", "homogeneity", "correlation", "asm", "entropy")
FAMILIES = {  # each kind of feature, and what is computed together
    "value": "value",
    "date": "date",
    **dict.fromkeys(("mean", "std", "tpi"), "context"),
    **dict.fromkeys(MEASURES, "texture"),
    **dict.fromkeys(("slope", "aspect_sin", "aspect_cos"), "terrain"),
    **{kind: kind for kind in ("percentile", "composite", "gapfill", "harmonic")},
}
_WINDOWS = {"context": limits.WINDOW, "texture": limits.TEXTURE_WINDOW, "terrain": 3}
_MOST_DAYS = 10**6
_SMALLEST_TILE = 64  # pixels a side


@dataclass(frozen=True)
class Formula:
    """A layer that is computed from earlier ones, date by date if they have dates."""

    name: str
    text: str
    terms: dict[str, str | float]  # the layer or the constant that each name in the text means

    @property
    def layers(self) -> list[str]:
        return [term for term in self.terms.values() if isinstance(term, str)]


@dataclass(frozen=True)
class Feature:
    """`at` is a window's side, a percentile, a first month, a day, or a date's or term's place."""

    name: str
    layer: str
    kind: str = "value"
    at: int = 0

    @property
    def family(self) -> str:
        return FAMILIES[self.kind]

    @property
    def radius(self) -> int:
        return self.at // 2 if self.family in _WINDOWS else 0


@dataclass(frozen=True)
class Recipe:
    inputs: tuple[str, ...]  # a name for each of the image's variables: a band, or a series
    features: tuple[Feature, ...]
    formulas: tuple[Formula, ...] = ()
    levels: int = 16  # of grey, for texture
    stretch: dict[str, tuple[float, float]] = field(default_factory=dict)  # what the levels span
    months: int = 3  # in a composite
    harmonics: int = 2
    pixel_size: float | None = None  # in metres, where features have windows

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def radius(self) -> int:
        """How many pixels away a pixel's features reach."""
        return max(feature.radius for feature in self.features)

    def sources(self, features: Sequence[Feature]) -> set[str]:
        """The layers that these features are made of, at first hand or through formulas."""
        layers = {feature.layer for feature in features}
        for formula in reversed(self.formulas):
            layers.update(formula.layers if formula.name in layers else ())
        return layers

    def require_room(self, dates: Mapping[str, Sized]) -> None:
        """Tiles shrink to fit the memory, but only so far. `dates` are those of each layer."""
        planes = sum(len(dates[formula.name]) or 1 for formula in self.formulas)
        needed = 4 * planes * (_SMALLEST_TILE + 2 * self.radius) ** 2
        if needed > limits.FORMULA_BYTES:
            raise SettingsError(
                f"{len(self.formulas)} indices and expressions, on every date and with windows of "
                f"{2 * self.radius + 1} pixels, need {needed >> 20:,} MiB for the smallest tile, "
                f"and the most is {limits.FORMULA_BYTES >> 20:,}. Use fewer, or smaller windows."
            )

    def check(self, dates: Sequence[int]) -> None:
        """Require what computing relies on, given how many dates each input has."""
        require(len(dates) == len(set(self.inputs)) == len(self.inputs), "its bands are misnamed")
        require(1 <= len(self.features) <= limits.FEATURES, "it has too many features, or none")
        require(len(self.formulas) <= limits.FORMULAS, "it has too many formulas")
        require(2 <= self.levels <= limits.GREY_LEVELS, f"it has {self.levels} grey levels")
        require(1 <= self.months <= 12, f"its composites span {self.months} months")
        require(1 <= self.harmonics <= limits.HARMONICS, f"it has {self.harmonics} harmonics")
        require(self.pixel_size is None or 0 < self.pixel_size < math.inf, "it has no pixel size")
        lengths = dict(zip(self.inputs, dates, strict=True))
        for formula in self.formulas:
            require(
                formula.name not in lengths
                and set(names_in(parse(formula.text))) == formula.terms.keys()
                and set() < set(formula.layers) <= lengths.keys(),
                f"the formula {formula.name!r:.80} does not fit its bands",
            )
            lengths[formula.name] = max(lengths[layer] for layer in formula.layers)
        for feature in self.features:
            require(self._allows(feature, lengths), f"the feature {feature.name!r:.80} is wrong")

    def _allows(self, feature: Feature, lengths: Mapping[str, int]) -> bool:
        if feature.kind not in FAMILIES or feature.layer not in lengths:
            return False
        family, dates = feature.family, lengths[feature.layer]
        if family in _WINDOWS:
            low, high = self.stretch.get(feature.layer, (0, 0))
            is_stretched = family != "texture" or -math.inf < low < high < math.inf
            return is_stretched and feature.at in range(3, _WINDOWS[family] + 1, 2)
        places = {
            "value": range(1),
            "date": range(dates),
            "percentile": range(101),
            "composite": range(1, 13),
            "gapfill": range(-_MOST_DAYS, _MOST_DAYS),
            "harmonic": range(2 * self.harmonics + 1),
        }
        return feature.at in places[family] and (family == "value") == (dates == 0)
