"""What each command does. It prints its result as text, and gives it for --json.

Each imports its own step, so that --help is quick and classifying loads no training library.
"""

import json
from typing import Annotated

import typer

import tesela
from tesela.errors import some
from tesela.paths import as_typed
from tesela.settings import Settings


def options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Turn satellite images and a few labels into a land-cover map."""
    if version:
        print(f"tesela {tesela.__version__}")
        raise typer.Exit


def train(settings: Settings) -> object:
    """Fit a model to the labelled pixels of an image."""
    from tesela.cli import show
    from tesela.steps import train as step

    settings.need("model", "-o")
    model = step.train(step.open_training_scenes(settings), settings)
    show.model(model, settings)
    return model


def classify(settings: Settings) -> object:
    """Map an image with a model or, with -o FOLDER/, each of many."""
    from tesela.cli import show
    from tesela.jobs.scenes import classify_images

    settings.need("map", "-o")
    model = tesela.load_model(settings.need("model", "--model"))
    maps = classify_images(model, settings)
    show.maps(maps, settings)
    return maps


def smooth(settings: Settings) -> object:
    """Remove specks from a map. By default, with a 3 x 3 majority filter."""
    from tesela.cli import show
    from tesela.steps import smooth as step

    summary = step.smooth(settings)
    show.smoothed(summary)
    return summary


def evaluate(settings: Settings) -> object:
    """Assess a map against a reference. An image, if given, is shown in the report."""
    from tesela.cli import show
    from tesela.scene.opening import open_scene
    from tesela.steps import evaluate as step

    scene = open_scene(settings) if settings.image and settings.report else None
    found = step.evaluate(settings, scene)
    show.assessment(found, settings)
    return found


def compare(settings: Settings) -> object:
    """Test two maps on one reference or, without one, map the change between them."""
    from tesela.cli import show
    from tesela.steps import compare as step

    found = step.compare(settings)
    show.comparison(found, settings)
    return found


def sample(settings: Settings) -> object:
    """Draw a stratified random sample from a map, to label and then evaluate with.

    With --suggest and --model, give the image in place of the map, for points to train on.
    """
    from tesela.cli import show
    from tesela.scene.opening import open_scene
    from tesela.steps import sample as step

    if not settings.suggest:
        drawn = step.sample(settings)
        show.sample(drawn, settings)
        return drawn
    model = tesela.load_model(settings.need("model", "--model, and the image in place of the map"))
    found = step.suggest(open_scene(settings), model, settings)
    show.suggestions(found, settings)
    return found


def run(settings: Settings) -> object:
    """Train, classify and evaluate as a YAML file says, skipping what is up to date."""
    from tesela import workflow
    from tesela.cli import show

    results = workflow.run(settings)
    show.model(results.model, settings)
    show.maps(results.map, settings)
    if results.assessment:
        show.assessment(results.assessment, settings)
    return vars(results)


def features(settings: Settings) -> None:
    """Write an image's features as a GeoTIFF, or its samples' as GeoParquet."""
    from tesela.scene.opening import open_scene
    from tesela.steps import features as step

    names = step.write_features(open_scene(settings), settings)
    print(f"Wrote {len(names):,} features to {settings.stack}: {some(names, 100)}")


def inspect(settings: Settings) -> object:
    """Show what Tesela sees in an image, labels or a model, and any trouble ahead."""
    from tesela.cli.inspection import inspect

    return inspect(settings)


def init(settings: Settings) -> None:
    """Write a commented config for an image and its labels."""
    from tesela.cli.new_config import write_config

    path = write_config(settings)
    print(f"Wrote {path}. Read it, then: tesela run {as_typed(str(path))}")


def schema() -> None:
    """Print a JSON Schema of configs, for an editor to check and complete them with."""
    from tesela.config.schema import config_schema

    print(json.dumps(config_schema(), indent=1))


def doctor() -> None:
    """Say what is installed, and which device each algorithm would use."""
    from tesela.cli.doctor import examine

    raise typer.Exit(0 if examine() else 1)
