"""Classify a whole scene into GeoTIFFs."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.fingerprint import fingerprint
from tesela.layers import APPLICABILITY, LAYERS
from tesela.legend import Legend
from tesela.mapping.blocks import Piece, Pyramid
from tesela.mapping.cog import Cog
from tesela.mapping.finishing import FinishedTiles
from tesela.mapping.resume import finished, journal_path, remaining
from tesela.outputs import staged
from tesela.scene.rasters import gdal_settings
from tesela.shown import Shown
from tesela.tiles import stream_tiles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MapSummary(Shown):
    path: Path
    legend: Legend
    pixels: tuple[int, ...]  # of each class
    nodata: int
    device: str = "cpu"
    outside: int | None = None  # pixels, if the area of applicability was asked for
    quantity: str | None = None  # what a regression's map holds

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Map {self.path.name}: {sum(self.pixels):,} pixels; {self.nodata:,} have no data>"


def write_map(
    classify: FinishedTiles,
    outputs: Mapping[str, Path],
    origin: Mapping[str, str],
    budget: Budget,
    title: str,
) -> MapSummary:
    """`outputs` has a path for each layer of a tile. They are put in place in that order, and the
    last is the map.

    If it is stopped, the same call carries on from there.
    """
    grid, legend, scene = classify.grid, classify.source.legend, classify.source.scene
    *_, last = outputs
    cogs = {
        layer: Cog(grid, legend=legend, origin=origin)
        if layer == "codes"
        else Cog(grid, LAYERS[layer].bands or legend.names, origin=origin if layer == last else {})
        for layer in outputs
    }
    work = _Compressed(classify, {layer: cog.pyramid for layer, cog in cogs.items()})
    versions = rasterio.__gdal_version__, np.__version__
    job = fingerprint(filter(os.path.isfile, scene.paths), (work, versions))
    halo = classify.smoothing.halo if classify.smoothing else 0
    windows = classify.windows(replace(budget.less(scene.held_bytes), halo=halo))
    occupied = scene.occupied(windows)
    with gdal_settings(budget), staged(list(outputs.values())) as drafts, ExitStack() as stack:
        writers = {
            layer: stack.enter_context(cogs[layer].writer(draft, journal_path(path, job)))
            for (layer, path), draft in zip(outputs.items(), drafts, strict=True)
        }
        journals = {layer: writer.journal for layer, writer in writers.items()}

        def take(window: Window, tile: _Saved) -> None:
            for layer, journal in journals.items():
                journal.add(window, tile.pieces[layer], tile.counts)

        waiting = remaining(occupied, finished(journals.values()))
        stream_tiles(work, waiting, take, budget, title)
        counts = [[0] * (len(legend) + 3), *finished(journals.values()).values()]
        for writer in writers.values():
            writer.finish(budget.workers)
    *pixels, fill, specks, outside = np.array(counts).sum(axis=0).tolist()
    fill += _fill_in(set(windows) - set(occupied), classify)
    if fill:
        log.warning(
            f"{fill:,} pixels are 0, or the maximum, in every band, and were taken for nodata. "
            "--nodata none keeps them."
        )
    if specks:
        log.warning(
            f"{specks:,} pixels stay in patches under the minimum, since no larger patch is near."
        )
    if not any(pixels):
        log.warning("No pixel is valid in every band, so the map is empty.")
    nodata = grid.height * grid.width - sum(pixels)
    outside = outside if APPLICABILITY in outputs else None
    return MapSummary(outputs[last], legend, tuple(pixels), nodata, outside=outside)


def _fill_in(empty: set[Window], classify: FinishedTiles) -> int:
    """Ground that the files do not store is all alike: undeclared fill, or else declared nodata."""
    fill = classify.source.scene.corner(next(iter(empty))).fill if empty else None
    if fill is None or not fill.any():
        return 0
    aoi = classify.aoi
    return sum(int(aoi.inside(tile).sum() if aoi else tile.width * tile.height) for tile in empty)


class _Saved(NamedTuple):
    pieces: dict[str, list[Piece]]  # of each layer
    counts: list[int]  # of each class, of fill, of specks and outside applicability


@dataclass(frozen=True)
class _Compressed:
    """All the work on a tile, which may be done on another machine."""

    classify: FinishedTiles
    pyramids: dict[str, Pyramid]

    def __call__(self, window: Window) -> _Saved:
        tile, frame = self.classify(window), self.classify.frame
        left, top = window.col_off - frame.col_off, window.row_off - frame.row_off
        place = Window(left, top, window.width, window.height)
        fill = 0 if tile.fill is None else int(np.count_nonzero(tile.fill))
        return _Saved(
            {name: each.pieces(tile.layers[name], place) for name, each in self.pyramids.items()},
            [*tile.counts.tolist(), fill, tile.specks, tile.outside],
        )
