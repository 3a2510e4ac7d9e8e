"""Rasters of classes, whether labels, references or maps."""

from dataclasses import dataclass, replace

import numpy as np
from rasterio.crs import CRS
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.errors import LabelError
from tesela.legend import Legend
from tesela.scene.files import open_files
from tesela.scene.grid import Grid
from tesela.scene.rasters import open_raster
from tesela.scene.scene import Scene
from tesela.scene.stored_legend import LEGEND_TAG, stored_legend
from tesela.scene.strips import require_room

_EXACT = 1e-9  # a looser warp interpolates, and then a pixel depends on its window
_SPOT = 512


@dataclass(frozen=True)
class ClassMap:
    path: str
    scene: Scene
    legend: Legend  # every class that the file describes, whether or not it occurs
    expected_codes: list[int]  # the classes of the model that made it, if Tesela did
    nodata: float | None = None  # besides what the file declares

    @classmethod
    def open(
        cls,
        path: str,
        crs: CRS | None = None,
        nodata: float | None = None,
        budget: Budget | None = None,
    ) -> "ClassMap":
        grid, bands = open_files([path], None)
        if len(bands) > 1:
            raise LabelError(f"{path} has {len(bands)} bands, but a raster of classes has one.")
        if budget:
            require_room([bands[0].source], budget.total)
        with open_raster(path) as dataset:
            legend, is_ours = stored_legend(dataset), LEGEND_TAG in dataset.tags()
        scene = Scene(replace(grid, crs=crs or grid.crs), tuple(bands), (path,))
        return cls(path, scene, legend, legend.codes.tolist() if is_ours else [], nodata)

    @property
    def grid(self) -> Grid:
        return self.scene.grid

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The stored codes, and which of them are valid."""
        pixels = self.scene.read(window)
        return self._screened(pixels.raw[0], pixels.valid)

    def codes_at(self, grid: Grid, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The code under each of these pixels of a grid; NaN for nodata."""
        codes, tile = np.empty(len(rows)), rows // _SPOT * grid.width + columns // _SPOT
        for near in (tile == index for index in np.unique(tile)):
            down, along = rows[near], columns[near]
            window = Window.from_slices(
                (down.min(), down.max() + 1), (along.min(), along.max() + 1)
            )
            found, valid = (
                x[down - down.min(), along - along.min()] for x in self.read_on(grid, window)
            )
            codes[near] = np.where(valid, found, np.nan)
        return codes

    def read_on(self, grid: Grid, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The code under the centre of each pixel of another grid, and which are valid."""
        if self.grid.matches(grid):
            return self.read(window)
        plane = grid.crs or self.grid.crs or CRS.from_epsg(3857)  # without CRSs, any shared one
        with (
            open_raster(self.path) as dataset,
            WarpedVRT(
                dataset,
                src_crs=self.grid.crs or plane,
                crs=plane,
                transform=grid.transform,
                height=grid.height,
                width=grid.width,
                tolerance=_EXACT,
                dtype="float64",
                nodata=np.nan,
            ) as warped,
        ):
            codes = warped.read(1, window=window)
        return self._screened(codes, np.asarray(self.scene.bands[0].usable(codes)))

    def _screened(self, codes: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return codes, valid if self.nodata is None else valid & (codes != self.nodata)


def read_together(
    mapped: ClassMap, other: ClassMap | None, window: Window
) -> tuple[list[np.ndarray], np.ndarray]:
    """The codes of one map or two, on the first one's grid, and where all are valid."""
    codes, valid = mapped.read(window)
    if not other:
        return [codes], valid
    others, known = other.read_on(mapped.grid, window)
    return [codes, others], valid & known
