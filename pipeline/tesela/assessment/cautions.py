"""What a reader should know before trusting an assessment."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from tesela.assessment.design import Design
from tesela.assessment.results import Assessment, ClassScore
from tesela.assessment.tally import Units
from tesela.errors import some
from tesela.model.history import Provenance

_USUAL_FILL = (0, -1, 255, -9999, 65535)


def on_training(
    trained: int, n: int, made: Provenance, consequence: str, whose: str = ""
) -> Iterator[str]:
    if trained:
        yield (
            f"Not independent: {trained:,} of the {n:,} reference samples were "
            f"{whose}training samples, so these {consequence}."
        )
    elif made.samples != made.labelled:
        yield (
            "The model used only some of its labelled pixels. Reference samples on the "
            "others count as independent, though they lie among the training samples."
        )


def on_classes(found: Assessment, on_map: set[int]) -> Iterator[str]:
    """`on_map` has the indices of the map's classes."""
    if absent := [c for k, c in enumerate(found.classes) if c.support and k not in on_map]:
        mapped = [found.classes[k] for k in sorted(on_map)]
        remedy = _if_fill(absent, "--ignore") or _if_misspelt(absent, mapped)
        yield (
            "These classes of the reference are not on the map, and count as errors: "
            f"{some(c.name for c in absent)}."
            + (remedy or " If the map has them by another name, add a crosswalk.")
        )
    if unseen := [c for c in found.classes if not c.support and c.f1 == 0]:
        yield (
            "These classes of the map are not in the reference, and score 0 in macro F1: "
            f"{some(c.name for c in unseen)}.{_if_fill(unseen, '--nodata')}"
        )


def _if_misspelt(classes: list[ClassScore], mapped: list[ClassScore]) -> str:
    names = [c.name for c in mapped]
    for name in (c.name for c in classes if c.name != str(c.code)):
        for meant in get_close_matches(name, names, n=1, cutoff=0.8):
            return f" If '{name}' means '{meant}', correct it, or add a crosswalk."
    return ""


def _if_fill(classes: list[ClassScore], flag: str) -> str:
    fill = [c.code for c in classes if c.name == str(c.code) and c.code in _USUAL_FILL]
    return f" If {fill[0]} means no data, add {flag} {fill[0]}." if fill else ""


def on_design(found: Assessment, design: Design, units: Units) -> Iterator[str]:
    empty, thin = design.samples == 0, design.is_thin(units)
    names = np.array(design.names)
    if empty.any():
        yield (
            f"These strata have no sample: {some(names[empty])}. The estimates leave out their "
            f"{100 * design.sizes[empty].sum() / design.sizes.sum():.2g} % of the area, "
            "and standard errors are unknown."
        )
    if (lone := thin & ~empty).any():
        yield (
            f"These strata have one sample: {some(names[lone])}. Standard errors are unknown, "
            "not 0, until each has at least two."
        )
    if design.outside.any():
        share = design.weights @ design.outside / design.sizes.sum()
        yield (
            f"An estimated {share:.1%} of the sampled area is off the map or of an ignored class. "
            "The figures describe the rest."
        )
    if not design.in_hectares:
        yield "The map has no CRS on the Earth, so areas are given only as shares."
    if found.unit == "polygons":
        yield "Each polygon counts as one sample. A design is meant for points."
    if found.unit == "pixels":
        yield "Each labelled pixel of the reference is taken to have been drawn at random."
    weights = np.where(design.is_complete, 0, design.weights)
    step = weights.max() / (design.weights @ (design.samples - design.outside))
    if rough := [c.name for c in found.classes if (c.standard_errors["share"] or step) < step]:
        yield (
            f"The intervals of area and recall are probably too narrow for {some(rough)}: one more "
            f"sample of these in the stratum {names[weights.argmax()]} would add {step:.2%} of "
            "the area. More samples in the large strata would settle it."
        )
