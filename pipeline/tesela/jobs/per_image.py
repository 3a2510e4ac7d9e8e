"""One job for each image, from settings whose paths hold {name}."""

import os
import re
from pathlib import Path
from typing import Any

from tesela.errors import SettingsError
from tesela.paths import file_name
from tesela.scene.masking import names_a_band
from tesela.settings import Settings
from tesela.settings.kinds import Trait
from tesela.settings.running import NAME

_SUFFIX = re.compile(r"(\.tar)?\.[a-z]\w{1,6}$", re.I)


def each_image(settings: Settings) -> list[Settings]:
    """Refuses outputs that would replace one another, or an image."""
    images = settings.need("image")
    jobs = [_named(only_images(settings, [index])) for index in range(len(images))]
    taken = {_place(image): f"is the image {image}" for image in images}
    for job, image in zip(jobs, images, strict=True):
        for path in job.outputs("classify"):
            if clash := taken.get(place := _place(path)):
                raise SettingsError(
                    f"{path} would be written for {image}, and {clash}. Put {NAME} in every "
                    "output, give each image its own name, and keep the maps in another folder."
                )
            taken[place] = f"also for {image}"
    return jobs


def only_images(settings: Settings, indices: list[int]) -> Settings:
    """Files of masks go with the images in order, if there are as many."""
    kept = {"image": [settings.image[index] for index in indices]}
    if has_mask_each(settings):
        kept["mask"] = [settings.mask[index] for index in indices]
    return settings.model_copy(update=kept)


def has_mask_each(settings: Settings) -> bool:
    return len(settings.mask) == len(settings.image) and not any(
        names_a_band(mask) or NAME in mask for mask in settings.mask
    )


def _named(job: Settings) -> Settings:
    name = _SUFFIX.sub("", file_name(job.image[0]))

    def filled(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(filled, value))
        return value and type(value)(str(value).replace(NAME, name))

    keys = set(Settings.keys_with(Trait.PATH)) & job.model_fields_set - {"image", "model"}
    return job.model_copy(update={key: filled(getattr(job, key)) for key in keys})


def _place(path: str | Path) -> str:
    """Many disks take A.tif and a.tif for one file."""
    return os.path.realpath(path).casefold()
