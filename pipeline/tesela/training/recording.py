"""What a model remembers of its training data: the bands, and the places."""

from collections.abc import Iterator

import numpy as np

from tesela.features.variables import dates_of, variables_of
from tesela.model.footprint import Footprint, TrainingGrid
from tesela.model.model import ModelBand
from tesela.sampling.samples import Samples
from tesela.sampling.signatures import quantiles
from tesela.scene.scene import Scene

_CLEAR = 0.5  # of the samples of the clearest date


def model_bands(scene: Scene, samples: Samples) -> tuple[ModelBand, ...]:
    """What a model remembers of each band, or series."""

    def seen(variable: list[int]) -> ModelBand:
        b, values = scene.bands[variable[0]], samples.bands[:, variable].reshape(-1, 1)
        ((low, median, high),) = quantiles(values, [0, 0.5, 1]).tolist()
        kind = b.dtype.name, b.scaled_by_user, b.role, dates_of(scene.bands, variable)
        nodata = b.nodata if b.nodata_by_user and np.isfinite(b.nodata or 0) else None
        seen = np.isfinite(samples.bands[:, variable]).sum(axis=0)
        clear = tuple((seen >= _CLEAR * seen.max()).tolist()) if b.date else ()
        reading = clear, b.categorical, b.masked, nodata
        return ModelBand(b.name, b.file_tag, b.scale, b.offset, low, median, high, *kind, *reading)

    return tuple(map(seen, variables_of(scene.bands)))


def footprints_of(samples: Samples) -> Iterator[Footprint]:
    for index in np.unique(samples.scene):
        grid, own = samples.grids[index], samples.scene == index
        crs = grid.crs.to_wkt() if grid.crs else None
        place = TrainingGrid(crs, tuple(grid.transform)[:6], grid.width)
        yield Footprint.of(place, samples.marks.row[own], samples.marks.column[own])
