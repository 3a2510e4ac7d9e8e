"""`tesela init`: a commented config for the user's own files."""

import logging
import os
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from tesela.cli.flags import USUAL_CONFIG
from tesela.errors import SettingsError, some
from tesela.features.variables import variables_of
from tesela.labels.marks import Labels
from tesela.labels.opening import open_training_labels
from tesela.legend import tidy_name
from tesela.outputs import staged
from tesela.parameters import Strict
from tesela.paths import seen_from
from tesela.redaction import HIDDEN, redacted
from tesela.scene.opening import open_scene
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.settings.image import ImageSettings
from tesela.settings.kinds import Trait
from tesela.settings.labels import LabelSettings
from tesela.settings.regression import REGRESSORS
from tesela.steps.preflight import check_job

log = logging.getLogger(__name__)


def write_config(settings: Settings) -> Path:
    """The files are opened, so that the config is known to run."""
    path = settings.new_config or Path(USUAL_CONFIG)
    if settings.scenes:
        raise SettingsError("init takes one scene. List the others under `scenes` in its config.")
    scene = open_scene(settings)
    check_job(settings.model_copy(update={"new_config": path}), "init", reads=scene.paths)
    labels = open_training_labels(settings, scene.grid)
    given = settings.model_dump(mode="json", exclude_unset=True)
    for key in filter(given.get, Settings.keys_with(Trait.PATH)):
        given[key] = _from(path.parent, given[key])
    if field := getattr(labels, "field", None):
        given["field"] = field
    text = "\n".join(_paragraphs(settings, given, scene, labels))
    with staged([path]) as (draft,):
        draft.write_text(text, encoding="utf-8")
    return path


def _paragraphs(
    settings: Settings, given: dict[str, Any], scene: Scene, labels: Labels
) -> Iterator[str]:
    def entries(group: type[Strict]) -> str:
        return "\n".join(_entry(key, given[key]) for key in group.model_fields if key in given)

    yield (
        "# Run this with `tesela run`. Paths are relative to this file; `tesela train --help` and\n"
        "# the manual's page on settings list the other keys.\n"
    )
    names = (scene.bands[v[0]].name or scene.bands[v[0]].origin for v in variables_of(scene.bands))
    yield _comment(f"Bands: {some(names, 12)}") + entries(ImageSettings)
    if not (settings.bands or any(band.role for band in scene.bands)):
        yield _entry("bands", ["blue", "green", "red", "nir"], on=False)
    classes = labels.legend.of_codes(labels.expected_codes).classes
    yield (_comment(f"Classes: {some(classes, 12)}") if classes else "") + entries(LabelSettings)
    yield _entry("features", _features_for(scene), on=False)
    yield _entry("cv", settings.cv)
    if settings.is_regression:
        yield _entry("task", settings.task)
        yield _entry("algorithm", "rf", about=", ".join(REGRESSORS))
    else:
        yield _entry("algorithm", "auto")
        yield _entry("metric", settings.metric)
        yield _entry("majority", 3, on=False)
    yield _entry("aoi", given.get("aoi", "area.gpkg"), on=bool(settings.aoi))
    yield _entry("model", "out/model.tesela")
    yield _entry("map", "out/map.tif")
    layer = "applicability" if settings.is_regression else "confidence"
    yield _entry(layer, f"out/{layer}.tif")
    yield _entry("reference", given.get("reference", "reference.gpkg"), on=bool(settings.reference))
    yield _entry("report", "out/report", on=bool(settings.reference))


def _features_for(scene: Scene) -> list[str]:
    """What the bands allow, short of the windows, which need polygons to learn from."""
    roles = {band.role for band in scene.bands}
    is_series = any(band.date for band in scene.bands)
    return [
        *(["percentiles", "composites"] if is_series else ["bands"]),
        *["indices"] * ("red" in roles and bool(roles & {"nir", "nir08"})),
        *["terrain"] * ("elevation" in roles),
    ]


def _entry(key: str, value: object, on: bool = True, about: str = "") -> str:
    is_long = isinstance(value, list) and len(str(value)) > 80
    flow = None if isinstance(value, list) and not is_long else False
    text = yaml.safe_dump({key: value}, default_flow_style=flow, allow_unicode=True, width=10**6)
    about = about or Settings.model_fields[key].description or ""
    return _comment(about) + ("" if on else "# ") + text


def _comment(text: str) -> str:
    return "".join(
        f"# {line}\n" for line in textwrap.wrap(tidy_name(text), 98, break_on_hyphens=False)
    )


def _from(folder: Path, value: Any) -> Any:
    """A local path, as seen from the config's folder. Any other, without its secrets."""
    if isinstance(value, list):
        return [_from(folder, item) for item in value]
    is_local = any(map(os.path.exists, (value, value.rpartition(":")[0], value.partition("|")[0])))
    if not is_local and (public := redacted(value)) != value:
        log.warning(f"The config has {public}. Put its signature or password in place of {HIDDEN}.")
        return public
    if not is_local or os.path.isabs(value):
        return value
    return seen_from(folder, value)
