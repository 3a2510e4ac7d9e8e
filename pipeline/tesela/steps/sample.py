"""Points to label: a random sample of a map to assess it with, or suggestions to train on."""

from pathlib import Path
from typing import TYPE_CHECKING

from tesela.assessment.drawing import Sample, draw_sample
from tesela.errors import SettingsError
from tesela.outputs import staged
from tesela.paths import file_name
from tesela.report.points import write_sample, write_suggestions
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.open_map import open_map
from tesela.steps.preflight import check_job

if TYPE_CHECKING:
    from tesela.classifier import Classifier
    from tesela.suggesting import Suggestions


def sample(settings: Settings) -> Sample:
    if settings.suggest:
        raise SettingsError("Suggestions come from an image and a model. Call tesela.suggest.")
    if settings.aoi and not settings.image:  # in a whole job, classifying has cut the map
        raise SettingsError(
            f"A sample covers the whole map, and not only {file_name(settings.aoi)}. Cut the map "
            "first: tesela smooth MAP --majority 1 --aoi AREA -o CUT"
        )
    path = _geopackage(settings)
    check_job(settings, "sample")
    with gdal_settings():
        mapped = open_map(settings)
        drawn = draw_sample(mapped, settings)
    with staged([path]) as (draft,):
        write_sample(drawn, mapped.grid.crs, draft)
    return drawn


def suggest(scene: Scene, model: "Classifier", settings: Settings) -> "Suggestions":
    from tesela.suggesting import suggest_points  # slow to import

    path = _geopackage(settings)
    check_job(settings, "suggest", reads=scene.paths)
    with gdal_settings():
        found = suggest_points(scene, model, settings)
    with staged([path]) as (draft,):
        write_suggestions(found, settings.field, scene.grid.crs, draft)
    return found


def _geopackage(settings: Settings) -> Path:
    if (path := Path(settings.need("sample", "-o"))).suffix.lower() != ".gpkg":
        raise SettingsError(f"A sample is a GeoPackage, so {path} must end in .gpkg.")
    return path
