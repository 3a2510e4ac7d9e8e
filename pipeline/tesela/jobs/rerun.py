"""Do a step only if its outputs are missing or out of date, as make would."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tesela.classifier import Classifier
from tesela.errors import OutputError, some
from tesela.fingerprint import fingerprint
from tesela.jobs.records import Record, claim, discard, finish, require_ours, scenes_lost
from tesela.mapping.files import MapSummary
from tesela.model.file import read_model
from tesela.outputs import announcing
from tesela.scene.members import parts_of
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.settings.assessing import CompareSettings, ReferenceSettings, SampleSettings
from tesela.settings.files import RESULTS
from tesela.settings.running import MapSettings, RunSettings

Result = TypeVar("Result")

# Any other setting concerns the step, so a new one errs towards redoing it.
_NEVER = (RunSettings, SampleSettings, CompareSettings)
_UNCONCERNED = {
    "train": (*_NEVER, ReferenceSettings, MapSettings),
    "classify": (*_NEVER, ReferenceSettings),
    "evaluate": _NEVER,
}
_ALWAYS = {"device", "range_check"}
_SKIPPED = {"train": "training", "classify": "classifying", "evaluate": "evaluating"}
# Read with a vector file: MapInfo's parts, and a table's CRS and types.
_SIBLINGS = (".dat", ".map", ".id", ".mid", ".prj", ".csvt")

log = logging.getLogger(__name__)


def make(
    step: str,
    do: Callable[[Settings], Result],
    settings: Settings,
    scenes: Sequence[Scene],
    model: Classifier | None = None,
) -> Result:
    """The result of `do`, or that of an earlier time if nothing that it depends on has changed."""
    if not (outputs := settings.outputs(step)):
        return do(settings)
    job = _identity(step, settings, scenes, model)
    records = [Record.of(path) for path in outputs]
    is_current = all(r.is_current(p, job) for r, p in zip(records, outputs, strict=True))
    if job and is_current and not settings.overwrite:
        with suppress(ValidationError):
            earlier = _recalled(step, records[0].result, settings)
            log.info(f"Skipped {_SKIPPED[step]}: {outputs[0]} is up to date.")
            return earlier
    require_replaceable(settings, step)
    is_mosaic = step == "classify" and settings.combine == "mosaic"
    with announcing(partial(claim, scenes=settings.image if is_mosaic else [])):
        result = do(settings.model_copy(update={"overwrite": True}))
    kept = None if step == "train" else TypeAdapter(type(result)).dump_python(result)
    for path in outputs:
        finish(path, job, kept if path is outputs[0] else None)
    for name in set(RESULTS.get(step, ())) - {path.name for path in outputs}:
        discard(settings.need("report") / name)  # of classes, now that the job is a regression
    # A job that resumes must see the very model that it began with.
    return _recalled(step, None, settings) if step == "train" else result


def require_replaceable(settings: Settings, *steps: str) -> None:
    """An earlier mosaic may be all that is left of a scene, so it must lose none."""
    for step in () if settings.overwrite else steps:
        for path in settings.outputs(step):
            require_ours(path)
            if lost := scenes_lost(path, settings.image):
                raise OutputError(
                    f"{path} is a mosaic with {some(lost)}, which this job lacks. "
                    "Give every scene, or add --overwrite to replace it."
                )


def _recalled(step: str, kept: Any, settings: Settings) -> Any:
    if step == "train":
        return Classifier.of(read_model(settings.need("model")))
    if step == "classify":
        return TypeAdapter(MapSummary).validate_python(kept)
    from tesela.assessment.quantities import ValueAssessment
    from tesela.assessment.results import Assessment

    kind = ValueAssessment if settings.is_regression else Assessment
    return TypeAdapter(kind).validate_python(kept)


def _identity(
    step: str, settings: Settings, scenes: Sequence[Scene], model: Classifier | None
) -> str | None:
    """A step follows the one before it, since that one's outputs are among its files."""
    unconcerned = {key for mixin in _UNCONCERNED[step] for key in mixin.model_fields} - _ALWAYS
    unconcerned.add("report")  # a folder of outputs, which would be taken for an input
    blank = {key: Settings.model_fields[key].default for key in unconcerned}
    jobs = [
        job.model_copy(update=blank)
        for job in (settings.by_scene() if step == "train" else [settings])
    ]
    named = {str(path) for job in jobs for path in job.inputs(step)}
    files = named.union(*map(parts_of, named), *map(_siblings, named))
    files = files.union(*(parts_of(path) for scene in scenes for path in scene.paths))
    given = settings.model_fields_set - unconcerned  # auto chooses what was left unsaid
    return fingerprint(files, (step, jobs, model, given & {"features", "windows"}))


def _siblings(path: str) -> list[str]:
    """While a GeoPackage is open in QGIS, its edits are in a log beside it."""
    stem = os.path.splitext(path)[0]
    beside = (f"{path}-wal", *(stem + suffix for suffix in _SIBLINGS))
    return [each for each in beside if os.path.isfile(each) and os.path.getsize(each)]
