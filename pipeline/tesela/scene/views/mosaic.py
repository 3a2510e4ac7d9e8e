"""Several scenes as one: each pixel comes from the first scene in which it is valid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window, intersect

from tesela.scene.bands import Band, Layers
from tesela.scene.gaps import beside
from tesela.scene.grid import Grid, slices_in
from tesela.scene.grouping import grouped
from tesela.scene.locating import extent_in
from tesela.scene.scene import Scene, all_of

_MARGIN = 0.01  # of a scene's size, for edges that curve


def mosaicked(scenes: Sequence[Scene], footprints: Sequence[Grid]) -> list[Band]:
    """The scenes are on one grid. A band whose scaling varies is scaled as it is read."""
    if len(scenes) == 1:
        return list(scenes[0].bands)
    bands = [_common(same) for same in zip(*(scene.bands for scene in scenes), strict=True)]
    reaches = tuple(_reach(footprint, scenes[0].grid) for footprint in footprints)
    view = Mosaicked(tuple(scenes), reaches, tuple(bands))
    return [replace(band, source=view, layer=layer) for layer, band in enumerate(bands)]


def _common(bands: Sequence[Band]) -> Band:
    origin = f"{bands[0].origin} and {len(bands) - 1} more"
    first = replace(bands[0], origin=origin, may_have_fill=False)
    if len({(band.scale, band.offset) for band in bands}) > 1:
        return replace(first, dtype=np.dtype(np.float32), scale=1.0, offset=0.0)
    return replace(first, dtype=np.result_type(*{band.dtype for band in bands}))


def _reach(footprint: Grid, grid: Grid) -> Window:
    left, top, right, bottom = extent_in(footprint, grid)
    margin = 1 + (footprint.crs != grid.crs) * _MARGIN * max(right - left, bottom - top)
    left, top = math.floor(left - margin), math.floor(top - margin)
    return Window(left, top, math.ceil(right + margin) - left, math.ceil(bottom + margin) - top)


@dataclass(frozen=True, eq=False)
class Mosaicked:
    scenes: tuple[Scene, ...]
    reaches: tuple[Window, ...]  # outside which each scene has nothing
    bands: tuple[Band, ...]  # as they come out

    @property
    def block(self) -> tuple[int, int]:
        """A scene's strips end with it, however wide the mosaic."""
        rows, columns = self.scenes[0].block
        return rows, min(columns, max(int(reach.width) for reach in self.reaches))

    def unwritten(self, windows: Sequence[Window]) -> np.ndarray:
        return beside(windows, self.reaches)

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        """All the bands of a pixel and date come from one scene."""
        bands, shape = [self.bands[i] for i in layers], (int(window.height), int(window.width))
        dates = grouped(bands, lambda band: band.date)
        raw = [np.zeros(shape, band.dtype) for band in bands]
        done = {date: np.zeros(shape, bool) for date in dates}
        for scene, reach in zip(self.scenes, self.reaches, strict=True):
            if not intersect(window, reach):
                continue
            part = window.intersection(reach)
            here = slices_in(window, part)
            if all(mask[here].all() for mask in done.values()):
                continue
            scene = scene.only(layers)
            values, valid = scene.read_layers(part)
            for date, places in dates.items():
                taken = all_of([~done[date][here], *(valid[place] for place in places)])
                for place in places:
                    own = _scaled(values[place], scene.bands[place], bands[place])
                    np.copyto(raw[place][here], own, "unsafe", np.asarray(taken))
                done[date][here] |= np.asarray(taken)
        return raw, [done[band.date] for band in bands]


def _scaled(values: np.ndarray, own: Band, common: Band) -> np.ndarray:
    if (own.scale, own.offset) == (common.scale, common.offset):
        return values
    return values.astype(np.float64) * own.scale + own.offset
