"""The settings that each command takes: as arguments, as -o, and as flags."""

import typer

from tesela.cli import commands
from tesela.cli.flags import add_command, keys_of
from tesela.layers import LAYERS
from tesela.settings.assessing import CompareSettings, ReferenceSettings, SampleSettings
from tesela.settings.features import FeatureSettings
from tesela.settings.image import ImageSettings
from tesela.settings.labels import LabelSettings
from tesela.settings.running import RunSettings
from tesela.settings.smoothing import SmoothingSettings
from tesela.settings.training import TrainingSettings

_IMAGE = keys_of(ImageSettings, but="image")
_FEATURES = keys_of(FeatureSettings, but="stack")
_LABELS = keys_of(LabelSettings)
_TRAINING = keys_of(TrainingSettings, but="scenes model")
_SMOOTHING = keys_of(SmoothingSettings)
_ASSESSING = (*keys_of(ReferenceSettings, but="strata report"), "ignore", "legend", "names")
_TILING = keys_of(RunSettings, but="device gpus rules new_config")
_WORKING = ("device", *_TILING)

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback(invoke_without_command=True)(commands.options)

add_command(
    app,
    commands.train,
    arguments=("image",),
    output="model",
    flags=(
        *(*_LABELS, *_TRAINING, *_FEATURES, "smooth_probabilities"),
        *(*_IMAGE, "range_check", *_WORKING),
    ),
)
add_command(
    app,
    commands.classify,
    arguments=("image",),
    output="map",
    flags=(
        *("model", *LAYERS, *_IMAGE, "aoi", "threshold", *_SMOOTHING),
        *("range_check", "gpus", *_WORKING),
    ),
)
add_command(
    app,
    commands.smooth,
    arguments=("map",),
    output="smoothed",
    flags=(*_SMOOTHING, "probabilities", "map_nodata", "legend", "aoi", *_TILING),
)
add_command(
    app,
    commands.evaluate,
    arguments=("map", "image"),
    output="report",
    flags=("task", *_ASSESSING, "strata", "probabilities", "bands", *_TILING),
)
add_command(
    app,
    commands.compare,
    arguments=("map", "other_map"),
    output="report",
    flags=(*_ASSESSING, *keys_of(CompareSettings, but="other_map"), *_TILING),
)
add_command(
    app,
    commands.sample,
    arguments=("map", "image"),
    output="sample",
    flags=(
        *keys_of(SampleSettings, but="sample"),
        *("seed", "map_nodata", "legend", "names", "model", "field", "aoi", "range_check"),
        *keys_of(ImageSettings, but="image nodata"),
        *("workers", "memory", "scheduler", "overwrite"),
    ),
)
add_command(
    app,
    commands.run,
    arguments=("config",),
    flags=(*_TRAINING, *_FEATURES, *_SMOOTHING, "threshold", "aoi", "design", "gpus", *_WORKING),
)
add_command(
    app,
    commands.features,
    arguments=("image",),
    output="stack",
    flags=(*_FEATURES, *_LABELS, "task", "max_samples", "seed", *_IMAGE, *_TILING),
    switches=("quiet",),
)
add_command(
    app,
    commands.inspect,
    arguments=("image",),
    flags=(*_LABELS, "task", "model", "rules", *_IMAGE, "workers", "overwrite"),
    switches=("json",),
)
add_command(
    app,
    commands.init,
    arguments=("image",),
    output="new_config",
    flags=(*_LABELS, "task", "reference", "aoi", *_IMAGE, "overwrite"),
    switches=("quiet",),
)
app.command()(commands.schema)
app.command()(commands.doctor)
