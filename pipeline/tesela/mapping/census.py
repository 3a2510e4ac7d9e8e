"""How many pixels, and how much ground, each class of a map covers."""

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.legend import require_codes
from tesela.mapping.combinations import count_combinations
from tesela.scene.areas import PixelAreas
from tesela.scene.classmap import ClassMap, read_together
from tesela.tiles import map_tiles

_TILE_PIXELS = 2**20
_FEWEST_TILES = 30  # with data, to scale up from


@dataclass(frozen=True)
class Census:
    codes: np.ndarray  # (combinations, maps)
    by_tile: np.ndarray  # (tiles, combinations) pixels
    sizes: np.ndarray  # of each, in hectares if the map is on the Earth
    in_hectares: bool
    tiles: list[Window]
    scale: float  # the map's pixels over those that were read

    @property
    def pixels(self) -> np.ndarray:
        return np.asarray(np.rint(self.by_tile.sum(axis=0) * self.scale), np.int64)


def take_census(
    mapped: ClassMap, budget: Budget, other: ClassMap | None = None, most: float = np.inf
) -> Census:
    """Count the map's classes or, with another map, the pairs of classes where both have data.

    Of a map of over `most` pixels, about that many are read. Tiles do not follow the budget, so
    that neither areas nor a drawn sample depend on it.
    """
    grid, areas = mapped.grid, PixelAreas(mapped.grid)
    tiles = grid.windows(
        Budget(1, _TILE_PIXELS).tile_shape(grid.shape, mapped.scene.block, 1, _TILE_PIXELS)
    )
    if grid.height * grid.width > most:
        chosen = np.random.default_rng(0).permutation(len(tiles))[: int(most) // _TILE_PIXELS]
        tiles = [tiles[index] for index in np.sort(chosen)]
    scale = grid.height * grid.width / sum(tile.height * tile.width for tile in tiles)

    def count(tile: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        layers, valid = read_together(mapped, other, tile)
        kept, area = ... if valid.all() else valid, areas.of(tile)
        layers = [layer[kept] for layer in layers]
        found, pixels, sizes = count_combinations(layers, area[kept] if area.ndim else area)
        _require_codes(found, mapped, other)
        return found.astype(np.int64), pixels, sizes

    parts = map_tiles(count, tiles, budget, "Measuring")
    if scale > 1 and sum(bool(len(found)) for found, _, _ in parts) < _FEWEST_TILES:
        return take_census(mapped, budget, other)  # it is mostly empty
    found, pixels, sizes = map(np.concatenate, zip(*parts, strict=True))
    codes, index = np.unique(found, axis=0, return_inverse=True)
    _require_codes(codes, mapped, other)
    by_tile = np.zeros((len(tiles), len(codes)), np.int64)
    by_tile[np.repeat(np.arange(len(tiles)), [len(part[0]) for part in parts]), index] = pixels
    return Census(
        codes, by_tile, np.bincount(index, sizes) * scale, areas.in_hectares, tiles, scale
    )


def _require_codes(codes: np.ndarray, mapped: ClassMap, other: ClassMap | None) -> None:
    for column, source in zip(codes.T, (mapped, other or mapped), strict=False):
        require_codes(np.unique(column), source.path)
