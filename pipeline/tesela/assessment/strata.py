"""Find a reference's design: in its own columns, or from the settings and the map."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tesela.assessment.design import Design
from tesela.assessment.matching import Matching
from tesela.assessment.overlay import Overlay
from tesela.errors import LabelError, SettingsError
from tesela.labels.marks import HECTARES, PIXELS, STRATUM, Labels
from tesela.mapping.census import Census
from tesela.scene.classmap import ClassMap
from tesela.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

_OTHER_AREA = 0.02  # a share by which the strata and the map may differ without remark


class Drawn(NamedTuple):
    """A reference's samples, and what --ignore makes of each row."""

    counts: Overlay
    answered: np.ndarray  # the others count as never drawn
    kept: np.ndarray  # the others that were answered still weigh ground

    def by_stratum(self, stratum: np.ndarray, strata: int) -> tuple[np.ndarray, np.ndarray]:
        """How many samples were answered, and how many kept."""
        answered, kept = self.counts.count * self.answered, self.counts.count * self.kept
        return np.bincount(stratum, answered, strata), np.bincount(stratum, kept, strata)


class Stratified(NamedTuple):
    design: Design
    stratum: np.ndarray  # of each row of the counts
    notes: list[str]


def stratify(
    reference: Labels,
    drawn: Drawn,
    census: Census,
    strata: ClassMap,
    matching: Matching,
    settings: Settings,
) -> Stratified:
    if reference.design is None:
        found = _from_map(drawn, census, strata, matching, settings)
    elif settings.design == "simple" or settings.strata:
        raise SettingsError(
            f"{reference.path} is a stratified sample that carries its own strata. "
            "Leave out --design and --strata."
        )
    else:
        found = _from_columns(reference, reference.design, drawn, census)
    if unanswered := int(drawn.counts.count @ ~drawn.answered):
        found.notes.append(
            f"{unanswered:,} ignored samples are taken to be like the rest of their strata."
        )
    return found


def _from_map(
    drawn: Drawn, census: Census, strata: ClassMap, matching: Matching, settings: Settings
) -> Stratified:
    codes, of_census = np.unique(census.codes[:, -1], return_inverse=True)
    of_row = np.searchsorted(codes, drawn.counts.other if settings.strata else drawn.counts.mapped)
    names, notes = strata.legend.of_codes(codes).names, []
    merged, mapped_class = np.arange(len(codes)), None
    if settings.design == "simple":
        names, merged = ["the map"], 0 * merged
    elif not settings.strata:
        mapped_class = matching.indices(0, codes)
        classes, of_code = np.unique(mapped_class, return_inverse=True)
        fewest = drawn.by_stratum(of_row, len(codes))[0].min()
        if len(classes) < len(codes) and fewest < 2:  # it was not drawn within each code
            names = [matching.legend.names[k] for k in classes]
            merged, mapped_class = of_code, classes
            notes.append("The strata are taken to be the map's classes after the crosswalk.")
    stratum = merged[of_row]
    samples, kept = drawn.by_stratum(stratum, len(names))
    sizes, pixels = (np.bincount(merged[of_census], each) for each in (census.sizes, census.pixels))
    kind = settings.design or "stratified"
    design = Design(
        kind, names, sizes, census.in_hectares, pixels, samples, samples - kept, mapped_class
    )
    return Stratified(design, stratum, notes)


def _from_columns(
    reference: Labels, table: "pd.DataFrame", drawn: Drawn, census: Census
) -> Stratified:
    import pandas as pd

    of_feature, names = pd.factorize(table[STRATUM], sort=True)
    table = table.reindex(columns=[HECTARES, PIXELS, "labelled"])
    column = HECTARES if table[HECTARES].notna().any() else PIXELS
    by_stratum = table.groupby(of_feature)
    if (
        (of_feature < 0).any()
        or not (table[column] > 0).all()
        or (by_stratum[column].nunique() > 1).any()
    ):
        raise LabelError(
            f"In {reference.path}, every sample needs its '{STRATUM}', and each stratum one "
            f"positive '{column}'. Were points added or edited? Remove them, or draw a new sample."
        )
    feature = reference.feature_of(drawn.counts.group)
    stratum, labelled = of_feature[feature], np.bincount(of_feature, table["labelled"])
    off_map = labelled - np.bincount(of_feature[np.unique(feature)], minlength=len(names))
    samples, kept = drawn.by_stratum(stratum, len(names))
    sizes = by_stratum[column].first().to_numpy(float)
    pixels = by_stratum[PIXELS].first().fillna(np.inf).to_numpy(float)
    samples += off_map
    titles, in_hectares = list(map(str, names)), column == HECTARES
    design = Design("stratified", titles, sizes, in_hectares, pixels, samples, samples - kept)

    notes = []
    if unlabelled := len(table) - int(labelled.sum()):
        notes.append(
            f"{unlabelled:,} of the {len(table):,} drawn samples have no label. The estimates "
            "take them to be like the rest of their strata."
        )
    covered = sizes.sum() / (census.sizes if design.in_hectares else census.pixels).sum()
    if covered < 1 - _OTHER_AREA and census.scale == 1:
        notes.append(
            f"The sample's strata cover {covered:.0%} of the map's area, and the estimates "
            "describe only that part. Was it drawn from another map, or were strata deleted?"
        )
    return Stratified(design, stratum, notes)
