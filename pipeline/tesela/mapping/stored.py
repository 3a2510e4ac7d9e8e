"""A map that exists, and perhaps its probabilities, as a source of tiles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.layers import PROBABILITIES
from tesela.legend import Legend
from tesela.mapping.census import take_census
from tesela.mapping.origin import read_origin
from tesela.mapping.tile import Tile
from tesela.model.decision import Decision
from tesela.palette import coloured
from tesela.paths import gdal_name
from tesela.scene.chances import Chances
from tesela.scene.classmap import ClassMap
from tesela.scene.scene import Scene

_TILE_PIXELS, _PIXEL_BYTES = 2**22, 32


@dataclass(frozen=True)
class StoredMap:
    mapped: ClassMap
    legend: Legend
    chances: Chances | None
    decision: Decision  # by which the map followed from its probabilities

    @classmethod
    def of(cls, mapped: ClassMap, probabilities: Path | None, budget: Budget) -> "StoredMap":
        codes = mapped.expected_codes or take_census(mapped, budget).codes[:, 0].tolist()
        if not codes:
            raise ImageError(f"{mapped.path} has no valid pixel.")
        legend = mapped.legend.of_codes(codes)
        if not probabilities:
            return cls(mapped, coloured(legend), None, Decision())
        chances = Chances.open(gdal_name(probabilities), mapped, legend)
        origin = read_origin(mapped.path)
        is_whole = origin and len(origin.classes) == len(chances.legend)
        decision = origin.decision if origin and is_whole else Decision()
        return cls(mapped, coloured(chances.legend), chances, decision)

    @property
    def scene(self) -> Scene:
        return self.mapped.scene

    def tile_shape(self, budget: Budget) -> tuple[int, int]:
        shape = self.scene.grid.shape
        if not self.chances:
            return budget.tile_shape(shape, self.scene.block, _PIXEL_BYTES, _TILE_PIXELS)
        # With its halo, a tile of whole blocks has to decode all those around it too. So tiles are
        # square, unless the file is in strips.
        rows, columns = self.chances.scene.block
        block = (rows, columns) if columns >= shape[1] > rows else (1, 1)
        pixel_bytes = 2 * _PIXEL_BYTES + self.chances.pixel_bytes
        return budget.tile_shape(shape, block, pixel_bytes, _TILE_PIXELS)

    def __call__(self, window: Window) -> Tile:
        stored, valid = self.mapped.read(window)
        legend = self.legend
        with np.errstate(invalid="ignore"):
            codes = np.where(valid, stored.astype(legend.dtype), legend.dtype.type(legend.nodata))
        index = legend.indices(codes)
        if (strange := valid & ((index == len(legend)) | (codes != stored))).any():
            raise ImageError(
                f"{self.mapped.path} holds {stored[strange][0]:g}, which its legend lacks. "
                "Remove its tag TESELA_LEGEND if the map was edited."
            )
        layers = {"codes": codes}
        if self.chances:
            chances = self.chances.read(window)
            unknown = valid & np.isnan(chances[0])  # there, the map's own class is taken as sure
            chances[:, unknown] = index[unknown] == np.arange(len(legend))[:, None]
            np.copyto(chances, np.nan, where=~valid)
            layers[PROBABILITIES] = chances
        return Tile(layers, np.empty(0))
