"""A band of a scene, and where its pixels come from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from typing import Protocol

import numpy as np
from rasterio.windows import Window

from tesela.scene.grid import Grid

# Software stores the ends of float32's range as nodata, rounded in several ways.
_FLOAT32_END = 3.4e38

Validity = np.ndarray | None  # None where every pixel is valid
Layers = tuple[np.ndarray | list[np.ndarray], Validity | list[Validity]]


class Source(Protocol):
    """A file or an array that holds bands."""

    @property
    def block(self) -> tuple[int, int]:
        """The rows and columns that are decoded together."""

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        """The stored (layers, rows, columns), and the source's own mask of valid pixels if any.

        A view of other bands gives a list of masks, one a layer, which already allow for nodata.
        """


@dataclass(frozen=True)
class Band:
    source: Source = field(repr=False)  # which may hold a signed URL
    layer: int  # its place in the source, from 0
    origin: str  # how to point the user to it
    dtype: np.dtype
    name: str | None = None
    file_tag: str | None = None  # what sets its file's name apart from the other files'
    nodata: float | None = None
    may_have_fill: bool = True  # nothing says which of its pixels are nodata
    scale: float = 1.0
    offset: float = 0.0
    scaled_by_user: bool = False
    nodata_by_user: bool = False
    masked: bool = False  # by a product's cloud mask, or the user's
    role: str | None = None  # what it measures, whatever the sensor calls it: see `roles.py`
    date: datetime | None = None  # set only in a time series, where bands of one name form a series
    categorical: bool = False  # its values are codes, and are never interpolated or averaged
    native: Grid | None = field(default=None, compare=False)  # the grid that it is stored on

    def __str__(self) -> str:
        if self.date is None:
            return f"{self.name} ({self.origin})" if self.name else self.origin
        clock = "" if self.date.time() == time() else f" {self.date:%H:%M:%S}"
        return f"{self.name} on {self.date:%Y-%m-%d}{clock} ({self.origin})"

    @property
    def is_imagery(self) -> bool:
        """Whether a sensor took it, as opposed to elevation or codes."""
        return not self.categorical and self.role != "elevation"

    def usable(self, raw: np.ndarray) -> np.ndarray | None:
        """Which stored values are data; None where all must be."""
        if raw.dtype.kind != "f":
            if self.nodata is None or not float(self.nodata).is_integer():
                return None
            return np.asarray(raw != int(self.nodata))
        usable: np.ndarray = np.abs(raw) < min(_FLOAT32_END, np.finfo(raw.dtype).max)
        if self.nodata is not None and abs(self.nodata) < _FLOAT32_END:
            usable &= raw != raw.dtype.type(self.nodata)
        return usable
