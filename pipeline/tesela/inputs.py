"""Open what the settings name, and refuse at once what would otherwise fail after the work."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from tesela.budget import Budget
from tesela.devices import choose_device
from tesela.errors import ImageError, SettingsError
from tesela.legend import Legend
from tesela.mapping.gpus import require_gpus
from tesela.mapping.origin import quantity_of
from tesela.outputs import check_outputs
from tesela.paths import gdal_name
from tesela.scene.classmap import ClassMap
from tesela.scene.opening import open_scene
from tesela.scene.rasters import parts_of
from tesela.scene.scene import Scene
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.labels.marks import Labels

Labelled = list[tuple[Scene, Settings]]  # scenes, each with the settings that name its labels


def check_job(settings: Settings, scenes: Iterable[Scene | None], *steps: str) -> None:
    outputs = [path for step in steps for path in settings.outputs(step)]
    inputs = {path for scene in scenes if scene for path in scene.paths}
    inputs.update(
        str(path) for job in (settings, *settings.by_scene()) for path in job.inputs(steps[0])
    )
    check_outputs(outputs, chain.from_iterable(map(parts_of, inputs)), settings.overwrite)
    if steps[0] in ("train", "classify") and settings.device == "cuda":
        choose_device("cuda", "Working", 0)
    if "classify" in steps and settings.gpus > 1:
        require_gpus(settings.gpus)


def has_many_scenes(settings: Settings) -> bool:
    """Whether the images to map are scenes of their own, of which one may fail alone."""
    return settings.maps_each or (settings.combine == "mosaic" and len(settings.image) > 1)


def open_run(settings: Settings) -> tuple[Labelled, Scene | None, "Labels | None"]:
    """The scenes to train on and, unless there are many, the one to map and its reference."""
    from tesela.jobs.naming import each_image
    from tesela.jobs.steps import require_replaceable
    from tesela.labels.opening import open_reference

    settings.need("image", "`image:` in the config; it is the one to map")
    settings.need("map")
    if settings.maps_each and settings.reference:
        raise SettingsError(
            "A `reference` assesses one map, and there is one for each image. "
            "Leave it out, or make one mosaic."
        )
    labelled, scene = open_training_scenes(settings), None
    if not settings.scenes:
        scene = labelled[0][0]
    elif not has_many_scenes(settings):
        scene = open_scene(settings)
    steps = "train", "classify", *(["evaluate"] if settings.reference else [])
    check_job(settings.model_copy(update={"overwrite": True}), [scene], *steps)
    for job in each_image(settings) if settings.maps_each else [settings]:
        require_replaceable(job, *steps)
    reference = open_reference(settings, scene.grid) if scene and settings.reference else None
    return labelled, scene, reference


def require_common_classes(legend: Legend, reference: "Labels", settings: Settings) -> None:
    """Match a map's classes with the reference's, if those are known without reading a raster."""
    from tesela.assessment.matching import Side, match_classes
    from tesela.assessment.pairing import reference_side

    if reference.expected_codes:
        mapped = Side(str(settings.map), legend, legend.codes.tolist(), settings.crosswalk)
        match_classes([mapped, reference_side(reference, [], settings)], settings.names)


def open_training_scenes(settings: Settings) -> Labelled:
    return [(open_scene(own), own) for own in settings.by_scene()]


def open_map(settings: Settings, key: str = "map") -> ClassMap:
    """A legend that goes with labels is in their map already."""
    nodata = settings.map_nodata if key == "map" else settings.other_nodata
    mapped = ClassMap.open(gdal_name(settings.need(key)), nodata=nodata, budget=Budget.of(settings))
    if settings.is_regression and mapped.expected_codes:
        raise ImageError(f"{mapped.path} is a map of classes. Leave out --task regression.")
    if not settings.is_regression and (quantity := quantity_of(mapped.path)):
        raise ImageError(
            f"{mapped.path} holds values of {quantity}, and this takes a map of classes. "
            "`tesela evaluate` assesses a regression's map."
        )
    if not settings.legend or settings.trains:
        return mapped
    from tesela.labels.legend_file import read_legend
    from tesela.labels.styling import apply_legend

    legend = apply_legend(mapped.legend, read_legend(settings.legend), mapped.path)
    return replace(mapped, legend=legend)
