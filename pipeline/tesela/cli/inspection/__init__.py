"""`tesela inspect`: what Tesela sees in an image, labels or a model, and the trouble ahead."""

import os
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import tesela
from tesela.cli.inspection.images import describe_classes, describe_image, readable_part
from tesela.cli.inspection.labels import describe_features, try_labels
from tesela.cli.inspection.models import describe_model, try_model
from tesela.errors import ImageError, SettingsError, TeselaError
from tesela.redaction import redacted
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings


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
                describe_model(tesela.load_model(path), settings)
            if settings.labels:
                trouble += describe_features(settings.labels, settings)
        elif scene := _scene_or_none(settings):
            scene, unreadable = readable_part(scene)
            trouble += [*unreadable, *describe_image(scene)]
            trouble += describe_classes(scene, settings)
            trouble += try_labels(scene, settings) if settings.labels else ()
            trouble += try_model(scene, settings) if has_model else ()
        else:
            trouble += describe_features(first, settings)
    print("\nTrouble ahead:" if trouble else "\nNo trouble in sight.")
    trouble = list(map(redacted, trouble))
    for line in trouble:
        print(f"- {line}")
    return trouble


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
