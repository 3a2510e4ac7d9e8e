"""Put the samples of several scenes into one table, under one legend and one cap."""

from dataclasses import replace

import numpy as np

from tesela.errors import LabelError, some
from tesela.labels.marks import Marks
from tesela.legend import Legend, name_key
from tesela.sampling.quota import choose
from tesela.sampling.samples import Samples


def merge_samples(first: Samples, second: Samples, cap: int, seed: int) -> Samples:
    """Bands are kept only where both scenes have as many dates, and are otherwise NaN."""
    other = first if first.is_quantity else second  # a quantity goes by its first name
    legend = _one_legend(first.legend, other.legend)
    places = [_places(side.legend, legend) for side in (first, other)]
    codes, labelled = legend.codes.astype(np.int32), np.zeros(len(legend), np.int64)
    parts, offset = [], 0
    for samples, place in zip((first, second), places, strict=True):
        labelled[place] += samples.labelled
        group = np.unique(samples.marks.group, return_inverse=True)[1] + offset
        parts.append(samples.marks._replace(code=codes[place][samples.classes], group=group))
        offset = group.max() + 1
    marks = Marks.joined(parts)
    kept = np.sort(choose(marks, cap, seed))
    shape = len(second.bands), first.bands.shape[1]
    bands = second.bands if second.bands.shape == shape else np.full(shape, np.nan, np.float32)
    return replace(
        first,
        features=np.concatenate([first.features, second.features])[kept],
        bands=np.concatenate([first.bands, bands])[kept],
        marks=marks.take(kept),
        group_pixels=np.concatenate([first.group_pixels, second.group_pixels])[kept],
        legend=legend,
        labelled=tuple(labelled.tolist()),
        from_raster=first.from_raster or second.from_raster,
        grids=first.grids + second.grids,
        scene=np.concatenate([first.scene, second.scene + len(first.grids)])[kept],
    )


def _one_legend(one: Legend, other: Legend) -> Legend:
    """Text classes are numbered anew, unless one side has codes for them."""
    if one.from_text and other.from_text:
        by_name = {name_key(entry.name): entry for entry in (*other.classes, *one.classes)}
        numbered = enumerate(sorted(by_name), 1)
        return Legend(tuple(replace(by_name[key], code=n) for n, key in numbered), from_text=True)
    if one.from_text or other.from_text:
        return other if one.from_text else one

    classes = {entry.code: entry for entry in one.classes}
    for entry in other.classes:
        known = classes.setdefault(entry.code, entry)
        if known.is_named and entry.is_named and name_key(known.name) != name_key(entry.name):
            raise _disagreement(f"One has {known}, and another {entry}")
        if not known.is_named:
            classes[entry.code] = replace(entry, colour=known.colour or entry.colour)
    theirs = {name_key(entry.name): entry for entry in other.classes if entry.is_named}
    for entry in one.classes:
        namesake = theirs.get(name_key(entry.name), entry)
        if namesake.code not in one.codes:
            raise _disagreement(f"One has {entry}, and another {namesake}")
    return Legend(tuple(classes[code] for code in sorted(classes)))


def _places(side: Legend, legend: Legend) -> np.ndarray:
    """Where each of one side's classes is in the common legend."""
    codes = [legend.find(c.name) if side.from_text else c.code for c in side.classes]
    known = set(legend.codes.tolist())
    if lost := [name for name, code in zip(side.names, codes, strict=True) if code not in known]:
        raise _disagreement(f"One has codes, and another names that lack one: {some(lost)}")
    return np.searchsorted(legend.codes, np.array(codes))


def _disagreement(how: str) -> LabelError:
    return LabelError(
        f"The scenes' labels disagree. {how}. Give the column of names as `field` for all, "
        "or one --legend."
    )
