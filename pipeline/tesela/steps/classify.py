"""From a scene and a model to a map and its layers."""

from dataclasses import replace

from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.layers import LAYERS
from tesela.mapping.files import MapSummary, write_map
from tesela.mapping.gpus import on_gpus
from tesela.mapping.origin import origin_tags
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.preflight import check_job


def classify(scene: Scene, model: Classifier, settings: Settings) -> MapSummary:
    check_job(settings, "classify", reads=scene.paths)
    extras = {layer: path for layer in LAYERS if (path := getattr(settings, layer))}
    with gdal_settings(), on_gpus(settings) as job:
        tiles, device = model.for_tiles(scene, job, tuple(extras))
        outputs = extras | {model.map_layer: job.need("map")}
        origin = origin_tags(model, tiles.source.decision)
        summary = write_map(tiles, outputs, origin, Budget.of(job), "Classifying")
    return replace(summary, device=device.name, quantity=model.quantity)
