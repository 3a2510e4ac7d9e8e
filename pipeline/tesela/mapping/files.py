"""Classify a whole scene into GeoTIFFs."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.legend import Legend
from tesela.mapping.cog import CogWriter
from tesela.mapping.finishing import FinishedTiles
from tesela.mapping.tile import Tile
from tesela.outputs import staged
from tesela.tiles import stream_tiles

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MapSummary:
    path: Path
    legend: Legend
    pixels: tuple[int, ...]  # of each class
    nodata: int
    device: str = "cpu"


def write_map(
    classify: FinishedTiles,
    outputs: Mapping[str, Path],
    origin: Mapping[str, str],
    budget: Budget,
    title: str,
) -> MapSummary:
    """`outputs` has a path for each layer of a tile. They are put in place in that order."""
    grid, legend = classify.grid, classify.source.legend
    bands = {"confidence": ["confidence"], "probabilities": legend.names}
    counts, frame = [], classify.frame
    with staged(list(outputs.values())) as drafts:
        writers = {
            layer: CogWriter.for_classes(draft, grid, legend, origin)
            if layer == "codes"
            else CogWriter(draft, grid, "float32", np.nan, bands[layer])
            for layer, draft in zip(outputs, drafts, strict=True)
        }

        def write(window: Window, tile: Tile) -> None:
            left, top = window.col_off - frame.col_off, window.row_off - frame.row_off
            for layer, writer in writers.items():
                writer.write(tile.layers[layer], Window(left, top, window.width, window.height))
            counts.append(
                [*tile.counts, 0 if tile.fill is None else np.count_nonzero(tile.fill), tile.specks]
            )

        windows = classify.windows(budget)
        stream_tiles(classify, windows, write, budget, title)
        for writer in writers.values():
            writer.finish(budget.workers)
    *pixels, fill, specks = np.array(counts).sum(axis=0).tolist()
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
    return MapSummary(outputs["codes"], legend, tuple(pixels), nodata)
