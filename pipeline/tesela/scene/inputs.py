"""Open each input as what it is: a product, a data cube or a raster."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tesela.errors import ImageError, some
from tesela.paths import file_name
from tesela.scene.bands import Band
from tesela.scene.files import open_files
from tesela.scene.grid import Grid
from tesela.scene.grouping import grouped
from tesela.scene.parts import Part, native
from tesela.scene.remote import is_remote
from tesela.scene.sensors import sensor_of_file, with_roles
from tesela.settings.image import ImageSettings

_PRODUCT = re.compile(r"(\.(zip|tar|tar\.gz|tgz)|_MTL\.(txt|xml|json)|MTD_MSIL..\.xml)$", re.I)
_STAC = re.compile(r"json$|://.*/(search|items(/[^/.]+)?)/?$", re.I)
_CUBE = re.compile(r"\.(nc|nc4|cdf|zarr)/?$", re.I)
_ZARR_MARKS = ("zarr.json", ".zgroup")
_FOLDER_FORMATS = ("hdr.adf",)  # rasters that are folders


def open_inputs(paths: Sequence[str], settings: ImageSettings) -> list[Part]:
    """Plain rasters are opened together, since their names set their bands apart."""
    loose = {}
    if not (settings.scale or settings.offset) and any(map(sensor_of_file, paths)):
        from tesela.scene.products.loose import open_loose

        loose = open_loose(paths, settings.cloud_mask)
    paths = [path for path in paths if loose.get(path, True)]
    special = [loose.get(path) or _open_special(path, settings.cloud_mask) for path in paths]
    plain = [path for path, found in zip(paths, special, strict=True) if not found]
    bands = open_files(plain, len(settings.bands or ()))[1] if plain else []
    files = (
        part_of(path, native(bands[places[0]]), [bands[place] for place in places])
        for path, places in zip(plain, grouped(bands, lambda b: id(b.source)).values(), strict=True)
    )
    parts = [part for found in special for part in found or [next(files)]]
    return [replace(part, bands=tuple(with_roles(part.bands, settings.sensor))) for part in parts]


def part_of(path: str, grid: Grid, bands: Sequence[Band]) -> Part:
    on_grid = tuple(replace(band, native=grid) for band in bands)
    return Part(file_name(path), grid, on_grid, paths=(path,))


def _open_special(path: str, cloud_mask: bool) -> list[Part]:
    if os.path.basename(path) == "manifest.safe":
        path = os.path.dirname(path) or "."
    is_folder = os.path.isdir(path)
    if any(os.path.exists(os.path.join(path, mark)) for mark in _ZARR_MARKS) or (
        _CUBE.search(path) and os.path.exists(path)
    ):
        from tesela.scene.arrays import open_cube

        return [part_of(path, *open_cube(path))]
    if is_folder or (_PRODUCT.search(path) and os.path.exists(path)):
        from tesela.scene.products import open_products

        if (found := open_products(path, cloud_mask)) or not is_folder:
            return found
        if not any(Path(path, mark).exists() for mark in _FOLDER_FORMATS):
            raise ImageError(
                f"The folder {path} holds no Sentinel-2 or Landsat metadata among its files "
                f"({some(sorted(os.listdir(path)), 4) or 'none'}). Name the image's files instead."
            )
    elif _STAC.search(path.partition("?")[0] if is_remote(path) else path):
        from tesela.scene.products.stac import open_stac

        return open_stac(path, cloud_mask)
    return []
