"""Tell from a raster's index, without reading a pixel, where it stores nothing."""

import os
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from tesela.errors import ImageError
from tesela.scene.tiff_index import read_index


def unwritten(dataset: DatasetReader, windows: Sequence[Window]) -> np.ndarray:
    """For each window, whether it is known to lie between a VRT's sources or a TIFF's blocks."""
    if dataset.driver == "VRT":
        return beside(windows, _placed(dataset))
    if dataset.driver == "GTiff":
        return _without_blocks(dataset.name, windows)
    return np.zeros(len(windows), bool)


def beside(windows: Sequence[Window], reaches: Iterable[Window]) -> np.ndarray:
    """For each window, whether it meets none of the reaches."""
    starts, sizes = np.array([w.flatten() for w in windows]).reshape(-1, 2, 2).transpose(1, 2, 0)
    ends, clear = starts + sizes, np.ones(len(windows), bool)
    for left, top, width, height in {reach.flatten() for reach in reaches}:
        across = (starts[0] < left + width) & (ends[0] > left)
        clear &= ~(across & (starts[1] < top + height) & (ends[1] > top))
    return clear


def _placed(vrt: DatasetReader) -> list[Window]:
    """Where the sources lie, with a pixel to spare. Any but a plain mosaic may fill the grid."""
    root = ElementTree.fromstring(vrt.tags(ns="xml:VRT")["xml:VRT"])
    rectangles = [source.find("DstRect") for source in root.iterfind(".//*[SourceFilename]")]
    places = [rectangle.attrib for rectangle in rectangles if rectangle is not None]
    is_computed = any(
        "subClass" in part.attrib or part.tag == "ArraySource" for part in root.iter()
    )
    if is_computed or len(places) < len(rectangles):
        return [Window(0, 0, vrt.width, vrt.height)]
    sides = ([float(place[key]) for key in ("xOff", "yOff", "xSize", "ySize")] for place in places)
    return [Window(x - 1, y - 1, width + 2, height + 2) for x, y, width, height in sides]


def _without_blocks(path: str, windows: Sequence[Window]) -> np.ndarray:
    """A file that ends before a block that the windows need is refused."""
    if not (index := read_index(path)):
        return np.zeros(len(windows), bool)
    (block, offsets, sizes), length = index, os.path.getsize(path)
    # Some software overstates the size of the last block, and GDAL reads it all the same.
    stored, lost, found = sizes.max(axis=0), offsets.max(axis=0) >= length, []
    for window in windows:
        spans = zip(window.toranges(), block, strict=True)
        near = tuple(
            slice(int(start // side), int(-(-stop // side))) for (start, stop), side in spans
        )
        if lost[near].any():
            raise ImageError(
                f"Cannot read {path}: it is cut short, at {length:,} of at least "
                f"{(offsets + sizes).max():,} bytes. Copy or download it again."
            )
        found.append(not stored[near].any())
    return np.array(found, bool)
