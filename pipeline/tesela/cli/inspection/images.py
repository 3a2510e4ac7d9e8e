"""What Tesela sees in an image. It is printed, and the trouble ahead is yielded."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.cli.text import class_table, counts, plain_table
from tesela.errors import ImageError, some
from tesela.features import compute_features
from tesela.features.variables import variables_of
from tesela.mapping.census import take_census
from tesela.scene.classmap import ClassMap
from tesela.scene.scene import Pixels, Scene
from tesela.settings import Settings

_PROBES, _SIDE = 12, 16  # windows along each side, and their pixels
_WHOLE_VALUES = 2**23
_TRIED_BANDS = 30


def readable_part(scene: Scene) -> tuple[Scene, list[str]]:
    """Without the bands whose files a product lacks, and the word on each of those."""
    if len(scene.bands) > _TRIED_BANDS or not any(band.role for band in scene.bands):
        return scene, []
    readable, faults = [], []
    for index in range(len(scene.bands)):
        try:
            scene.only([index]).read(Window(0, 0, 1, 1))
            readable.append(index)
        except ImageError as error:
            faults.append(error)
    if not readable:
        raise faults[0]
    return scene.only(readable), list(map(str, faults))


def _lattice(scene: Scene) -> list[Window]:
    """The whole of a small image, or else a small window amid each cell of an even grid."""
    grid = scene.grid
    if grid.height * grid.width * len(scene.bands) <= _WHOLE_VALUES:
        return grid.windows(grid.shape)
    rows, columns = (
        np.unique(((np.arange(_PROBES) + 0.5) / _PROBES * n).astype(int)) for n in grid.shape
    )
    height, width = min(_SIDE, grid.height - rows[-1]), min(_SIDE, grid.width - columns[-1])
    return [Window(x, y, width, height) for y in rows for x in columns]


def describe_image(scene: Scene) -> Iterator[str]:
    parts = [scene.read(window) for window in _lattice(scene)]
    valid = np.mean([part.valid for part in parts])
    print(f"{scene.grid}\nAbout {valid:.0%} of the pixels are valid.\n")
    rows = []
    for variable in variables_of(scene.bands):
        band, last = scene.bands[variable[0]], scene.bands[variable[-1]]
        values = np.concatenate([_values(scene, i, parts) for i in variable])
        share = len(values) / len(variable) / sum(part.valid.size for part in parts)
        span = "{:.4g} to {:.4g}".format(*np.quantile(values, [0.01, 0.99])) if len(values) else ""
        scaling = (
            f"x {band.scale:g} {band.offset:+g}" if (band.scale, band.offset) != (1, 0) else ""
        )
        kind = "codes" if band.categorical else band.role or ""
        nodata = "" if band.nodata is None else f"{band.nodata:g}"
        rows.append(
            [band.name or band.origin, kind, band.dtype, scaling, nodata, f"{share:.0%}", span]
        )
        if band.date:
            print(
                f"{band.name}: {len(variable)} dates, {band.date:%Y-%m-%d} to {last.date:%Y-%m-%d}"
            )
        if not len(values) or not np.ptp(values):
            yield f"{band} seems to be {'constant' if len(values) else 'empty'}."
    plain_table(["Band", "Role", "Type", "Scaling", "Nodata", "Valid", "Usual values"], rows)
    if not scene.grid.crs:
        yield "The image has no CRS, so labels must be in its coordinates, and areas are unknown."
    if any(part.fill is not None and part.fill.any() for part in parts):
        yield "Pixels that are 0, or the maximum, in every band are taken for nodata. See --nodata."
    roles = Counter(scene.bands[v[0]].role for v in variables_of(scene.bands))
    if twice := [role for role, count in roles.items() if role and count > 1]:
        yield f"Several bands are {some(twice)}. If they are of several dates, add --combine dates."
    if valid < 0.5:
        yield "Most pixels are not valid. The column Valid shows which band costs them."
    if len(rows) > 2 and not any(band.role for band in scene.bands):
        yield "No band has a role, so indices need --sensor, or --bands blue,green,..."


def _values(scene: Scene, band: int, parts: list[Pixels]) -> np.ndarray:
    kept = []
    for part in parts:
        own = part.band_valid[band]
        usable = np.ones_like(part.valid) if own is None else own
        kept.append(part.raw[band][usable if part.fill is None else usable & ~part.fill])
    return np.asarray(compute_features([np.concatenate(kept)], [scene.scaling[band]])[0])


def describe_classes(scene: Scene, settings: Settings) -> Iterator[str]:
    if len(scene.bands) > 1 or not scene.bands[0].categorical:
        return
    mapped = ClassMap.open(settings.image[0])
    census = take_census(mapped, Budget.of(settings))
    legend = mapped.legend.of_codes(census.codes[:, 0])
    class_table(legend.classes, {"Pixels": counts(census.pixels)})
    if 0 in legend.codes and not legend.of_codes([0]).classes[0].is_named:
        yield "0 is a class here. If it means no data, add --ignore 0."
