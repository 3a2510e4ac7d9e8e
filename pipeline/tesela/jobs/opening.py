"""Open a whole job, and refuse at once what a later step of it would."""

import logging

from tesela.assessment.matching import Side, match_classes
from tesela.assessment.pairing import reference_side
from tesela.errors import SettingsError
from tesela.jobs.per_image import each_image
from tesela.jobs.rerun import require_replaceable
from tesela.labels.marks import Labels
from tesela.legend import Legend
from tesela.scene.opening import open_scene
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.preflight import check_job, require_shared_files
from tesela.steps.train import Labelled, open_training_scenes

log = logging.getLogger(__name__)


def open_job(settings: Settings) -> tuple[Labelled, Scene | None]:
    """The scenes to train on, and the one to map unless there are many, of which one may fail."""
    if settings.reference and not (settings.trains or settings.image):
        raise SettingsError(
            "`run` trains and classifies, and this config has no `image` or `labels`. "
            "To assess its map: tesela evaluate --config FILE"
        )
    settings.need("image", "`image:` in the config; it is the one to map")
    settings.need("map")
    if settings.maps_each and settings.reference:
        raise SettingsError(
            "A `reference` assesses one map, and there is one for each image. "
            "Leave it out, or make one mosaic."
        )
    if settings.report and not settings.reference:
        log.warning("There will be no report: it needs a `reference` to assess the map against.")
    require_shared_files(settings)
    labelled, scene = open_training_scenes(settings), None
    if not settings.scenes:
        scene = labelled[0][0]
    elif not settings.has_many_scenes:
        scene = open_scene(settings)
    steps = "train", "classify", *(["evaluate"] if settings.reference else [])
    replacing = settings.model_copy(update={"overwrite": True})  # the records decide that, below
    check_job(replacing, *steps, reads=scene.paths if scene else ())
    for job in each_image(settings) if settings.maps_each else [settings]:
        require_replaceable(job, *steps)
    return labelled, scene


def require_common_classes(legend: Legend, reference: Labels, settings: Settings) -> None:
    """Match a map's classes with the reference's, if those are known without reading a raster."""
    if reference.expected_codes:
        mapped = Side(str(settings.map), legend, legend.codes.tolist(), settings.crosswalk)
        match_classes([mapped, reference_side(reference, [], settings)], settings.names)
