"""The files that a dataset is made of."""

import os
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import rasterio
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from tesela.scene.remote import is_remote

_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")
_ONE_FILE = (".gpkg", ".geojson", ".csv", ".txt", ".tesela", ".json", ".zip", ".tar", ".gz")
# The files of these drivers only point to data, in ways that GDAL does not list.
_POINTERS = ("DAAS", "EEDAI", "GTI", "OGCAPI", "STACIT", "STACTA", "WCS", "WMS", "WMTS")


def parts_of(path: str | Path) -> set[str]:
    """Every file that a dataset is made of: a Shapefile's siblings, a VRT's sources, and so on."""
    parts, waiting = set(), [str(path)]
    while waiting:
        if (part := waiting.pop()) in parts or is_remote(part):
            continue
        parts.add(part)
        stem, suffix = os.path.splitext(part)
        if suffix.lower() == ".shp":
            parts |= {stem + case(s) for s in _SHAPEFILE_PARTS for case in (str.lower, str.upper)}
        elif suffix.lower() not in _ONE_FILE:
            with suppress(RasterioError), rasterio.open(part) as dataset:
                waiting += dataset.files
    return parts


def stored_in(path: str) -> set[str] | None:
    """Every file that a raster's pixels come from, or None if they may come from elsewhere."""
    opened, files, waiting = set(), set(), [path]
    while waiting:
        if (name := waiting.pop()) in opened:
            continue
        if is_remote(name):
            return None
        opened.add(name)
        try:
            with rasterio.open(name) as dataset:
                if dataset.driver in _POINTERS or not dataset.files:
                    return None
                files.update(dataset.files)
                waiting += dataset.files + _unlisted_sources(dataset)
        except RasterioError:
            if name not in files and not os.path.isfile(name):  # no side file, nor raw pixels
                return None
            files.add(name)
    return files


def _unlisted_sources(dataset: DatasetReader) -> list[str]:
    """A VRT lists only the sources that are plain files, and not those of its mask."""
    if dataset.driver != "VRT":
        return []
    root = ElementTree.fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"])
    folder = os.path.dirname(dataset.name)
    return [
        os.path.join(folder if source.get("relativeToVRT") == "1" else "", source.text or "")
        for source in (*root.iter("SourceFilename"), *root.iter("SourceDataset"))
    ]
