"""Find a reference's design: in its own columns, or from the settings and the map."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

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


@dataclass(frozen=True)
class Stratified:
    design: Design
    stratum: np.ndarray  # of each row of the counts
    notes: list[str]


def stratify(
    reference: Labels,
    counts: Overlay,
    answered: np.ndarray,
    inside: np.ndarray,
    census: Census,
    strata: ClassMap,
    matching: Matching,
    settings: Settings,
) -> Stratified:
    """Rows that are not `answered` count as never drawn; those not `inside` still weigh ground."""
    if reference.design is not None:
        if settings.design == "simple" or settings.strata:
            raise SettingsError(
                f"{reference.path} is a stratified sample that carries its own strata. "
                "Leave out --design and --strata."
            )
        return _carried(reference, reference.design, counts, answered, inside, census)
    codes, of_census = np.unique(census.codes[:, -1], return_inverse=True)
    of_row = np.searchsorted(codes, counts.other if settings.strata else counts.mapped)
    names, notes = strata.legend.of_codes(codes).names, []
    merged, mapped_class = np.arange(len(codes)), None
    if settings.design == "simple":
        names, merged = ["the map"], 0 * merged
    elif not settings.strata:
        mapped_class = matching.indices(0, codes)
        classes, of_code = np.unique(mapped_class, return_inverse=True)
        drawn = np.bincount(of_row, counts.count * answered, len(codes))
        if len(classes) < len(codes) and drawn.min() < 2:  # it was not drawn within each code
            names = [matching.legend.names[k] for k in classes]
            merged, mapped_class = of_code, classes
            notes.append("The strata are taken to be the map's classes after the crosswalk.")
    stratum = merged[of_row]
    samples, kept = (
        np.bincount(stratum, counts.count * rows, len(names)) for rows in (answered, inside)
    )
    sizes, pixels = (np.bincount(merged[of_census], each) for each in (census.sizes, census.pixels))
    kind = settings.design or "stratified"
    design = Design(
        kind, names, sizes, census.in_hectares, pixels, samples, samples - kept, mapped_class
    )
    return Stratified(design, stratum, notes)


def _carried(
    reference: Labels,
    table: "pd.DataFrame",
    counts: Overlay,
    answered: np.ndarray,
    inside: np.ndarray,
    census: Census,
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
    feature = reference.feature_of(counts.group)
    stratum, labelled = of_feature[feature], np.bincount(of_feature, table["labelled"])
    off_map = labelled - np.bincount(of_feature[np.unique(feature)], minlength=len(names))
    samples, kept = (
        np.bincount(stratum, counts.count * rows, len(names)) for rows in (answered, inside)
    )
    sizes = by_stratum[column].first().to_numpy(float)
    pixels = by_stratum[PIXELS].first().fillna(np.inf).to_numpy(float)
    samples += off_map
    design = Design(
        "stratified",
        list(map(str, names)),
        sizes,
        column == HECTARES,
        pixels,
        samples,
        samples - kept,
    )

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
