"""Write features out: all of a scene's as a GeoTIFF, or the samples' as a table."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.features.stack import Stack
from tesela.mapping.cog import CogWriter
from tesela.outputs import staged
from tesela.scene.grid import Grid, moved
from tesela.tiles import stream_tiles

if TYPE_CHECKING:
    from tesela.sampling.samples import Samples

_TILE_PIXELS = 2**20


def write_stack(stack: Stack, path: Path, budget: Budget) -> None:
    """A Cloud-Optimized GeoTIFF with a named float32 band for each feature. Nodata is NaN."""
    grid = stack.scene.grid
    with staged([path]) as (draft,):
        writer = CogWriter(draft, grid, "float32", np.nan, stack.recipe.names)

        def compute(window: Window) -> np.ndarray:
            patch = stack.read(window)
            features = stack.compute(patch).reshape(-1, window.height, window.width)
            np.copyto(features, np.float32(np.nan), where=~patch.valid)
            return features

        windows = grid.windows(stack.tile_shape(budget, 0, _TILE_PIXELS))
        stream_tiles(compute, windows, lambda w, found: writer.write(found, w), budget, "Features")
        writer.finish(budget.workers)


def write_samples(samples: "Samples", grid: Grid, path: Path) -> None:
    """GeoParquet, with a point at the centre of each sample's pixel."""
    import geopandas
    import pandas as pd

    marks = samples.marks
    about = {
        "class": marks.code,
        "class_name": np.array(samples.legend.names)[samples.classes],
        **({} if samples.from_raster else {"polygon": marks.group}),
        "row": marks.row,
        "column": marks.column,
    }
    taken = {*about, "geometry"}
    names = [f"feature_{name}" if name in taken else name for name in samples.recipe.names]
    table = pd.concat([pd.DataFrame(about), pd.DataFrame(samples.features, columns=names)], axis=1)
    points = geopandas.points_from_xy(*moved(grid.transform, marks.column + 0.5, marks.row + 0.5))
    with staged([path]) as (draft,):
        crs = grid.crs.to_wkt() if grid.crs else None
        geopandas.GeoDataFrame(table, geometry=points, crs=crs).to_parquet(draft, index=False)
