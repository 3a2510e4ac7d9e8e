"""Where a TIFF's blocks lie in the file, which GDAL tells only one block at a time."""

import logging
import math
import os
from typing import NamedTuple

import numpy as np

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # odd tags are GDAL's to judge


class Index(NamedTuple):
    block: tuple[int, int]  # rows and columns
    offsets: np.ndarray  # (planes, rows, columns) of blocks
    sizes: np.ndarray  # 0 for a block that was never written


def read_index(path: str) -> Index | None:
    """None unless it is a local file with a sound index. GDAL mends or refuses the others."""
    import tifffile

    if not os.path.isfile(path):
        return None
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            block = page.tilelength or page.rowsperstrip, page.tilewidth or page.imagewidth
            counts = math.ceil(page.imagelength / block[0]), math.ceil(page.imagewidth / block[1])
            tables = page.dataoffsets, page.databytecounts
            return Index(block, *(np.reshape(x, (page.shaped[0], *counts)) for x in tables))
    except (ValueError, IndexError, ZeroDivisionError, tifffile.TiffFileError):
        return None
