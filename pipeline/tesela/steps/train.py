"""From labelled scenes to a model."""

from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.preflight import check_job

Labelled = list[tuple[Scene, Settings]]  # scenes, each with the settings that name its labels


def open_training_scenes(settings: Settings) -> Labelled:
    return [(open_scene(own), own) for own in settings.by_scene()]


def train(labelled: Labelled, settings: Settings) -> Classifier:
    from tesela.training.fit import fit_model  # slow to import, and a rerun may skip this step
    from tesela.training.gathering import gather_samples

    reads = [path for scene, own in labelled for path in (*scene.paths, *own.inputs("train"))]
    check_job(settings, "train", reads=reads)
    budget = Budget.of(settings)
    with gdal_settings(budget):
        gathered = gather_samples(labelled)
    gathered.legend(settings).cutoffs(settings.threshold)  # a typo fails
    model = Classifier.of(fit_model(gathered, settings, budget.workers))
    if settings.model:
        model.save(settings.model, overwrite=settings.overwrite)
    return model
