"""The jobs beside the main one: smooth, compare, draw a sample, write out features."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tesela.budget import Budget
from tesela.errors import SettingsError
from tesela.inputs import check_job, open_map
from tesela.labels.opening import open_reference
from tesela.outputs import staged
from tesela.paths import file_name
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.assessment.comparison import Comparison, Transitions
    from tesela.assessment.drawing import Sample
    from tesela.classifier import Classifier
    from tesela.mapping.files import MapSummary
    from tesela.suggesting import Suggestions

log = logging.getLogger(__name__)


def smooth(settings: Settings) -> "MapSummary":
    """Without a rule, probabilities are smoothed if there are any, and else the majority wins."""
    from tesela.mapping.files import write_map
    from tesela.mapping.finishing import FinishedTiles
    from tesela.mapping.origin import stored_tags
    from tesela.mapping.stored import StoredMap

    outputs, budget = {"codes": settings.need("smoothed", "-o")}, Budget.of(settings)
    check_job(settings, (), "smooth")
    if not settings.smooths:
        usual = {"smooth_probabilities": 5} if settings.probabilities else {"majority": 3}
        settings = settings.model_copy(update=usual)
    if settings.probabilities and not settings.smooth_probabilities:
        log.warning("The probabilities are not used, since --smooth-probabilities is not given.")
    chances = (
        settings.need("probabilities", "--probabilities") if settings.smooth_probabilities else None
    )
    with gdal_settings():
        mapped = open_map(settings)
        tiles = FinishedTiles.of(StoredMap.of(mapped, chances, budget), settings)
        return write_map(tiles, outputs, stored_tags(mapped.path), budget, "Smoothing")


def compare(settings: Settings) -> "Comparison | Transitions":
    """Two maps on one reference or, without a reference, the change from one to the other."""
    from tesela.assessment.comparison import compare_pairing, find_transitions
    from tesela.assessment.pairing import pair
    from tesela.report.folders import write_change, write_comparison

    check_job(settings, (), "compare" if settings.reference else "change")
    with gdal_settings():
        first, second = open_map(settings), open_map(settings, "other_map")
        if not settings.reference:
            transitions, matching = find_transitions(first, second, settings)
            if settings.report:
                write_change(transitions, first, second, matching, settings)
            for note in matching.notes:
                log.warning(note)
            return transitions
        reference = open_reference(settings, first.grid)
        comparison = compare_pairing(pair(first, reference, settings, second))
    if settings.report:
        write_comparison(comparison, settings)
    for note in dict.fromkeys(comparison.first.notes + comparison.second.notes):
        log.warning(note)
    return comparison


def sample(settings: Settings) -> "Sample":
    from tesela.assessment.drawing import draw_sample
    from tesela.report.points import write_sample

    if settings.suggest:
        raise SettingsError("Suggestions come from an image and a model. Call tesela.suggest.")
    if settings.aoi and not settings.image:  # in a whole job, classifying has cut the map
        raise SettingsError(
            f"A sample covers the whole map, and not only {file_name(settings.aoi)}. Cut the map "
            "first: tesela smooth MAP --majority 1 --aoi AREA -o CUT"
        )
    path = _geopackage(settings)
    check_job(settings, (), "sample")
    with gdal_settings():
        mapped = open_map(settings)
        drawn = draw_sample(mapped, settings)
    with staged([path]) as (draft,):
        write_sample(drawn, mapped.grid.crs, draft)
    return drawn


def suggest(scene: Scene, model: "Classifier", settings: Settings) -> "Suggestions":
    from tesela.report.points import write_suggestions
    from tesela.suggesting import suggest_points

    path = _geopackage(settings)
    check_job(settings, [scene], "suggest")
    with gdal_settings():
        found = suggest_points(scene, model, settings)
    with staged([path]) as (draft,):
        write_suggestions(found, settings.field, scene.grid.crs, draft)
    return found


def _geopackage(settings: Settings) -> Path:
    if (path := Path(settings.need("sample", "-o"))).suffix.lower() != ".gpkg":
        raise SettingsError(f"A sample is a GeoPackage, so {path} must end in .gpkg.")
    return path


def features(scene: Scene, settings: Settings) -> tuple[str, ...]:
    """Write all pixels' features as a GeoTIFF, or the samples' as GeoParquet. Gives the names."""
    from tesela.features.plan import plan_features
    from tesela.features.stack import Stack
    from tesela.mapping.export import write_samples, write_stack

    path: Path = settings.need("stack", "-o")
    if (suffix := path.suffix.lower()) not in (".tif", ".tiff", ".parquet", ".geoparquet"):
        raise SettingsError(
            f"{path} must end in .tif for every pixel, or .parquet for the samples."
        )
    check_job(settings, [scene], "features")
    with gdal_settings():
        if suffix.endswith("parquet"):
            from tesela.training.gathering import gather_samples

            (stack,), samples = gather_samples([(scene, settings)])
            scene = stack.scene
            write_samples(samples, scene.grid, path)
            return samples.recipe.names
        scene, recipe = plan_features(scene, settings)
        write_stack(Stack(scene, recipe), path, Budget.of(settings))
    return recipe.names
