"""Everything that one map and its reference can tell."""

from dataclasses import replace

import numpy as np

from tesela.assessment import cautions
from tesela.assessment.pairing import MAP, OTHER, REFERENCE, Pairing
from tesela.assessment.results import Assessment, ProbabilityScores
from tesela.assessment.scoring import score
from tesela.assessment.tally import Tally
from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.labels.marks import Marks
from tesela.mapping.census import Census
from tesela.paths import gdal_name, without_folders
from tesela.sampling.extraction import values_under
from tesela.scene.chances import Chances
from tesela.scene.classmap import ClassMap
from tesela.settings import Settings

_CURVE_SAMPLES = 100_000
_BIASED = 0.1  # the share of samples that would have to change class to match the map


def evaluate_pairing(pairing: Pairing, settings: Settings) -> Assessment:
    found = assess_side(pairing, MAP, pairing.tally(MAP))
    if pairing.census:
        found = _with_census(found, pairing, pairing.census)
    if settings.probabilities:
        found = replace(found, probabilities=_probabilities(pairing, settings))
    return found


def assess_side(pairing: Pairing, side: int, tally: Tally) -> Assessment:
    """The figures of one map, from its tally, with all that bears on trusting them."""
    matching, counts, bit = pairing.matching, pairing.counts, int(side == OTHER)
    found = score(tally, matching.legend, pairing.design)
    notes = [*pairing.notes, *cautions.on_classes(found, set(matching.places[side].values()))]
    if pairing.design:
        notes += cautions.on_design(found, pairing.design, tally.units)
    if (origin := pairing.origins[bit]) and origin.footprints:
        trained = int(counts.count @ (counts.trained >> bit & 1))
        found = replace(found, training_samples=trained, independent=not trained)
        whose = ("the first map's ", "the second map's ")[bit] if len(pairing.origins) > 1 else ""
        notes += cautions.on_training(
            trained, found.n, origin.provenance, "figures are likely too high", whose
        )
    paths = pairing.mapped.path, pairing.reference.path
    return replace(found, notes=[without_folders(note, paths) for note in notes])


def _with_census(found: Assessment, pairing: Pairing, census: Census) -> Assessment:
    """Add what the map shows of each class and, without a design, whether the sample is like it."""
    index, size = pairing.matching.indices(MAP, census.codes[:, 0]), len(found.classes)
    pixels, areas = (np.bincount(index, x, size) for x in (census.pixels, census.sizes))
    classes = [
        replace(c, mapped_pixels=int(n), mapped_ha=float(area) if census.in_hectares else None)
        for c, n, area in zip(found.classes, pixels, areas, strict=True)
    ]
    notes = list(found.notes)
    if census.scale > 1:
        notes.append(f"Pixel counts are scaled up from {1 / census.scale:.1%} of this large map.")
    if pairing.design or not areas.any():
        return replace(found, classes=classes, notes=notes)

    on_map, sampled = pixels / pixels.sum(), np.sum(found.confusion_shares, axis=0)
    bias = float(np.abs(sampled - on_map).sum() / 2)
    by_chance = np.sqrt(on_map * (1 - on_map) / found.n).sum()  # 2.5 times a fair sample's mean
    if bias <= max(_BIASED, by_chance):
        return replace(found, classes=classes, notes=notes)
    k = int(np.abs(sampled - on_map).argmax())
    notes.append(
        f"Sampling bias: {classes[k].name} is {on_map[k]:.0%} of the map, but {sampled[k]:.0%} of "
        "the samples lie on it. These figures describe the samples, not the map. If the samples "
        "are random within each class of the map, add --design stratified."
    )
    return replace(found, classes=classes, notes=notes, sampling_bias=bias)


def _probabilities(pairing: Pairing, settings: Settings) -> ProbabilityScores:
    from tesela.assessment.curves import score_probabilities  # scikit-learn is slow to import

    path = gdal_name(settings.need("probabilities"))
    mapped, matching = pairing.mapped, pairing.matching
    own = mapped.legend.of_codes(matching.places[MAP])
    raster = Chances.open(path, mapped, own)
    samples = values_under(raster.scene, pairing.reference, _CURVE_SAMPLES, Budget.of(settings))
    values = raster.normalised(samples.features.T.astype(np.float64)).T
    weight = samples.weights() * _weights(pairing, samples.marks, settings)
    kept = ~np.isin(samples.marks.code, pairing.ignored) & ~np.isnan(values[:, 0]) & (weight > 0)
    if not kept.any():
        raise ImageError(f"{path} has no probabilities under the samples of the reference.")
    codes = matching.legend.codes.tolist()
    column = [matching.places[MAP].get(code, len(codes)) for code in raster.legend.codes.tolist()]
    columns = max(len(codes), max(column) + 1)  # a last one takes the classes that never win
    chances = (values[kept] @ np.eye(columns)[column]).clip(0, 1)
    truth = matching.indices(REFERENCE, samples.marks.code[kept])
    return score_probabilities(chances, truth, weight[kept], codes)


def _weights(pairing: Pairing, marks: Marks, settings: Settings) -> np.ndarray:
    """Each sample's weight, as that of the counted rows of its stratum; 0 off the map."""
    design, counts, grid = pairing.design, pairing.counts, pairing.mapped.grid
    known, found = counts.mapped, pairing.mapped.codes_at(grid, marks.row, marks.column)
    on_map = ~np.isnan(found)
    if not design:
        return on_map * 1.0
    if pairing.reference.design is not None:
        known, found = counts.group, marks.group
    elif settings.strata:
        strata = ClassMap.open(settings.strata)
        known, found = counts.other, strata.codes_at(grid, marks.row, marks.column)
    weight_of = dict(zip(known.tolist(), design.weights[pairing.stratum].tolist(), strict=True))
    return on_map * np.array([weight_of.get(trait, 0.0) for trait in found.tolist()])
