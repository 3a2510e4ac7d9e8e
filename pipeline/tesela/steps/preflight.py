"""Refuse at once what would otherwise fail after the work."""

import os
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path

from tesela.devices import choose_device
from tesela.errors import SettingsError
from tesela.mapping.gpus import require_gpus
from tesela.outputs import check_outputs
from tesela.paths import is_plain_path
from tesela.scene.members import parts_of
from tesela.settings import Settings
from tesela.settings.files import RESULTS
from tesela.settings.running import NAME

_OTHER_FORMATS = (
    *(".png", ".jpg", ".jpeg", ".jp2", ".img", ".vrt", ".nc", ".zarr"),
    *(".shp", ".gpkg", ".geojson", ".kml", ".html", ".pdf", ".csv", ".json", ".xlsx"),
)


def check_job(settings: Settings, *steps: str, reads: Iterable[str | Path] = ()) -> None:
    """The steps' outputs and devices. `reads` are inputs beyond those that the settings name."""
    outputs = [path for step in steps for path in settings.outputs(step)]
    named = (path for job in (settings, *settings.by_scene()) for path in job.inputs(steps[0]))
    inputs = set(map(str, chain(reads, named)))
    check_outputs(outputs, chain.from_iterable(map(parts_of, inputs)), settings.overwrite)
    _refuse_misleading_names(settings, steps)
    if steps[0] in ("train", "classify") and settings.device == "cuda":
        choose_device("cuda", "Working", 0)
    if "classify" in steps and settings.gpus > 1:
        require_gpus(settings.gpus)


def _refuse_misleading_names(settings: Settings, steps: Collection[str]) -> None:
    """A suffix does not choose a format."""
    for step in steps:
        for path in settings.outputs(step) if step in ("classify", "smooth") else ():
            if path.suffix.lower() in _OTHER_FORMATS:
                raise SettingsError(f"A map is a GeoTIFF, so {path} must end in .tif.")
        folder = settings.report if step in RESULTS else None
        if folder and folder.suffix.lower() in (".tif", *_OTHER_FORMATS) and not folder.is_dir():
            raise SettingsError(
                f"The results are several files, so {folder} would be a folder. "
                f"Leave out its {folder.suffix}."
            )


def require_shared_files(settings: Settings) -> None:
    """Else a missing one would be blamed on each scene, or be found only after training."""
    tiles = [("--dem", tile) for tile in settings.dem]
    for flag, path in [("--aoi", settings.aoi), ("--grid", settings.grid), *tiles]:
        if not path or not is_plain_path(path) or NAME in path or ".zip!" in path:
            continue
        if not os.path.exists(path):
            raise SettingsError(f"{flag} {path} does not exist. Check the path.")
