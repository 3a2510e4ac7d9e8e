"""What happens to a tile between classifying and writing: smoothing, and the area of interest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from affine import Affine
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.engine.deciding import winners
from tesela.features.patch import grown
from tesela.layers import LAYERS, PROBABILITIES, derived, need_probabilities
from tesela.legend import Legend
from tesela.mapping.tile import Tile
from tesela.model.decision import Decision
from tesela.scene.grid import Grid, slices_in
from tesela.scene.scene import Scene
from tesela.settings import Settings

if TYPE_CHECKING:
    from tesela.mapping.aoi import Aoi
    from tesela.smoothing import Smoothing


class TileSource(Protocol):
    """A model over a scene, or a map that exists."""

    @property
    def scene(self) -> Scene: ...

    @property
    def legend(self) -> Legend: ...

    @property
    def decision(self) -> Decision: ...

    def tile_shape(self, budget: Budget) -> tuple[int, int]: ...

    def __call__(self, window: Window) -> Tile: ...


@dataclass(frozen=True)
class FinishedTiles:
    """Windows are those of the source's grid. The map covers the part of it that is `frame`."""

    source: TileSource
    extras: tuple[str, ...] = ()  # of `LAYERS`
    smoothing: "Smoothing | None" = None
    aoi: "Aoi | None" = None

    @classmethod
    def of(
        cls, source: TileSource, settings: Settings, extras: tuple[str, ...] = ()
    ) -> "FinishedTiles":
        smoothing = aoi = None
        if settings.smooths:
            from tesela.smoothing import Smoothing

            smoothing = Smoothing.of(settings, source.scene.grid)
        if settings.aoi:
            from tesela.mapping.aoi import Aoi

            aoi = Aoi(settings.aoi, source.scene.grid)
        return cls(source, extras, smoothing, aoi)

    @property
    def frame(self) -> Window:
        return self.aoi.frame if self.aoi else Window(0, 0, *self.source.scene.grid.shape[::-1])

    @property
    def grid(self) -> Grid:
        whole, frame = self.source.scene.grid, self.frame
        corner = whole.transform @ Affine.translation(frame.col_off, frame.row_off)
        return Grid(whole.crs, corner, frame.height, frame.width)

    def windows(self, budget: Budget) -> list[Window]:
        windows = self.source.scene.grid.windows(self.source.tile_shape(budget))
        return self.aoi.cut(windows) if self.aoi else windows

    def __call__(self, window: Window) -> Tile:
        if not (self.smoothing or self.aoi):
            return self.source(window)
        legend, halo = self.source.legend, self.smoothing.halo if self.smoothing else 0
        wider = grown(window, halo, self.source.scene.grid.shape)
        core, tile = slices_in(wider, window), self.source(wider)
        index, chances, small = self._smoothed(tile)
        specks = 0 if small is None else int(np.count_nonzero(small[core]))
        index, fill = index[core], None if tile.fill is None else tile.fill[core]
        if self.aoi:
            inside = self.aoi.inside(window)
            index = np.where(inside, index, np.uint16(len(legend)))
            fill = None if fill is None else fill & inside

        layers = {"codes": np.append(legend.codes, legend.nodata).astype(legend.dtype).take(index)}
        found = {name: values[..., *core] for name, values in tile.layers.items()}
        if chances is not None:
            found |= derived(self.extras, np, chances[:, *core], np.minimum(index, len(legend) - 1))
        for name in self.extras:
            layers[name] = np.where(index == len(legend), np.float32(np.nan), found[name])
        counts = np.bincount(index.ravel(), minlength=len(legend))[: len(legend)]
        return Tile(layers, counts, fill, specks)

    def _smoothed(self, tile: Tile) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """The class indices, any probabilities, and any pixels that stay in small patches."""
        legend, chances = self.source.legend, tile.layers.get(PROBABILITIES)
        index, nodata = legend.indices(tile.layers["codes"]), len(legend)
        if not self.smoothing:
            return index, chances, None
        if self.smoothing.blur_radius and chances is not None:
            chances = self.smoothing.probabilities(chances)
            index = np.where(index == nodata, index, winners(chances, self.source.decision))
        index, small = self.smoothing.classes(index, nodata)
        return index, chances, small


def needed_layers(settings: Settings, extras: tuple[str, ...]) -> tuple[str, ...]:
    """What a source must give besides codes, for finished tiles to have these extras."""
    if not (settings.smooths or settings.aoi):
        return extras
    passed_on = tuple(name for name in extras if not LAYERS[name].derive)
    is_derived = need_probabilities(extras) or settings.smooth_probabilities
    return (*passed_on, PROBABILITIES) if is_derived else passed_on
