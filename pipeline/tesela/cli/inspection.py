"""`tesela inspect`: what Tesela sees in an image, labels or a model, and the trouble ahead."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np
from rasterio.windows import Window

import tesela
from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.cli import show
from tesela.errors import ImageError, SettingsError, TeselaError, some
from tesela.features import compute_features
from tesela.features.variables import variables_of
from tesela.labels.fields import candidate_fields, choose_field
from tesela.labels.opening import open_training_labels
from tesela.mapping.census import take_census
from tesela.redaction import redacted
from tesela.report.wording import measure
from tesela.rules.branches import is_one_tree
from tesela.scene.classmap import ClassMap
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Pixels, Scene
from tesela.settings import Settings

_PROBES, _SIDE = 12, 16  # windows along each side, and their pixels
_WHOLE_VALUES = 2**23
_TRIED_BANDS = 30
_FEW_SAMPLES = 30
_IMBALANCE = 50
_SHOWN_LEVELS = 5  # of a tree


def inspect(settings: Settings) -> list[str]:
    """A lone file may be any of the three. Labels and a model are also tried on the image."""
    first = (
        settings.need("image")[0]
        if settings.image or not (settings.labels or settings.model)
        else None
    )
    if settings.rules and first and not _is_model(first):
        raise SettingsError(f"--rules takes a model alone. Leave out {first}.")
    has_model = settings.model and (settings.model.exists() or not settings.trains)
    trouble: list[str] = []
    with gdal_settings():
        if first is None or (len(settings.image) == 1 and _is_model(first)):
            if path := first or settings.model:
                _model(tesela.load_model(path), settings)
            if settings.labels:
                trouble += _features(settings.labels, settings)
        elif scene := _scene_or_none(settings):
            scene, unreadable = _readable(scene)
            trouble += [*unreadable, *_image(scene)]
            trouble += _classes_of_map(scene, settings)
            trouble += _labels_on(scene, settings) if settings.labels else ()
            trouble += _model_on(scene, settings) if has_model else ()
        else:
            trouble += _features(first, settings)
    print("\nTrouble ahead:" if trouble else "\nNo trouble in sight.")
    for line in trouble:
        print(redacted(f"- {line}"))
    return list(map(redacted, trouble))


def _is_model(path: str) -> bool:
    if path.endswith(".tesela") or not is_zipfile(path):
        return path.endswith(".tesela")
    with ZipFile(path) as archive:
        return "model.json" in archive.namelist()


def _scene_or_none(settings: Settings) -> Scene | None:
    """None for a lone file of features."""
    from tesela.labels.formats import KML, PARQUET, TABLES, suffix_of
    from tesela.labels.reading import read_features

    path, is_lone = settings.image[0], len(settings.image) == 1
    if is_lone and suffix_of(path) in (*TABLES, *KML, *PARQUET) and "_MTL" not in Path(path).name:
        return None
    try:
        return open_scene(settings)
    except ImageError as error:
        if (
            suffix_of(path) == ".json"
            and os.path.isfile(path)
            and b"stac_version" in Path(path).read_bytes()
        ):
            raise
        try:
            read_features(path, settings.layer)
        except TeselaError as other:
            raise other if "layer" in str(other) and is_lone else error from None
        if not is_lone:
            raise
        return None


def _readable(scene: Scene) -> tuple[Scene, list[str]]:
    """Without the bands whose files a product lacks, and the word on each of those."""
    if len(scene.bands) > _TRIED_BANDS or not any(band.role for band in scene.bands):
        return scene, []
    readable, faults = [], []
    for index in range(len(scene.bands)):
        try:
            scene.only([index]).read(Window(0, 0, 1, 1))
            readable.append(index)
        except ImageError as error:
            faults.append(error)
    if not readable:
        raise faults[0]
    return scene.only(readable), list(map(str, faults))


def _lattice(scene: Scene) -> list[Window]:
    """The whole of a small image, or else a small window amid each cell of an even grid."""
    grid = scene.grid
    if grid.height * grid.width * len(scene.bands) <= _WHOLE_VALUES:
        return grid.windows(grid.shape)
    rows, columns = (
        np.unique(((np.arange(_PROBES) + 0.5) / _PROBES * n).astype(int)) for n in grid.shape
    )
    height, width = min(_SIDE, grid.height - rows[-1]), min(_SIDE, grid.width - columns[-1])
    return [Window(x, y, width, height) for y in rows for x in columns]


def _image(scene: Scene) -> Iterator[str]:
    parts = [scene.read(window) for window in _lattice(scene)]
    valid = np.mean([part.valid for part in parts])
    print(f"{scene.grid}\nAbout {valid:.0%} of the pixels are valid.\n")
    rows = []
    for variable in variables_of(scene.bands):
        band, last = scene.bands[variable[0]], scene.bands[variable[-1]]
        values = np.concatenate([_values(scene, i, parts) for i in variable])
        share = len(values) / len(variable) / sum(part.valid.size for part in parts)
        span = "{:.4g} to {:.4g}".format(*np.quantile(values, [0.01, 0.99])) if len(values) else ""
        scaling = (
            f"x {band.scale:g} {band.offset:+g}" if (band.scale, band.offset) != (1, 0) else ""
        )
        kind = "codes" if band.categorical else band.role or ""
        nodata = "" if band.nodata is None else f"{band.nodata:g}"
        rows.append(
            [band.name or band.origin, kind, band.dtype, scaling, nodata, f"{share:.0%}", span]
        )
        if band.date:
            print(
                f"{band.name}: {len(variable)} dates, {band.date:%Y-%m-%d} to {last.date:%Y-%m-%d}"
            )
        if not len(values) or not np.ptp(values):
            yield f"{band} seems to be {'constant' if len(values) else 'empty'}."
    show.plain_table(["Band", "Role", "Type", "Scaling", "Nodata", "Valid", "Usual values"], rows)
    if not scene.grid.crs:
        yield "The image has no CRS, so labels must be in its coordinates, and areas are unknown."
    if any(part.fill is not None and part.fill.any() for part in parts):
        yield "Pixels that are 0, or the maximum, in every band are taken for nodata. See --nodata."
    roles = Counter(scene.bands[v[0]].role for v in variables_of(scene.bands))
    if twice := [role for role, count in roles.items() if role and count > 1]:
        yield f"Several bands are {some(twice)}. If they are of several dates, add --combine dates."
    if valid < 0.5:
        yield "Most pixels are not valid. The column Valid shows which band costs them."
    if len(rows) > 2 and not any(band.role for band in scene.bands):
        yield "No band has a role, so indices need --sensor, or --bands blue,green,..."


def _values(scene: Scene, band: int, parts: list[Pixels]) -> np.ndarray:
    kept = []
    for part in parts:
        own = part.band_valid[band]
        usable = np.ones_like(part.valid) if own is None else own
        kept.append(part.raw[band][usable if part.fill is None else usable & ~part.fill])
    return np.asarray(compute_features([np.concatenate(kept)], [scene.scaling[band]])[0])


def _classes_of_map(scene: Scene, settings: Settings) -> Iterator[str]:
    if len(scene.bands) > 1 or not scene.bands[0].categorical:
        return
    mapped = ClassMap.open(settings.image[0])
    census = take_census(mapped, Budget.of(settings))
    legend = mapped.legend.of_codes(census.codes[:, 0])
    show.class_table(legend.classes, {"Pixels": show.counts(census.pixels)})
    if 0 in legend.codes and not legend.of_codes([0]).classes[0].is_named:
        yield "0 is a class here. If it means no data, add --ignore 0."


def _features(path: str, settings: Settings) -> Iterator[str]:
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
    show.class_table(legend.classes, {"Features": show.counts(found)})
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


def _labels_on(scene: Scene, settings: Settings) -> Iterator[str]:
    """What was lost to nodata is logged, as it is in training."""
    from tesela.sampling.samples import extract_samples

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
        "Labelled pixels": show.counts(pixels),
        "Samples": show.counts(np.bincount(samples.classes)),
    }
    shapes = np.bincount(np.unique([samples.classes, samples.marks.group], axis=1)[0])
    if not samples.from_raster:
        columns["Polygons or points"] = show.counts(shapes)
        if lone := [c.name for c, n in zip(classes, shapes, strict=True) if n == 1]:
            yield f"A class of one polygon or point cannot be validated: {some(lone)}."
    print()
    show.class_table(classes, columns)
    if lost := set(labels.expected_codes) - {c.code for c in classes}:
        yield f"No valid pixel is left of {some(labels.legend.of_codes(lost).classes)}."
    if few := [c.name for c, n in zip(classes, pixels, strict=True) if n < _FEW_SAMPLES]:
        yield f"Under {_FEW_SAMPLES} samples are few to learn a class from: {some(few)}."
    if pixels.max() > _IMBALANCE * pixels.min():
        ratio = f"{pixels.max() / pixels.min():,.0f} to 1"
        yield f"Classes are as uneven as {ratio}, so rare ones may be missed. See --imbalance."


def _model_on(scene: Scene, settings: Settings) -> Iterator[str]:
    model = tesela.load_model(settings.need("model"))
    try:
        model.for_tiles(scene, settings.model_copy(update={"device": "cpu"}), ())
    except TeselaError as error:
        yield str(error)
    else:
        print("\nThe model suits this image.")


def _model(model: Classifier, settings: Settings) -> None:
    made = model.provenance
    print(f"Parameters: {some((f'{key}={value}' for key, value in made.parameters.items()), 20)}")
    print(f"Made with {some(f'{name} {version}' for name, version in made.versions.items())}")
    print(f"Features: {some(model.features, 100)}\n")
    rows = [
        [
            b.name or b.file_tag or n,
            b.role or "",
            len(b.dates) or "",
            "unknown" if None in (b.low, b.high) else f"{b.low:.4g} to {b.high:.4g}",
        ]
        for n, b in enumerate(model.bands, 1)
    ]
    show.plain_table(["Band", "Role", "Dates", "Values in training"], rows)
    if made.samples:
        show.model(model, Settings.of())
    else:
        print(f"\nImported from a {made.algorithm}.")
        if not model.is_regression:
            show.class_table(model.legend.classes, {})
    if settings.rules:
        model.save_rules(settings.rules, overwrite=settings.overwrite)
        print(f"Rules: {settings.rules}")
    elif is_one_tree(model) and not model.is_regression:
        print(f"\n{model.rules(_SHOWN_LEVELS)}--rules FILE.txt or FILE.svg writes them all.")
