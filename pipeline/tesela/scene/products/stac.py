"""STAC items and item collections, of versions 0.7 to 1.1, with assets here or on a server."""

import json
import logging
import os
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from tesela.errors import ImageError
from tesela.paths import file_name
from tesela.scene.parts import Part
from tesela.scene.products.assets import METADATA_BYTES, Asset, note_unmasked, product, within_limit
from tesela.scene.products.landsat import METADATA, Mtl
from tesela.scene.remote import fetch, is_remote
from tesela.scene.roles import role_of
from tesela.scene.sensors import CLOUD_LAYERS, SENSORS, band_number, quality_layer
from tesela.settings.image import naive_utc

Json = dict[str, Any]

_NO_DATA_ROLES = {"thumbnail", "overview", "visual", "metadata"}
_LANDSAT_LEVEL2 = {"_SR_B": (2.75e-5, -0.2), "_ST_B": (0.00341802, 149.0)}  # in all of Collection 2
_FIRST_WITH_OFFSET = 4.0  # Sentinel-2's processing baseline

log = logging.getLogger(__name__)


def open_stac(path: str, cloud_mask: bool) -> list[Part]:
    try:
        content = json.loads(_read(path))
        items = content["features"] if content["type"] == "FeatureCollection" else [content]
        if not items or any(item["type"] != "Feature" for item in items):
            raise ValueError("it holds no items")
        if any(link.get("rel") == "next" for link in content.get("links", ())):
            log.warning(f"{path} is one page of a search. Further pages are not read.")
        parts = [_Item(item, path).open(cloud_mask) for item in items]
    except ImageError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ImageError(f"{path} is no STAC item or item collection: {reason}.") from None
    return [replace(part, paths=(path, *part.paths)) for part in parts]


def _read(path: str) -> bytes:
    if is_remote(path):
        return within_limit(fetch(path, METADATA_BYTES + 1), path)
    try:
        with open(path, "rb") as file:
            return within_limit(file.read(METADATA_BYTES + 1), path)
    except OSError as error:
        raise ImageError(f"Cannot read {path}: {error.strerror}.") from None


class _Item:
    def __init__(self, item: Json, path: str) -> None:
        self.label, self.path = str(item.get("id", file_name(path))), path
        self.properties, self.assets = item["properties"], item["assets"]
        platform = self.properties.get("platform") or self.properties.get("eo:platform") or ""
        platform = platform.lower().replace("_", "-").rstrip("abcd")
        is_mss = "mss" in self.properties.get("instruments", ())
        self.sensor = "landsat-mss" if is_mss and platform in SENSORS else platform
        self.roles = SENSORS.get(self.sensor, {})

    def open(self, cloud_mask: bool) -> Part:
        """Of the assets that hold one band at several sizes or in several formats, the finest."""
        chosen: dict[str, Asset] = {}
        for key, asset in sorted(self.assets.items(), key=_coarseness):
            if _is_raster(asset) and (found := self._asset(key, asset)):
                chosen.setdefault(found.mask or found.layers[0]["name"], found)
        masks = [chosen.pop(kind) for kind in CLOUD_LAYERS if kind in chosen]
        if self.roles and chosen.keys() & self.roles.values():
            bands = [chosen[role] for role in self.roles.values() if role in chosen]
        else:
            order = [self._address(asset) for asset in self.assets.values()]
            bands = sorted(chosen.values(), key=lambda asset: order.index(asset.path))
        if not bands:
            raise ImageError(f"The STAC item {self.label} has no asset that is a raster of data.")
        if cloud_mask and self.roles and not masks:
            note_unmasked(self.label)
        taken = self.properties.get("datetime") or self.properties.get("start_datetime")
        part = product(self.label, taken and naive_utc(taken), bands + masks * cloud_mask)
        if self.roles and all(band.scale == 1 and band.dtype.kind != "f" for band in part.bands):
            log.warning(
                f"{self.label} states no scaling. For reflectance, give --scale and --offset."
            )
        return part

    def _asset(self, key: str, asset: Json) -> Asset | None:
        if kind := quality_layer(key):
            return Asset(self._address(asset), mask=kind) if kind in CLOUD_LAYERS else None
        lists = [asset.get(name) or [] for name in ("bands", "eo:bands", "raster:bands")]
        layers = []
        for place in range(max(1, *map(len, lists))):
            said = _unprefixed(asset)
            for entry in (each[place] for each in lists if place < len(each)):
                said |= _unprefixed(
                    self.properties["eo:bands"][entry] if isinstance(entry, int) else entry
                )
            is_alone = all(len(each) <= 1 for each in lists)
            layers.append(self._layer(said, key if is_alone else f"{key}_{place + 1}", is_alone))
        return Asset(self._address(asset), layers=tuple(layers))

    def _layer(self, said: Json, key: str, is_alone: bool) -> Json:
        number = band_number(said.get("name")) or band_number(key) or ""
        role = self.roles.get(number) or role_of(key) or role_of(said.get("common_name"))
        if role == "nir08" and self.sensor.startswith("landsat"):
            role = "nir"
        layer: Json = {"name": role or (key if is_alone else said.get("name", key))}
        if number := {role: number for number, role in self.roles.items()}.get(role or "", ""):
            layer |= {"file_tag": f"b{number}", "nodata": 0}
        if said.get("nodata") is not None:
            layer["nodata"] = float(said["nodata"])
        if "classes" in said or "bitfields" in said:
            layer["categorical"] = True
        if scaling := self._scaling(said, number):
            layer["scale"], layer["offset"] = scaling
        return layer

    def _scaling(self, said: Json, number: str) -> tuple[float, float] | None:
        """As the product itself would give it. None leaves it to the file."""
        stated = None
        if "scale" in said or "offset" in said:
            stated = float(said.get("scale", 1)), float(said.get("offset", 0))
        if not number or "float" in said.get("data_type", ""):
            return stated
        if self.sensor == "sentinel-2":
            baseline = self.properties.get("s2:processing_baseline")
            if baseline and not stated:
                stated = 1e-4, -0.1 if float(baseline) >= _FIRST_WITH_OFFSET else 0.0
            if stated and self.properties.get("earthsearch:boa_offset_applied"):
                return stated if "jp2" in said.get("type", "") else (stated[0], 0.0)
            return stated
        for mark, scaling in _LANDSAT_LEVEL2.items():
            if mark in file_name(said["href"]):
                return stated or scaling
        return self._mtl.scaling(number) if "_L1" in said["href"] and self._mtl else stated

    @cached_property
    def _mtl(self) -> Mtl | None:
        """Level-1 reflectance depends on the Sun's height, which `raster:bands` leaves out."""
        paths = (self._address(asset) for asset in self.assets.values())
        path = next((path for path in paths if METADATA.search(file_name(path))), None)
        return Mtl(_read(path), file_name(path)) if path else None

    def _address(self, asset: Json) -> str:
        href = str(asset["href"])
        if is_remote(self.path) or is_remote(href):
            return href if is_remote(href) else urljoin(self.path, href)
        if href.startswith("file:"):
            return url2pathname(urlsplit(href).path)
        return os.path.normpath(os.path.join(os.path.dirname(self.path), href))


def _is_raster(asset: Json) -> bool:
    kind = asset.get("type") or os.path.splitext(file_name(asset["href"]))[1].lower()
    return ("tif" in kind or "jp2" in kind) and not _NO_DATA_ROLES & set(asset.get("roles") or ())


def _coarseness(entry: tuple[str, Json]) -> tuple[int, int, str]:
    """Without sizes to go by, 'red' comes before 'red_20m' and 'red-jp2'."""
    key, asset = entry
    return -(asset.get("proj:shape") or [0])[0], len(key), key


def _unprefixed(fields: Json) -> Json:
    """STAC 1.1 writes `raster:scale` where 1.0 writes `scale`."""
    return {key.rpartition(":")[2]: value for key, value in fields.items()}
