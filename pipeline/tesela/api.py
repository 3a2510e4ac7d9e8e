"""Tesela from Python. Keywords are the keys of a config file, listed in `docs/settings.md`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tesela.classifier import Classifier
from tesela.errors import SettingsError
from tesela.labels.frames import as_files
from tesela.model.file import read_model
from tesela.settings import Settings
from tesela.settings.scenes import pair_scenes

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from matplotlib.axes import Axes

    from tesela.assessment.comparison import Comparison, Transitions
    from tesela.assessment.drawing import Sample
    from tesela.assessment.quantities import ValueAssessment
    from tesela.assessment.results import Assessment
    from tesela.jobs.scenes import Maps
    from tesela.mapping.files import MapSummary
    from tesela.sampling.table import TrainingTable
    from tesela.scene.scene import Scene
    from tesela.suggesting import Suggestions
    from tesela.workflow import Results

File = str | os.PathLike[str]
Labels: TypeAlias = "File | GeoDataFrame"


def load_model(path: File) -> Classifier:
    """Read a model file. Nothing in it is run, and its arrays are checked."""
    return Classifier.of(read_model(Path(path).expanduser()))


def from_estimator(
    fitted: Any,
    bands: Sequence[str] | str | None = None,
    *,
    classes: Sequence[Any] | None = None,
    names: Mapping[Any, str] | None = None,
    colours: Mapping[Any, str] | None = None,
) -> Classifier:
    """Import a tree classifier or regressor of scikit-learn, XGBoost, LightGBM or cuML.

    `bands` names its columns in order, and `classes` replaces its labels in order.
    """
    from tesela.importing import import_model

    return Classifier.of(import_model(fitted, bands, classes, names, colours))


def open_scene(image: Any, **settings: Any) -> "Scene":
    """Open a multi-band raster, a list of single-band ones, or an xarray object."""
    from tesela.scene.opening import as_scene

    return as_scene(image, settings)[0]


def train(image: Any, labels: "Labels | Sequence[Labels]", **settings: Any) -> Classifier:
    """Fit a model to the labelled pixels of a scene, or of anything that `open_scene` takes.

    A list of labels goes with a list of as many scenes.
    """
    from tesela.scene.opening import as_scene
    from tesela.steps import train as step

    with as_files(labels) as files:
        scenes = pair_scenes(image, files, settings.get("mask"))
        labelled = [as_scene(own.pop("image"), settings | own) for own in scenes]
        return step.train(labelled, labelled[0][1])


def training_table(image: Any, labels: Labels, **settings: Any) -> "TrainingTable":
    """The samples that `train` would take from one scene, as `X, y, places`."""
    from tesela.sampling.table import TrainingTable
    from tesela.scene.opening import as_scene
    from tesela.scene.rasters import gdal_settings
    from tesela.training.gathering import gather_samples

    with gdal_settings(), as_files(labels) as file:
        samples = gather_samples([as_scene(image, settings | {"labels": file})]).samples
    return TrainingTable.of(samples)


def write_features(image: Any, stack: File, **settings: Any) -> tuple[str, ...]:
    """Write all features as a GeoTIFF or, with `labels`, a .parquet of samples. Gives the names."""
    from tesela.scene.opening import as_scene
    from tesela.steps import features as step

    with as_files(settings.get("labels")) as file:
        return step.write_features(*as_scene(image, settings | {"stack": stack, "labels": file}))


def classify(image: Any, model: Classifier | File, map: File, **settings: Any) -> "Maps":
    """Write a class map as a Cloud-Optimized GeoTIFF. For a lazy one, see `model.classify`.

    With {name} in `map`, each of a list of images gets a map, and the result is by image.
    """
    from tesela.jobs.scenes import classify_images
    from tesela.scene.opening import as_scene
    from tesela.steps import classify as step

    model, settings = _loaded(model, settings)
    if isinstance(image, str | os.PathLike | list | tuple):
        return classify_images(model, Settings.of(image=image, map=map, **settings))
    scene, job = as_scene(image, settings | {"map": map})
    if job.maps_each:
        raise SettingsError(f"{job.map} is named after each file, and this image is no file.")
    return step.classify(scene, model, job)


def smooth(map: File, smoothed: File, **settings: Any) -> "MapSummary":
    """Write a smoothed copy of a class map."""
    from tesela.steps import smooth as step

    return step.smooth(Settings.of(map=map, smoothed=smoothed, **settings))


def evaluate(
    map: File, reference: Labels, image: Any = None, **settings: Any
) -> "Assessment | ValueAssessment":
    """Compare a class map with a reference. With `report`, also write to that folder."""
    from tesela.scene.opening import as_scene
    from tesela.steps import evaluate as step

    with as_files(reference) as file:
        settings |= {"map": map, "reference": file}
        if image is None:
            return step.evaluate(Settings.of(**settings))
        scene, job = as_scene(image, settings)
        return step.evaluate(job, scene)


def compare(
    map: File, other_map: File, reference: "Labels | None" = None, **settings: Any
) -> "Comparison | Transitions":
    """Test two maps on one reference or, without one, count the change from the first."""
    from tesela.steps import compare as step

    with as_files(reference) as file:
        return step.compare(Settings.of(map=map, other_map=other_map, reference=file, **settings))


def sample(map: File, sample: File, **settings: Any) -> "Sample":
    """Draw a stratified random sample from a map, into a GeoPackage to label."""
    from tesela.steps import sample as step

    return step.sample(Settings.of(map=map, sample=sample, **settings))


def suggest(
    image: Any, model: Classifier | File, sample: File, points: int, **settings: Any
) -> "Suggestions":
    """Choose so many points for further training labels, into a GeoPackage to label."""
    from tesela.scene.opening import as_scene
    from tesela.steps import sample as step

    model, settings = _loaded(model, settings)
    scene, job = as_scene(image, settings | {"sample": sample, "suggest": points})
    return step.suggest(scene, model, job)


def plot(result: Any, kind: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a lazy map or a map's file in its colours, or any result that has `.plot()`."""
    from tesela.notebook import plots

    return plots.plot(result, kind, ax=ax)


def run(config: File, **settings: Any) -> "Results":
    """Train, classify and evaluate as a YAML file says, where due. Keywords override the file."""
    from tesela import workflow
    from tesela.config import load_settings

    return workflow.run(load_settings(config, settings))


def _loaded(
    model: Classifier | File, settings: dict[str, Any]
) -> tuple[Classifier, dict[str, Any]]:
    """A model's file joins the settings, so that no output replaces it."""
    if isinstance(model, Classifier):
        return model, settings
    return load_model(model), settings | {"model": model}
