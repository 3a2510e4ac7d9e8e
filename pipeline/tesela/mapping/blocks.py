"""Cut values into the compressed blocks of a raster and of its overviews."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import deflate  # ISA-L is twice as fast, but does not always give the same bytes
import numpy as np
from rasterio.windows import Window

BLOCK = 512
_DEFLATE_LEVEL = 1  # the next takes half as long again to save 2 %


class Piece(NamedTuple):
    """What a window has of one block of one band. A whole one is as the file will hold it."""

    level: int  # 0 for the raster itself; each overview halves the one before
    row: int  # in blocks
    column: int
    band: int
    top: int  # in pixels of the block
    left: int
    height: int
    width: int
    is_whole: bool
    data: bytes


@dataclass(frozen=True)
class Pyramid:
    """The bytes of a block depend on its values alone, however they were cut into windows."""

    shape: tuple[int, int]
    dtype: np.dtype
    nodata: float

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Of each level, down to one that fits a block."""
        halvings = max(math.ceil(math.log2(max(self.shape) / BLOCK)), 0)
        rows, columns = self.shape
        return [(-(-rows >> level), -(-columns >> level)) for level in range(halvings + 1)]

    def pieces(self, values: np.ndarray, window: Window) -> list[Piece]:
        """Of (rows, columns) or (bands, rows, columns). Where all is nodata there are none."""
        planes = values.reshape(-1, *values.shape[-2:])
        corner = int(window.row_off), int(window.col_off)
        return [p for band, plane in enumerate(planes) for p in self._cut(plane, 0, band, *corner)]

    def joined(self, parts: Iterable[Piece]) -> list[Piece]:
        """All the parts of a block as a whole one, with its share of the next overview."""
        block = self._blank()
        for part in parts:
            raw = deflate.zlib_decompress(part.data, part.height * part.width * block.itemsize)
            values = np.frombuffer(raw, block.dtype).reshape(part.height, part.width)
            block[part.top :, part.left :][: part.height, : part.width] = values
        top, left, (rows, columns) = part.row * BLOCK, part.column * BLOCK, self.shapes[part.level]
        return list(
            self._cut(block[: rows - top, : columns - left], part.level, part.band, top, left)
        )

    def _cut(self, plane: np.ndarray, level: int, band: int, y: int, x: int) -> Iterator[Piece]:
        """Only whole blocks go on to the next overview. The others do once they are joined."""
        shapes = self.shapes
        down, across = map(_spans, (y, x), plane.shape, shapes[level])
        for rows, columns in product(down, across):
            values = plane[rows.pixels, columns.pixels]
            if (np.isnan(values) if np.isnan(self.nodata) else values == self.nodata).all():
                continue
            if (is_whole := rows.is_whole and columns.is_whole) and values.size < BLOCK**2:
                values, edge = self._blank(), values
                values[: edge.shape[0], : edge.shape[1]] = edge
            raw = np.ascontiguousarray(values, self.dtype.newbyteorder("<"))
            data = bytes(deflate.zlib_compress(raw.data, _DEFLATE_LEVEL))
            place = level, rows.block, columns.block, band, rows.offset, columns.offset
            yield Piece(*place, raw.shape[0], raw.shape[1], is_whole, data)
        ys, xs = ([span.pixels for span in spans if span.is_whole] for spans in (down, across))
        if ys and xs and level + 1 < len(shapes):
            top, left = ys[0].start, xs[0].start
            half = _halved(plane[top : ys[-1].stop, left : xs[-1].stop])
            yield from self._cut(half, level + 1, band, (y + top) // 2, (x + left) // 2)

    def _blank(self) -> np.ndarray:
        return np.full((BLOCK, BLOCK), self.nodata, self.dtype.newbyteorder("<"))


class _Span(NamedTuple):
    """A block's share of a window, along one axis."""

    block: int
    offset: int  # within the block
    pixels: slice  # of the window
    is_whole: bool


def _spans(start: int, size: int, length: int) -> list[_Span]:
    spans = []
    for edge in range(start - start % BLOCK, start + size, BLOCK):
        first, last = max(edge, start), min(edge + BLOCK, start + size)
        is_whole = (first, last) == (edge, min(edge + BLOCK, length))
        spans.append(
            _Span(edge // BLOCK, first - edge, slice(first - start, last - start), is_whole)
        )
    return spans


def _halved(plane: np.ndarray) -> np.ndarray:
    """Codes are sampled, so that no class is made up. Floats are averaged, less the NaNs."""
    if plane.dtype.kind != "f":
        return plane[::2, ::2]
    if any(odd := [length % 2 for length in plane.shape]):
        plane = np.pad(plane, [(0, extra) for extra in odd], constant_values=np.nan)
    if not (missing := np.isnan(plane)).any():
        return _summed(plane * np.float32(0.25))
    with np.errstate(invalid="ignore"):
        shares = _summed((~missing).view(np.uint8)) * np.float32(0.25)
        means = _summed(np.where(missing, 0, plane) * np.float32(0.25)) / shares
    return np.where(shares > 0, means, np.float32(np.nan))  # the bits of 0 / 0 vary with the CPU


def _summed(plane: np.ndarray) -> np.ndarray:
    pairs = plane[::2] + plane[1::2]
    return np.asarray(pairs[:, ::2] + pairs[:, 1::2])
