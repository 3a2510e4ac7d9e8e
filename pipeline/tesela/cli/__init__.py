"""The command line: a thin shell over the workflow."""

import logging
import shlex
import sys
from typing import Annotated

import typer

import tesela
from tesela.cli.flags import command, keys_of
from tesela.errors import TeselaError, some
from tesela.layers import LAYERS
from tesela.redaction import redact_chain
from tesela.settings import Settings
from tesela.settings.assessing import CompareSettings, ReferenceSettings, SampleSettings
from tesela.settings.features import FeatureSettings
from tesela.settings.image import ImageSettings
from tesela.settings.labels import LabelSettings
from tesela.settings.running import RunSettings
from tesela.settings.smoothing import SmoothingSettings
from tesela.settings.training import TrainingSettings

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_IMAGE = keys_of(ImageSettings, but="image")
_FEATURES = keys_of(FeatureSettings, but="stack")
_LABELS = keys_of(LabelSettings)
_TRAINING = keys_of(TrainingSettings, but="scenes model")
_SMOOTHING = keys_of(SmoothingSettings)
_ASSESSING = (*keys_of(ReferenceSettings, but="strata report"), "ignore", "legend", "names")
_TILING = keys_of(RunSettings, but="device gpus rules new_config")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Turn satellite images and a few labels into a land-cover map."""
    if version:
        print(f"tesela {tesela.__version__}")
        raise typer.Exit


@command(
    app,
    arguments=("image",),
    output="model",
    flags=(
        *_LABELS,
        *_TRAINING,
        *_FEATURES,
        "smooth_probabilities",
        *_IMAGE,
        "range_check",
        "device",
        *_TILING,
    ),
)
def train(settings: Settings) -> object:
    """Fit a model to the labelled pixels of an image."""
    from tesela import workflow
    from tesela.cli import show
    from tesela.inputs import open_training_scenes

    settings.need("model", "-o")
    model = workflow.train(open_training_scenes(settings), settings)
    show.model(model, settings)
    return model


@command(
    app,
    arguments=("image",),
    output="map",
    flags=(
        "model",
        *LAYERS,
        *_IMAGE,
        "aoi",
        "threshold",
        *_SMOOTHING,
        "range_check",
        "gpus",
        "device",
        *_TILING,
    ),
)
def classify(settings: Settings) -> object:
    """Map an image with a model or, with -o FOLDER/, each of many."""
    from tesela import workflow
    from tesela.cli import show

    settings.need("map", "-o")
    model = tesela.load_model(settings.need("model"))
    maps = workflow.classify_images(model, settings)
    show.maps(maps, settings)
    return maps


@command(
    app,
    arguments=("map",),
    output="smoothed",
    flags=(*_SMOOTHING, "probabilities", "map_nodata", "legend", "aoi", *_TILING),
)
def smooth(settings: Settings) -> object:
    """Remove specks from a map. By default, with a 3 x 3 majority filter."""
    from tesela import tools
    from tesela.cli import show

    summary = tools.smooth(settings)
    show.smoothed(summary)
    return summary


@command(
    app,
    arguments=("map", "image"),
    output="report",
    flags=("task", *_ASSESSING, "strata", "probabilities", "bands", *_TILING),
)
def evaluate(settings: Settings) -> object:
    """Assess a map against a reference. An image, if given, is shown in the report."""
    from tesela import workflow
    from tesela.cli import show
    from tesela.scene.opening import open_scene

    scene = open_scene(settings) if settings.image and settings.report else None
    found = workflow.evaluate(settings, scene)
    show.assessment(found, settings)
    return found


@command(
    app,
    arguments=("map", "other_map"),
    output="report",
    flags=(*_ASSESSING, *keys_of(CompareSettings, but="other_map"), *_TILING),
)
def compare(settings: Settings) -> object:
    """Test two maps on one reference or, without one, map the change between them."""
    from tesela import tools
    from tesela.cli import show

    found = tools.compare(settings)
    show.comparison(found, settings)
    return found


@command(
    app,
    arguments=("map", "image"),
    output="sample",
    flags=(
        *keys_of(SampleSettings, but="sample"),
        *("seed", "map_nodata", "legend", "names", "model", "field", "aoi", "range_check"),
        *keys_of(ImageSettings, but="image nodata"),
        *("workers", "memory", "scheduler", "overwrite"),
    ),
)
def sample(settings: Settings) -> object:
    """Draw a stratified random sample from a map, to label and then evaluate with.

    With --suggest and --model, give the image in place of the map, for points to train on.
    """
    from tesela import tools
    from tesela.cli import show
    from tesela.scene.opening import open_scene

    if not settings.suggest:
        drawn = tools.sample(settings)
        show.sample(drawn, settings)
        return drawn
    model = tesela.load_model(settings.need("model", "--model, and the image in place of the map"))
    found = tools.suggest(open_scene(settings), model, settings)
    show.suggestions(found, settings)
    return found


@command(
    app,
    arguments=("config",),
    flags=(
        *_TRAINING,
        *_FEATURES,
        *_SMOOTHING,
        "threshold",
        "aoi",
        "design",
        "gpus",
        "device",
        *_TILING,
    ),
)
def run(settings: Settings) -> object:
    """Train, classify and evaluate as a YAML file says, skipping what is up to date."""
    from tesela import workflow
    from tesela.cli import show

    results = workflow.run(settings)
    show.model(results.model, settings)
    show.maps(results.map, settings)
    if results.assessment:
        show.assessment(results.assessment, settings)
    return results


@command(
    app,
    arguments=("image",),
    output="stack",
    flags=(*_FEATURES, *_LABELS, "task", "max_samples", "seed", *_IMAGE, *_TILING),
    switches=("quiet",),
)
def features(settings: Settings) -> None:
    """Write an image's features as a GeoTIFF, or its samples' as GeoParquet."""
    from tesela import tools
    from tesela.scene.opening import open_scene

    names = tools.features(open_scene(settings), settings)
    print(f"Wrote {len(names):,} features to {settings.stack}: {some(names, 100)}")


@command(
    app,
    arguments=("image",),
    flags=(*_LABELS, "task", "model", "rules", *_IMAGE, "workers", "overwrite"),
    switches=("json",),
)
def inspect(settings: Settings) -> object:
    """Show what Tesela sees in an image, labels or a model, and any trouble ahead."""
    from tesela.cli.inspection import inspect

    return {"trouble": inspect(settings)}


@command(
    app,
    arguments=("image",),
    output="new_config",
    flags=(*_LABELS, "task", "reference", "aoi", *_IMAGE, "overwrite"),
    switches=("quiet",),
)
def init(settings: Settings) -> None:
    """Write a commented config for an image and its labels."""
    from tesela.cli.starter import write_config

    path = write_config(settings)
    print(f"Wrote {path}. Read it, then: tesela run {shlex.quote(str(path))}")


@app.command()
def schema() -> None:
    """Print a JSON Schema of configs, for an editor to check and complete them with."""
    import json

    from tesela.schema import config_schema

    print(json.dumps(config_schema(), indent=1))


@app.command()
def doctor() -> None:
    """Say what is installed, and which device each algorithm would use."""
    from tesela.cli.diagnosis import examine

    raise typer.Exit(0 if examine() else 1)


class _Notes(logging.StreamHandler):
    """A device is chosen for each algorithm and scene, but the same reason is given once."""

    _reason: object = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "tesela.devices":
            if record.msg == self._reason:
                return
            self._reason = record.msg
        super().emit(record)


def main() -> None:
    log = logging.getLogger("tesela")
    log.addHandler(_Notes())
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="tesela")
    except TeselaError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:  # a bug, whose traceback users will pass on
        redact_chain(error)
        raise
