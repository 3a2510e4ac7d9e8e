"""The files of a product, whether in a folder, a zip or a tar."""

import atexit
import os
import posixpath
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Condition
from typing import IO
from uuid import uuid4

from cachetools import cached

from tesela.errors import ImageError
from tesela.scene.products.assets import METADATA_BYTES, Asset, within_limit

_DEPTH = 2  # folders above a product's metadata, as when an archive is unpacked into its own name
_MEMBER_BYTES = 8 * 2**30
_FAULTS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error)


@dataclass(frozen=True)
class Store:
    path: str
    kind: str  # folder, zip or tar
    members: tuple[str, ...]  # of a folder, those near its top
    compressed: frozenset[str] = frozenset()

    @classmethod
    def of(cls, path: str) -> "Store":
        """A metadata file stands for its folder, with no other product in it."""
        lower = path.lower()
        with _reading(path):
            if os.path.isdir(path):
                found = (
                    p for depth in range(_DEPTH + 1) for p in Path(path).glob("*/" * depth + "*")
                )
                return cls(path, "folder", tuple(p.relative_to(path).as_posix() for p in found))
            if lower.endswith(".zip"):
                with zipfile.ZipFile(path) as archive:
                    packed = (info.filename for info in archive.infolist() if info.compress_type)
                    return cls(path, "zip", tuple(archive.namelist()), frozenset(packed))
            if lower.endswith((".tar", ".tar.gz", ".tgz")):
                with tarfile.open(path) as tar:
                    names = tuple(posixpath.normpath(info.name) for info in tar if info.isfile())
                return cls(path, "tar", names, frozenset(() if lower.endswith(".tar") else names))
        return cls(os.path.dirname(path), "folder", (os.path.basename(path),))

    def find(self, pattern: re.Pattern[str]) -> list[str]:
        """Of members that differ only in their extension, one. macOS's shadow files are none."""
        found = (m for m in sorted(self.members) if pattern.search(m) and "/._" not in f"/{m}")
        return list({posixpath.splitext(member)[0]: member for member in found}.values())

    def has(self, member: str) -> bool:
        if self.kind == "folder":
            return os.path.isfile(self.address(member))
        return member in self.members

    def address(self, member: str) -> str:
        """What GDAL calls a member."""
        if self.kind == "folder":
            return os.path.join(self.path, member)
        return f"/vsi{self.kind}/{{{os.path.abspath(self.path)}}}/{member}"

    def read(self, member: str) -> bytes:
        with _reading(self.path), self._open(member) as file:
            return within_limit(file.read(METADATA_BYTES + 1), member)

    def asset(self, member: str) -> Asset:
        """GDAL would inflate a compressed member from its start for every block."""
        unpack = (
            partial(_unpacked, self, member, uuid4().hex) if member in self.compressed else None
        )
        return Asset(self.address(member), unpack)

    @contextmanager
    def _open(self, member: str) -> Iterator[IO[bytes]]:
        if self.kind == "folder":
            with open(self.address(member), "rb") as file:
                yield file
        elif self.kind == "zip":
            with zipfile.ZipFile(self.path) as archive, archive.open(member) as packed:
                yield packed
        else:
            with tarfile.open(self.path) as tar:
                info = next(each for each in tar if posixpath.normpath(each.name) == member)
                found = tar.extractfile(info)
                assert found
                yield found


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise ImageError(f"Cannot read {path}: {reason}. Is it all there?") from None


@cached({}, key=lambda store, member, key: key, condition=Condition())
def _unpacked(store: Store, member: str, key: str) -> str:
    """A copy that lasts as long as the process."""
    folder = tempfile.mkdtemp(prefix="tesela-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = os.path.join(folder, posixpath.basename(member))
    with _reading(store.path), store._open(member) as packed, open(copy, "wb") as file:
        while file.write(packed.read(2**20)):
            if file.tell() > _MEMBER_BYTES:
                raise ImageError(f"{member} in {store.path} is over 8 GiB. Unpack it yourself.")
    return copy
