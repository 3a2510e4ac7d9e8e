"""From the rasters that a product's metadata list, to its bands."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NoReturn
from xml.etree import ElementTree

import numpy as np
from rasterio.windows import Window

from tesela.errors import ImageError, some
from tesela.paths import file_name
from tesela.scene.bands import Band
from tesela.scene.files import RasterFile, open_file
from tesela.scene.parts import Part, finest
from tesela.scene.remote import is_remote
from tesela.scene.roles import role_of
from tesela.scene.views.masked import Mask

METADATA_BYTES = 64 * 2**20

_CONNECTIONS = 8
_LEAVE_OUT = "Supply it, or choose other bands with --bands."
_NO_MASK = "Supply it, or add --no-cloud-mask."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Asset:
    path: str
    unpack: Callable[[], str] | None = None
    layers: tuple[dict[str, Any], ...] = ({},)  # what the metadata say of each, as fields of Band
    mask: str | None = None  # its kind, if it is one

    def holding(self, **fields: Any) -> "Asset":
        return replace(self, layers=(fields,))


@dataclass(frozen=True)
class Unreadable:
    """Fails only if it is read, so that a model that does not use the band still runs."""

    message: str
    block = (1, 1)

    def read(self, layers: Sequence[int], window: Window) -> NoReturn:
        raise ImageError(self.message)


def product(label: str, taken: datetime | None, assets: Sequence[Asset]) -> Part:
    """Bands are named for their roles, so that every form of a product binds to the same model."""
    if all(asset.mask for asset in assets):
        raise ImageError(f"{label} holds none of its bands' files. Download them beside it.")
    with ThreadPoolExecutor(_CONNECTIONS if is_remote(assets[0].path) else 1) as pool:
        opened = list(zip(assets, pool.map(_open, assets), strict=True))
    bands = [band for asset, found in opened if not asset.mask for band in found]
    readable = [band for band in bands if band.native]
    if not readable:
        assert isinstance(bands[0].source, Unreadable)
        raise ImageError(bands[0].source.message)
    grid = finest([band for band in readable if band.role != "pan"] or readable)
    masks = [
        Mask.of(replace(band, native=band.native or grid), asset.mask)
        for asset, found in opened
        if asset.mask
        for band in found
    ]
    return Part(
        label,
        grid,
        tuple(replace(band, native=band.native or grid) for band in bands),
        tuple(masks),
        taken,
        is_product=True,
        paths=tuple(asset.path for asset in assets if os.path.exists(asset.path)),
    )


def _open(asset: Asset) -> list[Band]:
    try:
        found = open_file(asset.path, may_have_alpha=False)
        if len(found) < len(asset.layers):
            raise ImageError(f"{file_name(asset.path)} has fewer bands than its metadata list.")
        assert isinstance(found[0].source, RasterFile)
        source: Any = replace(found[0].source, unpack=asset.unpack)
    except ImageError as error:
        what = "The cloud mask" if asset.mask else f"The band {asset.layers[0].get('name')}"
        remedy = _NO_MASK if asset.mask else _LEAVE_OUT
        source = Unreadable(f"{what} is missing. {str(error).rstrip('.')}. {remedy}")
        found = [Band(source, 0, file_name(asset.path), np.dtype(np.uint16))] * len(asset.layers)
    listed = list(asset.layers)
    if len(asset.layers) == 1 < len(found) and not asset.mask:  # the metadata do not list them
        name = asset.layers[0]["name"]
        listed = [asset.layers[0] | {"name": b.name or f"{name}_{b.layer + 1}"} for b in found]
    bands = [
        replace(band, source=source, **said) for band, said in zip(found, listed, strict=False)
    ]
    return [
        replace(
            band, role=role_of(band.name), may_have_fill=band.may_have_fill and band.nodata is None
        )
        for band in bands
    ]


def note_absent(label: str, names: Sequence[str]) -> None:
    if names:
        log.warning(f"{label} lacks the files of {some(names, 13)}, and is read without them.")


def note_unmasked(label: str) -> None:
    log.warning(f"{label} has no cloud mask that Tesela reads. If it is cloudy, give a --mask.")


def within_limit(content: bytes, name: str) -> bytes:
    if len(content) > METADATA_BYTES:
        raise ImageError(f"{name} is over {METADATA_BYTES:,} bytes, too large for metadata.")
    return content


def parse_xml(content: bytes, name: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise ImageError(f"{name} is damaged: {error}. Download it again.") from None
