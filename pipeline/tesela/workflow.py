"""The job, top to bottom: open, sample, train, classify, evaluate.

Each step imports its own stages, so that classifying loads no training library, and so on.
"""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.inputs import Labelled, check_job, open_map, open_reference, open_training_scenes
from tesela.layers import LAYERS
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.assessment.results import Assessment
    from tesela.labels.marks import Labels
    from tesela.mapping.files import MapSummary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Results:
    model: Classifier
    map: "MapSummary"
    assessment: "Assessment | None"


def run(settings: Settings) -> Results:
    """Train, classify and, if there is a reference, evaluate."""
    settings.need("image", "`image:` in the config; it is the one to map")
    scene = open_scene(settings)
    labelled = open_training_scenes(settings) if settings.scenes else [(scene, settings)]
    settings.need("map")
    check_job(settings, [scene], "train", "classify", *(["evaluate"] if settings.reference else []))
    reference = open_reference(settings, scene.grid) if settings.reference else None
    if settings.aoi:  # it opens, but must be laid anew over the map's smaller grid
        reference = None
    model = train(labelled, settings)
    summary = classify(scene, model, settings)
    assessment = evaluate(settings, scene, reference) if settings.reference else None
    return Results(model, summary, assessment)


def train(labelled: Labelled, settings: Settings) -> Classifier:
    from tesela.training.fit import fit_model
    from tesela.training.gathering import gather_samples

    check_job(settings, (scene for scene, _ in labelled), "train")
    with gdal_settings(Budget.of(settings)):
        stacks, samples = gather_samples(labelled)
    model = Classifier.of(fit_model(stacks, samples, settings, Budget.of(settings).workers))
    if settings.model:
        model.save(settings.model, overwrite=settings.overwrite)
    return model


def classify(scene: Scene, model: Classifier, settings: Settings) -> "MapSummary":
    from tesela.mapping.files import write_map
    from tesela.mapping.origin import origin_tags

    check_job(settings, [scene], "classify")
    extras = {layer: path for layer in LAYERS if (path := getattr(settings, layer))}
    with gdal_settings():
        tiles, device = model.for_tiles(scene, settings, tuple(extras))
        outputs, budget = extras | {"codes": settings.need("map")}, Budget.of(settings)
        summary = write_map(
            tiles,
            outputs,
            origin_tags(model, tiles.source.decision),
            budget,
            "Classifying",
            settings.gpus,
        )
    return replace(summary, device=device.name)


def evaluate(
    settings: Settings, scene: Scene | None = None, reference: "Labels | None" = None
) -> "Assessment":
    """`scene` is only for the report to show."""
    from tesela.assessment.evaluation import evaluate_pairing
    from tesela.assessment.pairing import pair
    from tesela.report.folders import write_evaluation

    check_job(settings, [scene], "evaluate")
    with gdal_settings():
        mapped = open_map(settings)
        pairing = pair(mapped, reference or open_reference(settings, mapped.grid), settings)
        assessment = evaluate_pairing(pairing, settings)
        if settings.report:
            write_evaluation(assessment, pairing, scene, settings)
    for note in assessment.notes:
        log.warning(note)
    return assessment
