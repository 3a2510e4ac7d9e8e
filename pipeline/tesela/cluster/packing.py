"""Pickle work so that it means the same in another process, with another working folder."""

import io
import os
import pickle
import re
import zlib
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, is_dataclass
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import cloudpickle
import rasterio

from tesela.engine import Engine
from tesela.scene.remote import is_remote

Stamp = tuple[int, int] | None

# Where a file's name may start in one of GDAL's: a.tif, NETCDF:"a.nc":red, /vsizip/a.zip/b.tif
_STARTS = re.compile(r'^|://|[:"{]|/vsi(?:zip|tar|gzip)/')
_ENDS = re.compile(r'[/\\:"!}]|$')
_GDAL_OPTION = re.compile(r"(GDAL|CPL|VSI|GTIFF|AWS|GS|AZURE)_(?!CACHEMAX)")
_SECRET = re.compile("KEY|SECRET|TOKEN|PASS|PWD|AUTH|BEARER|HEADER|COOKIE|CRED|STRING|SAS|PROXY")
_OF_THIS_MACHINE = re.compile("(DATA|PATH|DIR|FILE|CERT|BUNDLE|CAINFO)$")

_engine_keys: WeakKeyDictionary[Engine, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class Parcel:
    """Engines travel apart from the work, so that a worker can keep one from scene to scene."""

    key: str
    content: bytes
    engines: dict[str, Engine]
    files: dict[str, Stamp]  # that the work reads

    @classmethod
    def of(cls, work: Any) -> "Parcel":
        pickler = _WithoutEngines(content := io.BytesIO())
        pickler.dump(work)
        files = {path: stamp(path) for path in pickler.paths if os.path.exists(path)}
        return cls(uuid4().hex, content.getvalue(), pickler.engines, files)


@dataclass(frozen=True)
class Portable:
    """Work for a graph that the user computes, on any scheduler."""

    work: Callable[..., Any]
    options: dict[str, Any]

    def perform(self, tile: Any) -> Any:
        with rasterio.Env(**self.options):
            return self.work(tile)

    def __reduce__(self) -> tuple[Any, ...]:
        _Anchoring(content := io.BytesIO()).dump(self.work)
        return _unpack, (content.getvalue(), self.options)


def _unpack(content: bytes, options: dict[str, Any]) -> Portable:
    return Portable(pickle.loads(content), options)


class _Anchoring(cloudpickle.Pickler):
    """Makes the `path` of every dataclass absolute. That is how all sources name their files."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.paths: set[str] = set()

    def reducer_override(self, item: Any) -> Any:
        if not (is_dataclass(type(item)) and isinstance(getattr(item, "path", None), str)):
            return super().reducer_override(item)
        object.__setattr__(moved := copy(item), "path", path := anchored(item.path))
        self.paths.add(path)
        return moved.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


class _WithoutEngines(_Anchoring):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.engines: dict[str, Engine] = {}

    def persistent_id(self, item: Any) -> str | None:
        if not isinstance(item, Engine):
            return None
        self.engines[key := _engine_keys.setdefault(item, uuid4().hex)] = item
        return key


def anchored(path: str) -> str:
    """A path, or a name of GDAL's with a path inside, that holds in any working folder."""
    if is_remote(path):
        return path
    if os.path.exists(path or os.curdir):
        return os.path.join(os.getcwd(), path)
    for start in (found.end() for found in _STARTS.finditer(path)):
        if os.path.exists(_ENDS.split(path[start:])[0]):
            return path[:start] + os.path.join(os.getcwd(), path[start:])
    return path


def stamp(path: str) -> Stamp:
    """Tells a file from another of its name, but not from a copy. A folder has none."""
    if os.path.isdir(path):
        return None
    with open(path, "rb") as file:
        file.seek((size := os.path.getsize(path)) // 2)
        return size, zlib.crc32(file.read(4096))


def gdal_options() -> dict[str, Any]:
    """GDAL's settings here, less credentials and places, of which each worker has its own."""
    options = {key: value for key, value in os.environ.items() if _GDAL_OPTION.match(key)}
    options |= rasterio.env.getenv() if rasterio.env.hasenv() else {}
    return {
        key: value
        for key, value in options.items()
        if not (_SECRET.search(key.upper()) or _OF_THIS_MACHINE.search(key.upper()))
    }
