"""The whole job, top to bottom. Each step is a file of `steps/`, and also a command of its own."""

from dataclasses import dataclass
from functools import partial

from tesela.assessment.quantities import ValueAssessment
from tesela.assessment.results import Assessment
from tesela.classifier import Classifier
from tesela.jobs.opening import open_job, require_common_classes
from tesela.jobs.rerun import make
from tesela.jobs.scenes import Maps, classify_many
from tesela.labels.opening import open_reference
from tesela.scene.opening import open_scene
from tesela.settings import Settings
from tesela.steps.classify import classify
from tesela.steps.evaluate import evaluate
from tesela.steps.train import train


@dataclass(frozen=True)
class Results:
    model: Classifier
    map: Maps
    assessment: Assessment | ValueAssessment | None


def run(settings: Settings) -> Results:
    """`make` does a step or, if its outputs are up to date, gives its earlier result."""
    # Open the inputs and check the outputs, so that a mistake shows before the work.
    labelled, scene = open_job(settings)
    reference = open_reference(settings, scene.grid) if scene and settings.reference else None

    # Sample the features of the labelled pixels; fit, validate and save a model.
    model = make("train", partial(train, labelled), settings, [each for each, _ in labelled])
    if reference:
        require_common_classes(model.legend, reference, settings)

    # Classify tile by tile: one scene, a mosaic, or a map for each image.
    maps: Maps
    if scene and not settings.has_many_scenes:
        maps = make("classify", partial(classify, scene, model), settings, [scene], model)
    else:
        maps = classify_many(model, settings)
    if not settings.reference:
        return Results(model, maps, None)

    # Evaluate the map against the reference, and write the report.
    scene = scene or open_scene(settings)
    if settings.aoi:
        reference = None  # the map has a smaller grid, over which it is opened anew
    assess = partial(evaluate, scene=scene, reference=reference)
    return Results(model, maps, make("evaluate", assess, settings, [scene]))
