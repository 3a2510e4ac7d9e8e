"""Which labels and mask go with which image."""

from typing import Any

from tesela.errors import SettingsError


def pair_scenes(images: Any, labels: Any, masks: Any) -> list[dict[str, Any]]:
    """Each scene's own keys. Several labels go in order with as many images and masks."""
    if not isinstance(labels, list | tuple) or len(labels) == 1:
        return [{"image": images, "labels": labels}]
    if not isinstance(images, list | tuple) or len(images) != len(labels):
        raise SettingsError(
            f"There are {len(labels)} files of labels, so give as many images, each one file "
            "or product. For scenes of several files, list `scenes` in a config."
        )
    scenes = [{"image": i, "labels": each} for i, each in zip(images, labels, strict=True)]
    if isinstance(masks, list | tuple) and len(masks) == len(scenes):
        return [scene | {"mask": mask} for scene, mask in zip(scenes, masks, strict=True)]
    return scenes
