"""From a scene to a file of its features."""

from pathlib import Path

from tesela.budget import Budget
from tesela.errors import SettingsError
from tesela.features.plan import plan_features
from tesela.features.stack import Stack
from tesela.mapping.export import write_samples, write_stack
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.preflight import check_job


def write_features(scene: Scene, settings: Settings) -> tuple[str, ...]:
    """Write all pixels' features as a GeoTIFF, or the samples' as GeoParquet. Gives the names."""
    path: Path = settings.need("stack", "-o")
    if (suffix := path.suffix.lower()) not in (".tif", ".tiff", ".parquet", ".geoparquet"):
        raise SettingsError(
            f"{path} must end in .tif for every pixel, or .parquet for the samples."
        )
    check_job(settings, "features", reads=scene.paths)
    with gdal_settings():
        if suffix.endswith("parquet"):
            from tesela.training.gathering import gather_samples

            (stack,), samples, *_ = gather_samples([(scene, settings)])
            write_samples(samples, stack.scene.grid, path)
            return samples.recipe.names
        scene, recipe = plan_features(scene, settings)
        write_stack(Stack(scene, recipe), path, Budget.of(settings))
    return recipe.names
