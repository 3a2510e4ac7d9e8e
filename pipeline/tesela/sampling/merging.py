"""Put the samples of several scenes into one table, under one legend and one cap."""

from dataclasses import replace

import numpy as np

from tesela.errors import LabelError, some
from tesela.labels.marks import Marks
from tesela.legend import LandClass, Legend, name_key
from tesela.sampling.quota import choose
from tesela.sampling.samples import Samples


def merge_samples(first: Samples, second: Samples, cap: int, seed: int) -> Samples:
    """Bands are kept only where both scenes have as many dates, and are otherwise NaN."""
    other = first if first.is_quantity else second  # a quantity goes by its first name
    legend, places = _one_legend(first.legend, other.legend)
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


def _one_legend(one: Legend, other: Legend) -> tuple[Legend, list[np.ndarray]]:
    """The legend, and where each side's classes are in it."""
    classes: dict[int, LandClass] = {}
    if one.from_text and other.from_text:
        by_name = {name_key(entry.name): entry for entry in (*other.classes, *one.classes)}
        classes = {
            code: replace(by_name[key], code=code) for code, key in enumerate(sorted(by_name), 1)
        }
    for entry in (entry for side in (one, other) if not side.from_text for entry in side.classes):
        known = classes.setdefault(entry.code, entry)
        if known.is_named and entry.is_named and name_key(known.name) != name_key(entry.name):
            raise _disagreement(f"One has {known}, and another {entry}")
        if not known.is_named:
            classes[entry.code] = replace(entry, colour=known.colour or entry.colour)
    legend = Legend(
        tuple(classes[code] for code in sorted(classes)), one.from_text and other.from_text
    )

    places = []
    for side in (one, other):
        codes = [legend.find(c.name) if side.from_text else c.code for c in side.classes]
        if lost := [
            name for name, code in zip(side.names, codes, strict=True) if code not in classes
        ]:
            raise _disagreement(f"One has codes, and another names that lack one: {some(lost)}")
        places.append(np.searchsorted(legend.codes, np.array(codes)))
    theirs = {name_key(c.name): c for c in other.classes if c.is_named and not other.from_text}
    for entry in one.classes if not one.from_text else ():
        twin = theirs.get(name_key(entry.name), entry)
        if twin.code != entry.code and twin.code not in one.codes:
            raise _disagreement(f"One has {entry}, and another {twin}")
    return legend, places


def _disagreement(how: str) -> LabelError:
    return LabelError(
        f"The scenes' labels disagree. {how}. Give the column of names as `field` for all, "
        "or one --legend."
    )
