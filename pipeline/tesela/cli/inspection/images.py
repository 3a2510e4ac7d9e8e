"""What Tesela sees in an image."""

from collections import Counter
from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.cli.inspection.findings import Findings
from tesela.cli.json_output import class_records
from tesela.cli.text import class_table, counts, plain_table
from tesela.errors import ImageError, some
from tesela.features import scaled_bands
from tesela.features.variables import dates_of, variables_of
from tesela.mapping.census import take_census
from tesela.scene.classmap import ClassMap
from tesela.scene.scene import Pixels, Scene
from tesela.settings import Settings

_PROBES, _SIDE = 12, 16  # windows along each side, and their pixels
_WHOLE_VALUES = 2**23
_TRIED_BANDS = 30


def readable_part(scene: Scene, found: Findings) -> Scene:
    """Without the bands whose files a product lacks."""
    if len(scene.bands) > _TRIED_BANDS or not any(band.role for band in scene.bands):
        return scene
    readable, faults = [], []
    for index in range(len(scene.bands)):
        try:
            scene.only([index]).read(Window(0, 0, 1, 1))
            readable.append(index)
        except ImageError as error:
            faults.append(error)
    if not readable:
        raise faults[0]
    found.trouble += map(str, faults)
    return scene.only(readable)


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


def describe_image(scene: Scene, settings: Settings, found: Findings) -> None:
    grid, parts = scene.grid, [scene.read(window) for window in _lattice(scene)]
    valid = float(np.mean([part.valid for part in parts]))
    print(f"{grid}\nAbout {valid:.0%} of the pixels are valid.\n")
    bands = [_band(scene, variable, parts, found) for variable in variables_of(scene.bands)]
    titles = ["Band", "Role", "Type", "Scaling", "Nodata", "Valid", "Usual values"]
    plain_table(titles, map(_row, bands))
    found.trouble += _trouble(scene, parts, valid)
    found.image = {
        "height": grid.height,
        "width": grid.width,
        "crs": grid.crs.to_string() if grid.crs else None,
        "transform": tuple(grid.transform)[:6],
        "bounds": grid.bounds,
        "valid": valid,
        "bands": bands,
    }
    if len(scene.bands) == 1 and scene.bands[0].categorical:
        found.image["classes"] = _classes(settings, found)


def _band(
    scene: Scene, variable: list[int], parts: list[Pixels], found: Findings
) -> dict[str, Any]:
    """The facts of one band, or of one time series."""
    band, dates = scene.bands[variable[0]], dates_of(scene.bands, variable)
    values = np.concatenate([_values(scene, index, parts) for index in variable])
    if dates:
        print(f"{band.name}: {len(dates)} dates, {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}")
    if not len(values) or not np.ptp(values):
        found.trouble.append(f"{band} seems to be {'constant' if len(values) else 'empty'}.")
    return {
        "name": band.name or band.origin,
        "role": band.role,
        "categorical": bool(band.categorical),
        "dtype": str(band.dtype),
        "scale": band.scale,
        "offset": band.offset,
        "nodata": band.nodata if band.nodata is None or isfinite(band.nodata) else str(band.nodata),
        "dates": dates,
        "valid": len(values) / len(variable) / sum(part.valid.size for part in parts),
        "usual_values": np.quantile(values, [0.01, 0.99]).tolist() if len(values) else None,
    }


def _row(band: dict[str, Any]) -> list[str]:
    scaling, nodata, usual = (band["scale"], band["offset"]), band["nodata"], band["usual_values"]
    return [
        band["name"],
        "codes" if band["categorical"] else band["role"] or "",
        band["dtype"],
        "" if scaling == (1, 0) else "x {:g} {:+g}".format(*scaling),
        "" if nodata is None else f"{float(nodata):g}",
        f"{band['valid']:.0%}",
        "{:.4g} to {:.4g}".format(*usual) if usual else "",
    ]


def _trouble(scene: Scene, parts: list[Pixels], valid: float) -> Iterator[str]:
    if not scene.grid.crs:
        yield "The image has no CRS, so labels must be in its coordinates, and areas are unknown."
    if any(part.fill is not None and part.fill.any() for part in parts):
        yield "Pixels that are 0, or the maximum, in every band are taken for nodata. See --nodata."
    roles = Counter(scene.bands[first].role for first, *_ in variables_of(scene.bands))
    if twice := [role for role, count in roles.items() if role and count > 1]:
        yield f"Several bands are {some(twice)}. If they are of several dates, add --combine dates."
    if valid < 0.5:
        yield "Most pixels are not valid. The column Valid shows which band costs them."
    if roles.total() > 2 and not any(roles):
        yield "No band has a role, so indices need --sensor, or --bands blue,green,..."


def _values(scene: Scene, band: int, parts: list[Pixels]) -> np.ndarray:
    kept = []
    for part in parts:
        own = part.band_valid[band]
        usable = np.ones_like(part.valid) if own is None else own
        kept.append(part.raw[band][usable if part.fill is None else usable & ~part.fill])
    return np.asarray(scaled_bands([np.concatenate(kept)], [scene.scaling[band]])[0])


def _classes(settings: Settings, found: Findings) -> list[dict[str, Any]]:
    mapped = ClassMap.open(settings.image[0])
    census = take_census(mapped, Budget.of(settings))
    legend = mapped.legend.of_codes(census.codes[:, 0])
    class_table(legend.classes, {"Pixels": counts(census.pixels)})
    if 0 in legend.codes and not legend.of_codes([0]).classes[0].is_named:
        found.trouble.append("0 is a class here. If it means no data, add --ignore 0.")
    return class_records(legend, pixels=census.pixels)
