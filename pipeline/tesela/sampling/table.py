"""Samples as pandas and GeoPandas tables."""

from typing import NamedTuple

import geopandas
import numpy as np
import pandas as pd

from tesela.sampling.samples import Samples
from tesela.scene.grid import Grid, moved


class TrainingTable(NamedTuple):
    """Three parts with the same rows, so that where a sample lies is never taken for a feature."""

    X: pd.DataFrame
    y: pd.Series  # class codes, or values
    places: geopandas.GeoDataFrame

    @classmethod
    def of(cls, samples: Samples) -> "TrainingTable":
        places = places_of(samples, samples.grids[0]).assign(
            stands_for=samples.stands_for[samples.classes], reach=samples.recipe.radius
        )
        features = pd.DataFrame(samples.features, columns=samples.recipe.names)
        return cls(features, places["value" if samples.is_quantity else "class"], places)


def places_of(samples: Samples, grid: Grid) -> geopandas.GeoDataFrame:
    """Each sample's class and place, with a point at the centre of its pixel."""
    marks = samples.marks
    classes = {"class": marks.code, "class_name": np.array(samples.legend.names)[samples.classes]}
    about = {
        **({"value": marks.values} if samples.is_quantity else classes),
        **({} if samples.from_raster else {"polygon": marks.group}),
        "row": marks.row,
        "column": marks.column,
    }
    points = geopandas.points_from_xy(*moved(grid.transform, marks.column + 0.5, marks.row + 0.5))
    crs = grid.crs.to_wkt() if grid.crs else None
    return geopandas.GeoDataFrame(about, geometry=points, crs=crs)
