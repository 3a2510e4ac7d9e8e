"""The grid that every band is put on."""

import logging
import math
from dataclasses import replace

from affine import Affine

from tesela.errors import ImageError, SettingsError
from tesela.scene.grid import Grid, parse_crs
from tesela.scene.locating import coverage, extent_in, overlap, pixel_span
from tesela.scene.parts import Group, Part, parts_in
from tesela.scene.rasters import gdal_settings, open_raster
from tesela.settings.image import ImageSettings

_MOST_GROWTH = 10_000  # in pixels, by --resolution
_MOST_SPREAD = 50  # a mosaic's extent, against its pieces' area
_ROUNDING = 1e-3  # pixels
_WHOLE = 0.95  # of the grid; an input that covers less is reported

log = logging.getLogger(__name__)


def target_grid(main: Group, settings: ImageSettings) -> Grid:
    """By default the first input's, grown to hold the rest of its mosaic."""
    if settings.grid:
        if settings.crs or settings.resolution:
            raise SettingsError("--grid sets the CRS and the resolution. Leave out the others.")
        with open_raster(settings.grid) as dataset:
            grid = Grid.of(dataset)
        require_placed([Part(settings.grid, grid, ()), main[0][0]])
        return grid
    parts = parts_in(main)
    first = parts[0].grid
    if len(parts) == len(main) and all(overlap(first, part.grid) > 0.5 for part in parts):
        parts = parts[:1]  # dates of one place
    grid = _grown(first, parts) if len(parts) > 1 else first
    is_spread = math.prod(grid.shape) > _MOST_SPREAD * len(parts) * math.prod(first.shape)
    if is_spread and settings.combine != "mosaic":
        raise ImageError(
            f"{parts[0]} and the other pieces lie far apart, over {grid}. Take them one at a "
            "time, or add --combine mosaic."
        )
    if not (settings.crs or settings.resolution):
        return grid
    chosen = _grown(_lattice(grid, settings), parts)
    is_too_thin = min(chosen.shape) < min(*grid.shape, 3)
    if is_too_thin or not 1 < math.prod(chosen.shape) <= _MOST_GROWTH * math.prod(grid.shape):
        raise SettingsError(
            f"--resolution {settings.resolution} would give {chosen}. "
            "It is in the units of that CRS."
        )
    return chosen


def _lattice(grid: Grid, settings: ImageSettings) -> Grid:
    """A grid of one pixel. In a new CRS, its edges are multiples of the resolution."""
    with gdal_settings():
        crs = parse_crs(settings.crs) if settings.crs else grid.crs
    if crs == grid.crs:
        zoom = [
            settings.resolution / math.hypot(*step) if settings.resolution else 1
            for step in grid.transform.column_vectors[:2]
        ]
        return Grid(crs, grid.transform @ Affine.scale(*zoom), 1, 1)
    if not grid.crs:
        raise ImageError(
            "The image has no CRS, so --crs cannot move it to another. Assign its own."
        )
    if not (crs and (crs.is_geographic or crs.is_projected)):
        raise SettingsError(f"--crs {settings.crs} is no CRS of a map. Give one like EPSG:32632.")
    plane = Grid(crs, Affine.identity(), 1, 1)
    size = settings.resolution or float(f"{math.prod(pixel_span(grid, plane)) ** 0.5:.3g}")
    return Grid(crs, Affine.scale(size, -size), 1, 1)


def _grown(lattice: Grid, parts: list[Part]) -> Grid:
    """The pixels of a grid, continued beyond its edges, that hold the parts."""
    lefts, tops, rights, bottoms = zip(*(extent_in(p.grid, lattice) for p in parts), strict=True)
    left, top = (math.floor(min(edges) + _ROUNDING) for edges in (lefts, tops))
    right, bottom = (math.ceil(max(edges) - _ROUNDING) for edges in (rights, bottoms))
    transform = lattice.transform @ Affine.translation(left, top)
    return replace(lattice, transform=transform, height=bottom - top, width=right - left)


def require_placed(parts: list[Part]) -> None:
    """Without a CRS, an input can only be matched with those that share its grid."""
    for part in parts[1:]:
        first, own = parts[0].grid, part.grid
        is_unplaced = first.transform.is_identity or own.transform.is_identity
        if (is_unplaced or bool(first.crs) != bool(own.crs)) and not first.matches(own):
            raise ImageError(
                f"{part} is on another grid than {parts[0]}, and one of them is not georeferenced: "
                f"{own}, against {first}. Give it its CRS and position."
            )


def check_overlap(parts: list[Part], grid: Grid, is_doubtful: bool = False) -> None:
    """If `is_doubtful`, the parts may not be meant as further bands of the grid's pixels."""
    grids = {part.grid for part in parts}
    shared = sum(overlap(grid, each) for each in grids)
    if not shared:
        raise ImageError(
            f"{parts[0]} does not overlap the image's grid: {parts[0].grid}, against {grid}. "
            "Check the files and their CRSs."
        )
    if is_doubtful and shared < 0.5:
        raise ImageError(
            f"{parts[0]} has other bands than the first input, and hardly overlaps it: "
            f"{parts[0].grid}, against {grid}. Add --combine stack to use the overlap."
        )
    if (covered := sum(coverage(grid, each) for each in grids)) < _WHOLE:
        log.warning(f"{parts[0]} covers about {covered:.0%} of the grid.")
