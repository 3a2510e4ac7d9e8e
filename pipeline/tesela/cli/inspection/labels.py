"""What Tesela sees in labels. It is printed, and the trouble ahead is yielded."""

from collections.abc import Iterator

import numpy as np

from tesela.budget import Budget
from tesela.cli.text import class_table, counts
from tesela.errors import TeselaError, some
from tesela.labels.fields import candidate_fields, choose_field
from tesela.labels.opening import open_training_labels
from tesela.redaction import redacted
from tesela.report.wording import measure
from tesela.scene.scene import Scene
from tesela.settings import Settings

_FEW_SAMPLES = 30
_IMBALANCE = 50


def describe_features(path: str, settings: Settings) -> Iterator[str]:
    from tesela.labels.classes import read_classes
    from tesela.labels.reading import read_features
    from tesela.labels.vector_values import choose_quantity, read_values

    frame = read_features(path, settings.layer)
    kinds = some(f"{n:,} of type {kind}" for kind, n in frame.geom_type.value_counts().items())
    crs = frame.crs.name if frame.crs else "no CRS"
    print(f"{redacted(path)}: {len(frame):,} features, {kinds}; {crs}")
    if not settings.is_regression:
        print(f"Columns that could hold the class: {some(candidate_fields(frame), 20) or 'none'}")
    if not frame.crs:
        yield "There is no CRS, so the image's is tried, and then degrees. See --labels-crs."
    if broken := (frame.geometry.notna() & ~frame.is_valid).sum():
        yield f"{broken:,} geometries are invalid, and will be repaired."
    table = frame.drop(columns=frame.geometry.name)
    try:
        if settings.is_regression:
            field = choose_quantity(table, settings.field, False, path)
            values = read_values(table, field, path).dropna().to_numpy()
            yield from _quantity(field, values, "features")
            return
        codes, legend = read_classes(
            table, field := choose_field(table, settings.field, False, path), path
        )
    except TeselaError as error:
        yield str(error)
        return
    print(f"The class is '{field}'.\n")
    found = codes.value_counts().sort_index().to_numpy()
    class_table(legend.classes, {"Features": counts(found)})
    if empty := codes.isna().sum():
        yield f"{empty:,} features have no class."
    if lone := [c.name for c, n in zip(legend.classes, found, strict=True) if n == 1]:
        yield f"A class of one polygon or point cannot be validated: {some(lone)}."


def _quantity(name: str, values: np.ndarray, holders: str) -> Iterator[str]:
    if len(values):
        low, median, high = (measure(x, np.ptp(values)) for x in np.quantile(values, [0, 0.5, 1]))
        print(f"\n{name}: {len(values):,} {holders}, from {low} to {high}; the median is {median}.")
    if len(np.unique(values)) < _FEW_SAMPLES:
        yield f"Under {_FEW_SAMPLES} different values are few to learn a quantity from."


def try_labels(scene: Scene, settings: Settings) -> Iterator[str]:
    """What was lost to nodata is logged, as it is in training."""
    from tesela.sampling.extraction import extract_samples

    try:
        labels = open_training_labels(settings, scene.grid)
        samples = extract_samples(scene, labels, settings.max_samples, 0, Budget.of(settings))
    except TeselaError as error:
        yield str(error)
        return
    if samples.is_quantity:
        yield from _quantity(samples.legend.names[0], samples.marks.values, "samples")
        return
    classes, pixels = samples.legend.classes, np.array(samples.labelled)
    columns = {
        "Labelled pixels": counts(pixels),
        "Samples": counts(np.bincount(samples.classes)),
    }
    shapes = np.bincount(np.unique([samples.classes, samples.marks.group], axis=1)[0])
    if not samples.from_raster:
        columns["Polygons or points"] = counts(shapes)
        if lone := [c.name for c, n in zip(classes, shapes, strict=True) if n == 1]:
            yield f"A class of one polygon or point cannot be validated: {some(lone)}."
    print()
    class_table(classes, columns)
    if lost := set(labels.expected_codes) - {c.code for c in classes}:
        yield f"No valid pixel is left of {some(labels.legend.of_codes(lost).classes)}."
    if few := [c.name for c, n in zip(classes, pixels, strict=True) if n < _FEW_SAMPLES]:
        yield f"Under {_FEW_SAMPLES} samples are few to learn a class from: {some(few)}."
    if pixels.max() > _IMBALANCE * pixels.min():
        ratio = f"{pixels.max() / pixels.min():,.0f} to 1"
        yield f"Classes are as uneven as {ratio}, so rare ones may be missed. See --imbalance."
