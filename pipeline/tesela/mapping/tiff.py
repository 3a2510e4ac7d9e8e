"""Lay compressed blocks into a Cloud-Optimized GeoTIFF: all the directories, then the data."""

import math
import struct
from collections.abc import Sequence
from io import BytesIO
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from tesela.mapping.blocks import BLOCK, Pyramid
from tesela.mapping.journal import Journal

_CLASSIC_BYTES = 2**32
_PLACE_AND_METADATA = (33550, 33922, 34264, 34735, 34736, 34737, 42112)  # GeoTIFF's tags, GDAL's
_NODATA = 42113
# GDAL's account of the layout: https://gdal.org/drivers/raster/cog.html#header-ghost-area
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
_GHOST = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%b" % (len(_LAYOUT), _LAYOUT)
_BLOCK_OVERHEAD = 16  # its leader, trailer, offset and size


def write_cog(path: Path, template: bytes, pyramid: Pyramid, journal: Journal) -> None:
    """`template` is a GeoTIFF of any size, with the bands and tags that this one is to have.

    A block of nodata alone takes no room, as GDAL's SPARSE_OK has it.
    """
    with tifffile.TiffFile(BytesIO(template)) as tiff:
        tables = _write_directories(path, tiff.pages.first, pyramid, journal.size())
    with path.open("ab") as file:
        end = file.tell()
        for level in reversed(range(len(tables))):
            for row, column, band, data in journal.blocks(level):
                tables[level][:, band, row, column] = end + 4, len(data)
                end += file.write(struct.pack("<I", len(data)) + data + data[-4:])
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page, (offsets, sizes) in zip(list(tiff.pages), tables, strict=True):
            for name, values in (("TileOffsets", offsets), ("TileByteCounts", sizes)):
                page.aspage().tags[name].overwrite(values.ravel().tolist())


def _write_directories(
    path: Path, template: tifffile.TiffPage, pyramid: Pyramid, data_bytes: int
) -> list[np.ndarray]:
    """Gives each level's table of offsets and sizes, by band, row and column, to be filled in."""
    bands = template.samplesperpixel
    counts = [(bands, *(-(-side // BLOCK) for side in shape)) for shape in pyramid.shapes]
    overhead = sum(_BLOCK_OVERHEAD * math.prod(c) + template.parent.filehandle.size for c in counts)
    is_big = data_bytes + overhead + 2**20 > _CLASSIC_BYTES
    with path.open("wb") as file, tifffile.TiffWriter(file, bigtiff=is_big, byteorder="<") as tiff:
        tiff.filehandle.write(_GHOST)
        for level, (shape, count) in enumerate(zip(pyramid.shapes, counts, strict=True)):
            tiff.write(
                repeat(b"", math.prod(count)),
                shape=(bands, *shape) if bands > 1 else shape,
                dtype=pyramid.dtype,
                tile=(BLOCK, BLOCK),
                compression="zlib",
                photometric="minisblack" if template.colormap is None else "palette",
                colormap=template.colormap,
                planarconfig="separate" if bands > 1 else None,
                subfiletype=int(level > 0),
                extratags=_tags(template, (_NODATA, *(() if level else _PLACE_AND_METADATA))),
                metadata=None,
                software=False,
            )
    return [np.zeros((2, *count), np.int64) for count in counts]


def _tags(page: tifffile.TiffPage, codes: Sequence[int]) -> list[Any]:
    """As they are stored, less the padding of text, which GDAL would warn of."""
    tags: list[Any] = [page.tags[code].astuple() for code in codes if code in page.tags]
    return [
        (code, kind, count, value.rstrip(b"\0") if kind == tifffile.DATATYPE.ASCII else value)
        for code, kind, count, value, _ in tags
    ]
