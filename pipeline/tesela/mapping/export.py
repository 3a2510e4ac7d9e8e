"""Write features out: all of a scene's as a GeoTIFF, or the samples' as a table."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.features.stack import Stack
from tesela.mapping.blocks import Piece, Pyramid
from tesela.mapping.cog import Cog
from tesela.outputs import staged
from tesela.scene.grid import Grid, moved
from tesela.scene.rasters import gdal_settings
from tesela.tiles import stream_tiles

if TYPE_CHECKING:
    from tesela.sampling.samples import Samples

_TILE_PIXELS = 2**20


def write_stack(stack: Stack, path: Path, budget: Budget) -> None:
    """A Cloud-Optimized GeoTIFF with a named float32 band for each feature. Nodata is NaN."""
    grid = stack.scene.grid
    windows = grid.windows(stack.tile_shape(budget, 4 * len(stack.recipe.names), _TILE_PIXELS))
    cog = Cog(grid, stack.recipe.names)
    with gdal_settings(budget), staged([path]) as (draft,), cog.writer(draft) as writer:
        work = partial(_feature_pieces, stack, cog.pyramid)
        stream_tiles(work, stack.scene.occupied(windows), writer.journal.add, budget, "Features")
        writer.finish(budget.workers)


def _feature_pieces(stack: Stack, pyramid: Pyramid, window: Window) -> list[Piece]:
    patch = stack.read(window)
    features = stack.compute(patch).reshape(-1, window.height, window.width)
    np.copyto(features, np.float32(np.nan), where=~patch.valid)
    return pyramid.pieces(features, window)


def write_samples(samples: "Samples", grid: Grid, path: Path) -> None:
    """GeoParquet, with a point at the centre of each sample's pixel."""
    import geopandas
    import pandas as pd

    marks = samples.marks
    classes = {"class": marks.code, "class_name": np.array(samples.legend.names)[samples.classes]}
    about = {
        **({"value": marks.values} if samples.is_quantity else classes),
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
