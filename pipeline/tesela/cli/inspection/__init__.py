"""`tesela inspect`: what Tesela sees in an image, labels or a model, and the trouble ahead."""

import os
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import tesela
from tesela.cli.inspection.findings import Findings
from tesela.cli.inspection.images import describe_image, readable_part
from tesela.cli.inspection.labels import describe_features, try_labels
from tesela.cli.inspection.models import describe_model, try_model
from tesela.errors import ImageError, SettingsError, TeselaError
from tesela.redaction import redacted
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings


def inspect(settings: Settings) -> Findings:
    """A lone file may be any of the three. Labels and a model are also tried on the image."""
    images = settings.image if settings.labels or settings.model else settings.need("image")
    is_model = len(images) == 1 and _is_model(images[0])
    if settings.rules and images and not is_model:
        raise SettingsError(f"--rules takes a model alone. Leave out {images[0]}.")
    found = Findings()
    with gdal_settings():
        if is_model or not images:
            if path := images[0] if is_model else settings.model:
                describe_model(tesela.load_model(path), settings, found)
            if settings.labels:
                describe_features(settings.labels, settings, found)
        elif scene := _scene_or_none(settings):
            scene = readable_part(scene, found)
            describe_image(scene, settings, found)
            if settings.labels:
                try_labels(scene, settings, found)
            if settings.model and (settings.model.exists() or not settings.trains):
                try_model(scene, settings, found)
        else:
            describe_features(images[0], settings, found)
    found.trouble = list(map(redacted, found.trouble))
    print("\nTrouble ahead:" if found.trouble else "\nNo trouble in sight.")
    for line in found.trouble:
        print(f"- {line}")
    return found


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
        is_json = suffix_of(path) == ".json" and os.path.isfile(path)
        if is_json and b"stac_version" in Path(path).read_bytes():  # GDAL reads it as a polygon
            raise
        try:
            read_features(path, settings.layer)
        except TeselaError as other:
            raise other if "layer" in str(other) and is_lone else error from None
        if not is_lone:
            raise
        return None
