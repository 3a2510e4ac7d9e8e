"""Compressed files whose strips are so large that no tile can afford to decode one."""

import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from rasterio.io import DatasetReader

from tesela.errors import ImageError
from tesela.paths import as_typed
from tesela.redaction import redacted
from tesela.scene.rasters import dtypes_of
from tesela.scene.tiff_index import read_index

_HUGE_BYTES = 32 * 2**20
_COPIES = 3  # while it is decoded: the compressed bytes, GDAL's strip, and the array

Decoded = tuple[np.ndarray, np.ndarray | None]  # all the layers, and the mask


@dataclass
class WholeFile:
    """A file that is decoded once, by the first thread that needs it, and then kept."""

    path: str
    size: int  # in bytes, decoded
    _decoded: Decoded | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def if_needed(cls, path: str, dataset: DatasetReader) -> "WholeFile | None":
        row = dataset.width * sum(dtype.itemsize for dtype in dtypes_of(dataset))
        rows, columns = dataset.block_shapes[0]
        is_striped = dataset.driver == "GTiff" and dataset.compression and columns == dataset.width
        if not is_striped or row * dataset.height < _HUGE_BYTES:
            return None
        if rows == 1 and (index := read_index(path)):  # GDAL shows a lone strip of bytes as rows
            rows = index.block[0]
        is_huge = row * rows >= _HUGE_BYTES and 2 * rows >= dataset.height
        return cls(path, row * dataset.height) if is_huge else None

    def decoded(self, decode: Callable[[], Decoded]) -> Decoded:
        with self._lock:
            self._decoded = self._decoded or decode()
            return self._decoded

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process decodes the file for itself."""
        return WholeFile, (self.path, self.size)


def whole_files(sources: Iterable[object]) -> list[WholeFile]:
    """Those of these sources that are kept whole, each once."""
    files = (getattr(source, "whole", None) for source in sources)
    return list({id(file): file for file in files if file}.values())


def require_room(sources: Iterable[object], memory: int) -> None:
    files = whole_files(sources)
    if not files:
        return
    largest = max(files, key=lambda file: file.size)
    needed = sum(file.size for file in files) + (_COPIES - 1) * largest.size
    if needed > memory:
        path = redacted(largest.path)
        names = as_typed(path, f"{os.path.splitext(os.path.basename(path))[0]}_tiled.tif")
        others = f", like {len(files) - 1} more of the files" if len(files) > 1 else ""
        raise ImageError(
            f"{path} is compressed as one strip{others}, so it can only be decoded whole. "
            f"Give --memory {-(-needed // 2**20)}MiB or more, or re-tile it: "
            f"gdal_translate -co TILED=YES -co COMPRESS=DEFLATE -co BIGTIFF=IF_SAFER {names}"
        )
