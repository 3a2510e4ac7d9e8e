"""What Tesela sees in labels."""

from collections.abc import Iterator
from itertools import compress, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from tesela.budget import Budget
from tesela.cli.inspection.findings import Findings
from tesela.cli.json_output import class_records
from tesela.cli.text import class_table, counts
from tesela.errors import TeselaError, some
from tesela.labels.fields import candidate_fields, choose_field
from tesela.labels.opening import open_training_labels
from tesela.legend import Legend
from tesela.redaction import redacted
from tesela.report.wording import measure
from tesela.scene.scene import Scene
from tesela.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

_FEW_SAMPLES = 30
_IMBALANCE = 50
_SPREAD = ("low", "median", "high")
_TITLES = {"labelled": "Labelled pixels", "samples": "Samples", "features": "Polygons or points"}


def describe_features(path: str, settings: Settings, found: Findings) -> None:
    from tesela.labels.reading import read_features

    frame = read_features(path, settings.layer)
    kinds = frame.geom_type.value_counts().to_dict()
    listed = some(f"{n:,} of type {kind}" for kind, n in kinds.items())
    crs = frame.crs.name if frame.crs else "no CRS"
    print(f"{redacted(path)}: {len(frame):,} features, {listed}; {crs}")
    found.labels = {"crs": frame.crs.to_string() if frame.crs else None, "geometries": kinds}
    if not settings.is_regression:
        found.labels["candidate_fields"] = fields = list(candidate_fields(frame))
        print(f"Columns that could hold the class: {some(fields, 20) or 'none'}")
    if not frame.crs:
        found.trouble.append(
            "There is no CRS, so the image's is tried, and then degrees. See --labels-crs."
        )
    if broken := (frame.geometry.notna() & ~frame.is_valid).sum():
        found.trouble.append(f"{broken:,} geometries are invalid, and will be repaired.")
    try:
        found.labels |= _column(frame.drop(columns=frame.geometry.name), path, settings, found)
    except TeselaError as error:
        found.trouble.append(str(error))


def _column(table: "DataFrame", path: str, settings: Settings, found: Findings) -> dict[str, Any]:
    from tesela.labels.classes import read_classes
    from tesela.labels.vector_values import choose_quantity, read_values

    if settings.is_regression:
        field = choose_quantity(table, settings.field, False, path)
        values = read_values(table, field, path).dropna().to_numpy()
        return _quantity(field, values, "features", found)
    field = choose_field(table, settings.field, False, path)
    codes, legend = read_classes(table, field, path)
    print(f"The class is '{field}'.\n")
    features = codes.value_counts().sort_index().to_numpy(int)
    class_table(legend.classes, {"Features": counts(features)})
    if empty := codes.isna().sum():
        found.trouble.append(f"{empty:,} features have no class.")
    found.trouble += _lone_classes(legend, features)
    return {"field": field, "classes": class_records(legend, features=features)}


def try_labels(scene: Scene, settings: Settings, found: Findings) -> None:
    """What was lost to nodata is logged, as it is in training."""
    from tesela.sampling.extraction import extract_samples

    try:
        labels = open_training_labels(settings, scene.grid)
        cap, budget = settings.max_samples, Budget.of(settings)
        samples = extract_samples(scene, labels, cap, 0, budget, names=settings.names)
    except TeselaError as error:
        found.trouble.append(str(error))
        return
    known = labels.legend.of_codes([*labels.expected_codes, *samples.legend.codes])
    known = known.renamed(settings.names)
    legend, pixels = known.of_codes(samples.legend.codes), np.array(samples.labelled)
    if samples.is_quantity:
        found.labels = _quantity(legend.names[0], samples.marks.values, "samples", found)
        return
    sizes = {"labelled": pixels, "samples": np.bincount(samples.classes)}
    if not samples.from_raster:
        shapes = np.unique([samples.classes, samples.marks.group], axis=1)
        sizes["features"] = np.bincount(shapes[0])
        found.trouble += _lone_classes(legend, sizes["features"])
    print()
    class_table(legend.classes, {_TITLES[key]: counts(each) for key, each in sizes.items()})
    found.labels = {"classes": class_records(legend, **sizes)}
    if lost := set(labels.expected_codes) - set(legend.codes.tolist()):
        found.trouble.append(f"No valid pixel is left of {some(known.of_codes(lost).classes)}.")
    found.trouble += _scarce_classes(legend, pixels)


def _quantity(name: str, values: np.ndarray, holders: str, found: Findings) -> dict[str, Any]:
    spread = np.quantile(values, [0, 0.5, 1]).tolist() if len(values) else []
    if spread:
        low, median, high = (measure(x, np.ptp(values)) for x in spread)
        print(f"\n{name}: {len(values):,} {holders}, from {low} to {high}; the median is {median}.")
    if len(np.unique(values)) < _FEW_SAMPLES:
        found.trouble.append(
            f"Under {_FEW_SAMPLES} different values are few to learn a quantity from."
        )
    return {"quantity": name, holders: len(values)} | dict(zip_longest(_SPREAD, spread))


def _lone_classes(legend: Legend, features: np.ndarray) -> Iterator[str]:
    if lone := list(compress(legend.names, features == 1)):
        yield f"A class of one polygon or point cannot be validated: {some(lone)}."


def _scarce_classes(legend: Legend, pixels: np.ndarray) -> Iterator[str]:
    if few := list(compress(legend.names, pixels < _FEW_SAMPLES)):
        yield f"Under {_FEW_SAMPLES} samples are few to learn a class from: {some(few)}."
    if pixels.max() > _IMBALANCE * pixels.min():
        ratio = f"{pixels.max() / pixels.min():,.0f} to 1"
        yield f"Classes are as uneven as {ratio}, so rare ones may be missed. See --imbalance."
