"""The job, top to bottom: open, sample, train, classify, evaluate.

Each step imports its own stages, so that classifying loads no training library, and so on.
"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.inputs import (
    Labelled,
    check_job,
    has_many_scenes,
    open_map,
    open_run,
    require_common_classes,
)
from tesela.layers import LAYERS
from tesela.mapping.gpus import on_gpus
from tesela.mapping.origin import origin_tags, quantity_of
from tesela.paths import gdal_name
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.assessment.quantities import ValueAssessment
    from tesela.assessment.results import Assessment
    from tesela.labels.marks import Labels
    from tesela.mapping.files import MapSummary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    model: Classifier
    map: "MapSummary | dict[str, MapSummary]"  # by image, if there is a map each
    assessment: "Assessment | ValueAssessment | None"


def run(settings: Settings) -> Results:
    """Train, classify and, if there is a reference, evaluate: each unless it is up to date."""
    from tesela.assessment.quantities import ValueAssessment
    from tesela.assessment.results import Assessment
    from tesela.jobs.steps import make
    from tesela.mapping.files import MapSummary

    labelled, scene, reference = open_run(settings)
    model = make("train", partial(train, labelled), Classifier, settings, [s for s, _ in labelled])
    if reference:
        require_common_classes(model.legend, reference, settings)
    if scene and not has_many_scenes(settings):
        mapping = partial(classify, scene, model)
        maps: MapSummary | dict[str, MapSummary]
        maps = make("classify", mapping, MapSummary, settings, [scene], model)
    else:
        maps = classify_images(model, settings)
    if not settings.reference:
        return Results(model, maps, None)
    scene = scene or open_scene(settings)
    # An area of interest gives the map a smaller grid, over which the reference is laid anew.
    assessing = partial(evaluate, scene=scene, reference=None if settings.aoi else reference)
    kind: Any = ValueAssessment if settings.is_regression else Assessment
    return Results(model, maps, make("evaluate", assessing, kind, settings, [scene]))


def train(labelled: Labelled, settings: Settings) -> Classifier:
    from tesela.training.fit import fit_model
    from tesela.training.gathering import gather_samples

    check_job(settings, (scene for scene, _ in labelled), "train")
    with gdal_settings(Budget.of(settings)):
        stacks, samples = gather_samples(labelled)
    samples.legend.restyled(settings.names, {}).cutoffs(settings.threshold)  # refuses a typo
    model = Classifier.of(fit_model(stacks, samples, settings, Budget.of(settings).workers))
    if settings.model:
        model.save(settings.model, overwrite=settings.overwrite)
    return model


def classify(scene: Scene, model: Classifier, settings: Settings) -> "MapSummary":
    from tesela.mapping.files import write_map

    check_job(settings, [scene], "classify")
    extras = {layer: path for layer in LAYERS if (path := getattr(settings, layer))}
    with gdal_settings(), on_gpus(settings) as job:
        tiles, device = model.for_tiles(scene, job, tuple(extras))
        outputs = extras | {model.map_layer: job.need("map")}
        origin = origin_tags(model, tiles.source.decision)
        summary = write_map(tiles, outputs, origin, Budget.of(job), "Classifying")
    return replace(summary, device=device.name, quantity=model.quantity)


def classify_images(model: Classifier, settings: Settings) -> "MapSummary | dict[str, MapSummary]":
    """What the settings name: one scene, a map for each of many, or their mosaic."""
    if not has_many_scenes(settings):
        return classify(open_scene(settings), model, settings)
    from tesela.jobs.scenes import map_each, map_mosaic

    model.legend.cutoffs(settings.threshold)  # a typo is no scene's fault
    with on_gpus(settings) as job:
        return (map_each if job.maps_each else map_mosaic)(classify, model, job)


def evaluate(
    settings: Settings, scene: Scene | None = None, reference: "Labels | None" = None
) -> "Assessment | ValueAssessment":
    """`scene` is only for the report to show."""
    from tesela.jobs.assessing import assess
    from tesela.labels.opening import open_reference

    with gdal_settings():
        if quantity := quantity_of(gdal_name(settings.need("map"))):
            settings = settings.changed(task="regression")
        check_job(settings, [scene], "evaluate")
        mapped = open_map(settings)
        reference = reference or open_reference(settings, mapped.grid, quantity)
        assessment = assess(mapped, reference, scene, settings)
    for note in assessment.notes:
        log.warning(note)
    return assessment
