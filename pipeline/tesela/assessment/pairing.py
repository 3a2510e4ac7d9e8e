"""A reference paired with one map, or two: its classes matched and its samples weighted."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tesela.assessment.cells import Cells
from tesela.assessment.design import Design
from tesela.assessment.matching import Matching, Side, match_classes
from tesela.assessment.overlay import Overlay, overlay
from tesela.assessment.strata import Drawn, stratify
from tesela.assessment.tally import Tally
from tesela.budget import Budget
from tesela.errors import LabelError, SettingsError, nearest, some
from tesela.labels.marks import Labels
from tesela.labels.raster import RasterLabels
from tesela.legend import whole_number
from tesela.mapping.census import Census, take_census
from tesela.mapping.footprints import trained_pixels
from tesela.mapping.origin import Origin, read_origin
from tesela.scene.classmap import ClassMap
from tesela.settings import Settings

MAP, REFERENCE, OTHER = range(3)  # the sides of a matching

_COUNTED_PIXELS = 2**27  # without a design, a larger map's shares are estimated from this many
_SMALL_MAP = 2**24  # pixels; so few are counted even where only points need reading
_MISNUMBERED = 0.25  # the accuracy that another numbering must add to discredit this one


@dataclass(frozen=True)
class Pairing:
    mapped: ClassMap
    reference: Labels
    origins: list[Origin | None]  # of each map
    counts: Overlay
    matching: Matching
    ignored: list[int]  # codes of the reference
    census: Census | None
    design: Design | None
    stratum: np.ndarray  # of each row of the counts
    notes: list[str]

    def tally(self, side: int = MAP) -> Tally:
        counts, indices = self.counts, self.matching.indices
        weight = self.design.weights[self.stratum] if self.design else np.ones(len(self.stratum))
        return Tally(
            len(self.matching.legend),
            indices(REFERENCE, counts.truth),
            indices(side, counts.mapped if side == MAP else counts.other),
            counts.count,
            weight,
            self.stratum,
            *self._groups(),
        )

    def _groups(self) -> tuple[np.ndarray, str]:
        """What is independent of what: lone samples, polygons, or blocks of a raster."""
        counts, is_raster = self.counts, isinstance(self.reference, RasterLabels)
        if is_raster and not self.design:
            return Cells(self.mapped.grid).blocks_of(counts.cell), "blocks"
        if not is_raster and np.bincount(counts.group, counts.count).max() > 1:
            return counts.group, "polygons"
        kinds = np.column_stack([counts.truth, counts.mapped, counts.other])
        return np.unique(kinds, axis=0, return_inverse=True)[1], "pixels" if is_raster else "points"


def pair(
    mapped: ClassMap, reference: Labels, settings: Settings, other: ClassMap | None = None
) -> Pairing:
    if other and settings.strata:
        raise SettingsError("Two maps are compared without --strata. Put the strata in columns.")
    budget = Budget.of(settings)
    strata = ClassMap.open(settings.strata, budget=budget) if settings.strata else None
    has_design = bool(settings.design or strata) or reference.design is not None
    origins = [read_origin(each.path) for each in (mapped, other) if each]
    trained = [trained_pixels(each.footprints if each else (), mapped.grid) for each in origins]
    counts, notes = overlay(mapped, reference, other or strata, trained, budget)
    notes = [*notes, *_on_suggested(reference, has_design)]

    census, is_small = None, math.prod(mapped.grid.shape) <= _SMALL_MAP
    if has_design or is_small or settings.report or settings.probabilities:
        most = np.inf if settings.design or strata else _COUNTED_PIXELS
        census = take_census(mapped, budget, strata, most)
    on_map = np.concatenate([counts.mapped, census.codes[:, 0] if census else []])
    sides = [
        side_of(mapped, on_map, settings.crosswalk),
        reference_side(reference, np.unique(counts.truth).tolist(), settings),
        *([side_of(other, counts.other, settings.other_crosswalk)] if other else []),
    ]
    matching, ignored, drawn = _matched(sides, counts, settings)
    notes += matching.notes

    design, stratum = None, np.zeros(len(counts.count), np.int64)
    if has_design and census:
        design, stratum, said = stratify(
            reference, drawn, census, strata or mapped, matching, settings
        )
        notes += said
        if other and design.mapped_class is not None:
            notes.append("The strata are taken to be the classes of the first map.")
    counts, stratum = counts.where(drawn.kept), stratum[drawn.kept]
    pairing = Pairing(
        mapped, reference, origins, counts, matching, ignored, census, design, stratum, notes
    )
    if matching.is_guess:
        notes.append(_check_numbering(pairing))
    return pairing


def side_of(mapped: ClassMap, found: np.ndarray, crosswalk: dict[str, str]) -> Side:
    codes = {*np.unique(found).astype(np.int64).tolist(), *mapped.expected_codes}
    return Side(mapped.path, mapped.legend, codes, crosswalk)


def reference_side(reference: Labels, found: list[int], settings: Settings) -> Side:
    return Side(
        reference.path,
        reference.legend,
        {*found, *reference.expected_codes},
        settings.reference_crosswalk,
        shows_codes=isinstance(reference, RasterLabels) or not reference.legend.from_text,
    )


def _on_suggested(reference: Labels, has_design: bool) -> list[str]:
    if not reference.is_suggested:
        return []
    cause = f"{reference.path} has points from --suggest, chosen for being hard"
    if has_design:
        raise SettingsError(f"{cause}, so no design fits it. Draw a sample without --suggest.")
    return [f"{cause}. These figures describe those points, not the map."]


def _matched(
    sides: list[Side], counts: Overlay, settings: Settings
) -> tuple[Matching, list[int], Drawn]:
    """The classes less those that are ignored, the reference's codes for those, and what counts."""
    matching, reference = match_classes(sides, settings.names), sides[REFERENCE]
    ignored = _ignored(reference, matching, settings)
    kept = ~np.isin(counts.truth, ignored)
    if not kept.any():
        raise LabelError(f"Every sample of {reference.path} is of an ignored class.")
    # An ignored class that the map knows is ground. Any other, such as 'unsure', is no answer.
    is_ground = np.isin(matching.indices(REFERENCE, counts.truth), [*matching.places[MAP].values()])
    if ignored:
        reference = replace(reference, codes=set(reference.codes) - set(ignored))
        matching = match_classes([sides[MAP], reference, *sides[OTHER:]], settings.names)
    return matching, ignored, Drawn(counts, kept | is_ground, kept)


def _ignored(reference: Side, matching: Matching, settings: Settings) -> list[int]:
    """The reference's codes for the classes that the user names, as matched or as it has them."""
    common = {own: matching.legend.classes[k].code for own, k in matching.places[REFERENCE].items()}
    ignored = []
    for word in settings.ignore:
        is_hidden = whole_number(word) is not None and not reference.shows_codes
        own, code = None if is_hidden else reference.legend.find(word), matching.legend.find(word)
        if own is None and code is None and not settings.trains:
            raise SettingsError(
                f"There is no class '{word}'. {nearest(word, matching.legend.names)}"
            )
        ignored += [own] if own in common else [c for c in common if common[c] == code]
    return ignored


def _check_numbering(pairing: Pairing) -> str:
    """Refuse plain codes that would fit far better if they were numbered otherwise."""
    from scipy.optimize import linear_sum_assignment

    tally = pairing.tally()
    shares = tally.matrix(tally.count) / tally.count.sum()
    now, best = np.trace(shares), shares[linear_sum_assignment(shares, maximize=True)].sum()
    numbering = some(pairing.matching.legend.classes, 12)
    if best > max(now + _MISNUMBERED, 2 * now):
        raise LabelError(
            f"The codes of {pairing.reference.path} do not seem to be the map's, which number its "
            f"text classes alphabetically: {numbering}. {now:.0%} agree, and {best:.0%} would in "
            "another order. Say what each code means with --reference-crosswalk 1=Forest."
        )
    return f"Plain codes were taken for the numbers of text classes: {numbering}."
