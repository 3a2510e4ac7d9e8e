"""A map that exists, and perhaps its probabilities, as a source of tiles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.errors import ImageError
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

_TILE_PIXELS = 2**22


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
        chances = Chances.open(gdal_name(probabilities), mapped, legend) if probabilities else None
        legend, origin = chances.legend if chances else legend, chances and read_origin(mapped.path)
        is_whole = origin and len(origin.classes) == len(legend)
        decision = origin.decision if origin and is_whole else Decision()
        return cls(mapped, coloured(legend), chances, decision)

    @property
    def scene(self) -> Scene:
        return self.mapped.scene

    def tile_shape(self, budget: Budget) -> tuple[int, int]:
        pixel_bytes = 32 + (20 * len(self.legend) if self.chances else 0)
        return budget.tile_shape(self.scene.grid.shape, self.scene.block, pixel_bytes, _TILE_PIXELS)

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
            chances[:, ~valid] = np.nan
            layers["probabilities"] = chances
        return Tile(layers, np.empty(0))
