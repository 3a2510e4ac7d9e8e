"""The identity of files and settings: work may be reused only while it stays the same."""

import hashlib
import os
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from datetime import date
from pathlib import Path, PurePath
from xml.etree import ElementTree

import numpy as np
import rasterio
from pydantic import BaseModel
from rasterio.errors import RasterioError

from tesela import __version__
from tesela.paths import is_plain_path

_ARCHIVE = re.compile(r"/vsi(?:zip|tar|gzip)/\{?(.+?\.(?:zip|tar\.gz|tar|tgz|gz))\b", re.I)
# Their objects hold their own data, so a pickle says all that there is to say.
_SELF_CONTAINED = ("affine", "numpy", "pyproj", "rasterio", "scipy", "shapely")


class _UnknownError(Exception):
    pass


def fingerprint(files: Iterable[str | Path], settings: object = None) -> str | None:
    """A digest, or None if a change could go unseen: in a URL, say, or a lazy array.

    A file, or a folder with all that is in it, is known by its place, size and times. `settings`
    are plain values, arrays and Tesela's own objects, less the fields that take no part in
    comparison. An object with a method `fingerprint` speaks for itself.
    """
    try:
        stamps = [stamp for path in sorted(map(str, files)) for stamp in _stamps(path)]
        return _digest((__version__, repr(stamps), settings), {}).hex()
    except _UnknownError:
        return None


def _stamps(name: str) -> Iterator[tuple[object, ...]]:
    name = archive[1] if (archive := _ARCHIVE.match(name)) else name
    if not os.path.exists(name):
        if archive or not is_plain_path(name):
            raise _UnknownError
        yield name, "absent"
        return
    path = Path(name).resolve()
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        if file.name.endswith(".aux.xml"):
            with suppress(OSError, ElementTree.ParseError):
                if said := _less_statistics(_less_own_names(file)):
                    yield str(file), said
                continue
        status = file.stat()  # a copy can keep the old time of modification, but not of change
        yield str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _less_own_names(side_file: Path) -> ElementTree.Element:
    """Whenever GDAL writes a side file, it repeats there the names that a GeoTIFF has itself."""
    root, raster = ElementTree.parse(side_file).getroot(), str(side_file).removesuffix(".aux.xml")
    if named := root.findall("PAMRasterBand[Description]"):
        alone = {"driver": "GTiff", "GEOREF_SOURCES": "INTERNAL"}  # without its side file
        with suppress(RasterioError), rasterio.open(raster, **alone) as dataset:
            own = {str(band): name for band, name in enumerate(dataset.descriptions, 1)}
            for band in named:
                if band.findtext("Description") == own.get(band.get("band", "")):
                    band[:] = [part for part in band if part.tag != "Description"]
    return root


def _less_statistics(element: ElementTree.Element) -> tuple[object, ...]:
    """What GDAL's side file says, but for what QGIS adds by merely showing the raster."""
    if element.tag == "Histograms" or element.get("key", "").startswith("STATISTICS_"):
        return ()
    inner = list(filter(None, map(_less_statistics, element)))
    if not inner and (len(element) or element.tag == "PAMRasterBand"):
        return ()
    return element.tag, element.attrib, (element.text or "").strip(), inner


def _digest(value: object, seen: dict[int, tuple[object, bytes]]) -> bytes:
    """Bands share their sources, so each object is digested once."""
    if id(value) not in seen:
        digest = hashlib.sha256(type(value).__qualname__.encode())
        content = _content(value)
        for part in content if isinstance(content, list) else ():
            digest.update(_digest(part, seen))
        digest.update(b"" if isinstance(content, list) else content)
        seen[id(value)] = value, digest.digest()
    return seen[id(value)][1]


def _content(value: object) -> list[object] | bytes | memoryview:
    """The values that a value is made of, or else its bytes."""
    package = type(value).__module__.partition(".")[0]
    if isinstance(value, str | bytes | int | float | date | PurePath | type | np.dtype | None):
        return repr(value).encode()
    if isinstance(value, memoryview):
        return value
    if isinstance(value, np.ndarray):
        flat = value.ravel()
        return [value.dtype, value.shape, list(flat) if flat.dtype == "O" else flat.view("u1").data]
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping | BaseModel):
        return list(dict(value).items())
    if package in _SELF_CONTAINED:
        return pickle.dumps(value)
    if package != "tesela":
        raise _UnknownError
    if hasattr(value, "fingerprint"):
        if (own := value.fingerprint()) is None:
            raise _UnknownError
        return [own]
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value) if field.compare]
    if type(value).__reduce__ is not object.__reduce__:
        return list(value.__reduce__())
    return [vars(value)]
