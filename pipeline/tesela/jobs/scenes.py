"""One model over many scenes: a map each, or one mosaic. A bad scene costs only itself."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tesela.binding import suited
from tesela.budget import Budget
from tesela.classifier import Classifier
from tesela.errors import (
    ClusterError,
    DeviceError,
    ImageError,
    OutputError,
    ScenesError,
    TeselaError,
)
from tesela.jobs.per_image import each_image, has_mask_each, only_images
from tesela.jobs.records import scenes_lost
from tesela.jobs.rerun import make, require_replaceable
from tesela.mapping.files import MapSummary
from tesela.mapping.gpus import on_gpus
from tesela.redaction import redacted
from tesela.scene.masking import names_a_band
from tesela.scene.opening import open_scene
from tesela.scene.rasters import gdal_settings
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tesela.steps.classify import classify
from tesela.steps.preflight import require_shared_files
from tesela.tiles import map_tiles

Maps = MapSummary | dict[str, MapSummary]  # by image, if there is a map each

_TILE_PIXELS = 2**22

log = logging.getLogger(__name__)


def classify_images(model: Classifier, settings: Settings) -> Maps:
    """What the settings name: one scene, or many."""
    if settings.has_many_scenes:
        return classify_many(model, settings)
    return classify(open_scene(settings), model, settings)


def classify_many(model: Classifier, settings: Settings) -> Maps:
    require_shared_files(settings)
    model.legend.cutoffs(settings.threshold)  # a typo is no scene's fault
    with on_gpus(settings) as job:
        return _map_each(model, job) if job.maps_each else _map_mosaic(model, job)


def _map_each(model: Classifier, settings: Settings) -> dict[str, MapSummary]:
    jobs, maps, faults = each_image(settings), {}, dict[str, str]()
    for job in jobs:
        require_replaceable(job, "classify")
    for number, (job, image) in enumerate(zip(jobs, settings.image, strict=True), 1):
        log.info(f"Scene {number:,} of {len(jobs):,}: {image}")
        with _blaming(image, faults):
            maps[image] = _map(model, job)
        if image in faults:
            log.warning(f"Not mapped: {faults[image]}")
    if faults:
        raise _failure(f"{len(maps):,} of {len(jobs):,} scenes are mapped.", faults, maps)
    return maps


def _map_mosaic(model: Classifier, settings: Settings) -> MapSummary:
    """Damage inside a file shows only as it is read. Then all are read, and the rest mapped."""
    require_replaceable(settings, "classify")
    faults, images = dict[str, str](), settings.image

    def of_the_rest() -> MapSummary:
        if not (good := [index for index, image in enumerate(images) if image not in faults]):
            raise _failure(f"None of the {len(images):,} scenes can be mapped.", faults, {})
        rest = only_images(settings, good)
        for path in () if settings.overwrite else settings.outputs("classify"):
            if scenes_lost(path, rest.image):
                kept = f"{path} is kept as it was; --overwrite replaces it by a mosaic with gaps."
                raise _failure(kept, faults, {})
        return _map(model, rest)

    scenes = _screened(model, settings, faults)
    try:
        summary = of_the_rest()
    except ImageError:
        known = len(faults)
        for image, scene in scenes.items():
            with _blaming(image, faults):
                _read_through(scene, Budget.of(settings))
        if len(faults) == known:
            raise
        summary = of_the_rest()
    if faults:
        maps = {image: summary for image in images if image not in faults}
        done = f"The mosaic {summary.path} has only {len(maps):,} of {len(images):,} scenes."
        raise _failure(done, faults, maps)
    return summary


def _map(model: Classifier, job: Settings) -> MapSummary:
    scene = open_scene(job)
    return make("classify", partial(classify, scene, model), job, [scene], model)


def _screened(model: Classifier, settings: Settings, faults: dict[str, str]) -> dict[str, Scene]:
    """The scenes that suit the model, each by itself: in a mosaic, the others would hide it."""
    unset: dict[str, object] = dict.fromkeys(("grid", "crs", "resolution", "combine"))
    if not (has_mask_each(settings) or all(map(names_a_band, settings.mask))):
        unset |= {"mask": [], "mask_values": []}
    alone = settings.model_copy(update=unset)
    scenes, rescaled = {}, []
    for index, image in enumerate(settings.image):
        with _blaming(image, faults), _quietly(), gdal_settings():
            bare = open_scene(Settings.of(image=image, cloud_mask=settings.cloud_mask))
            if len(bare.bands) == 1 < len(model.bands):  # one file of a scene's several
                scenes[image] = bare
                continue
            scene = open_scene(job := only_images(alone, [index]))
            scenes[image] = suited(scene, model.bands, None, job)[0]
            if set(scenes[image].scaling) - set(scene.scaling):
                rescaled.append(image)
    for image in rescaled if len(rescaled) < len(scenes) else ():
        faults[image] = "It declares no scaling, and the others do. Map it by itself."
    return {image: scene for image, scene in scenes.items() if image not in faults}


def _read_through(scene: Scene, budget: Budget) -> None:
    shape = budget.tile_shape(scene.grid.shape, scene.block, scene.pixel_bytes, _TILE_PIXELS)
    with gdal_settings():
        map_tiles(lambda tile: scene.read(tile).valid.any(), scene.grid.windows(shape), budget)


def _failure(done: str, faults: dict[str, str], maps: dict[str, MapSummary]) -> ScenesError:
    lines = (f"  {image}: {fault}" for image, fault in faults.items())
    remedy = "Mend them and run the same command again, or leave them out."
    error = ScenesError("\n".join([f"{done} These failed:", *lines, remedy]))
    error.faults, error.maps = faults, maps
    return error


@contextmanager
def _blaming(image: str, faults: dict[str, str]) -> Iterator[None]:
    """Note what goes wrong with an image, unless it would with every other."""
    try:
        yield
    except (ClusterError, DeviceError, OutputError):
        raise
    except Exception as error:
        log.debug("A scene failed.", exc_info=True)
        faults[image] = str(error) if isinstance(error, TeselaError) else redacted(repr(error))


@contextmanager
def _quietly() -> Iterator[None]:
    """The mosaic itself will say what there is to say."""
    package = logging.getLogger("tesela")
    level = package.level
    package.setLevel(logging.ERROR)
    try:
        yield
    finally:
        package.setLevel(level)
