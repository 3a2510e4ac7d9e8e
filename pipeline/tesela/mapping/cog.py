"""Gather a raster tile by tile, from any thread, and finish it as a Cloud-Optimized GeoTIFF."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.io import MemoryFile
from rasterio.windows import Window

from tesela.legend import Legend
from tesela.mapping.blocks import Pyramid
from tesela.mapping.journal import Block, Journal
from tesela.mapping.origin import DOMAIN
from tesela.mapping.tiff import write_cog
from tesela.palette import to_rgb
from tesela.scene.grid import Grid
from tesela.scene.stored_legend import LEGEND_TAG, legend_tag

_JOINS_IN_A_TASK = 32


@dataclass(frozen=True)
class Cog:
    """All but the values: a class map if it has a legend, and otherwise float32 with NaN."""

    grid: Grid
    bands: Sequence[str] = ("class",)
    legend: Legend | None = None
    origin: Mapping[str, str] = field(default_factory=dict)

    @property
    def pyramid(self) -> Pyramid:
        if self.legend is None:
            return Pyramid(self.grid.shape, np.dtype(np.float32), np.nan)
        return Pyramid(self.grid.shape, self.legend.dtype, self.legend.nodata)

    @contextmanager
    def writer(self, path: Path, journal: Path | None = None) -> Iterator["CogWriter"]:
        """A `journal` that exists is carried on. It is the caller's to remove."""
        with Journal(journal or path.with_name(f"{path.name}.tiles")) as opened:
            yield CogWriter(self, path, opened)

    def template(self) -> bytes:
        """One pixel of it, so that GDAL spells out the place, names and colours."""
        pyramid, legend = self.pyramid, self.legend
        place = self.grid.crs, self.grid.transform
        with rasterio.Env(GDAL_PAM_ENABLED=False), MemoryFile() as file:
            profile = 1, 1, len(self.bands), *place, pyramid.dtype, pyramid.nodata
            with file.open("GTiff", *profile, endianness="little") as dataset:
                dataset.descriptions = tuple(self.bands)
                dataset.update_tags(ns=DOMAIN, **self.origin)
                if legend is not None:
                    dataset.update_tags(**{LEGEND_TAG: legend_tag(legend)})
                if legend is not None and legend.dtype.kind == "u":
                    colours = {c.code: (*to_rgb(c.colour), 255) for c in legend.classes if c.colour}
                    dataset.write_colormap(1, colours | {legend.nodata: (0, 0, 0, 0)})
            return bytes(file.read())


@dataclass(frozen=True)
class CogWriter:
    """A COG's layout needs all of its blocks first, so they gather, compressed, in a journal."""

    cog: Cog
    path: Path
    journal: Journal

    def write(self, values: np.ndarray, window: Window) -> None:
        """Windows must not overlap. What none covers is nodata."""
        self.journal.add(window, self.cog.pyramid.pieces(values, window))

    def finish(self, workers: int) -> None:
        pyramid, journal = self.cog.pyramid, self.journal

        def join(blocks: list[Block]) -> None:
            for block in blocks:
                journal.replace(block, pyramid.joined(journal.parts(block)))

        with ThreadPoolExecutor(workers) as pool:
            for level in range(len(pyramid.shapes)):
                blocks = journal.unjoined(level)
                step = min(len(blocks) // workers + 1, _JOINS_IN_A_TASK)
                list(pool.map(join, (blocks[i : i + step] for i in range(0, len(blocks), step))))
        write_cog(self.path, self.cog.template(), pyramid, journal)
        if self.cog.legend is not None:
            _write_names(Path(f"{self.path}.aux.xml"), self.cog.legend)


def _write_names(path: Path, legend: Legend) -> None:
    """GDAL's side file, which is where QGIS looks for the names of classes."""
    root = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    if legend.dtype.kind == "u":
        names = {entry.code: entry.name for entry in legend.classes}
        categories = ElementTree.SubElement(band, "CategoryNames")
        for code in range(max(names) + 1):
            ElementTree.SubElement(categories, "Category").text = names.get(code)

    table = ElementTree.SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    columns = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8))
    for index, column in enumerate(columns):  # GDAL's codes for each column's type and usage
        definition = ElementTree.SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), column, strict=True):
            ElementTree.SubElement(definition, tag).text = str(value)
    for index, entry in enumerate(legend.classes):
        row = ElementTree.SubElement(table, "Row", index=str(index))
        for cell in (entry.code, entry.name, *to_rgb(entry.colour or "#000000")):
            ElementTree.SubElement(row, "F").text = str(cell)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
