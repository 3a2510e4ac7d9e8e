"""Draw a stratified random sample of a map's pixels."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tesela.assessment.allocation import allocate, expected_error
from tesela.budget import Budget
from tesela.errors import ImageError, SettingsError, nearest
from tesela.legend import Legend
from tesela.limits import DRAWN_SAMPLES
from tesela.mapping.census import Census, take_census
from tesela.scene.areas import PixelAreas
from tesela.scene.classmap import ClassMap
from tesela.scene.grid import moved
from tesela.settings import Settings
from tesela.shown import Shown
from tesela.tiles import map_tiles

_CANDIDATES = 20  # for each sample; of these, larger pixels are likelier to be kept
_USUAL_ACCURACY = 0.8


@dataclass(frozen=True)
class Sample(Shown):
    strata: Legend
    pixels: np.ndarray  # of each stratum
    hectares: np.ndarray  # NaN if the map is not on the Earth
    shares: np.ndarray
    stratum: np.ndarray  # of each point, as an index; points are in random order
    x: np.ndarray
    y: np.ndarray
    expected_error: float  # of overall accuracy

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.stratum)

    def __repr__(self) -> str:
        error = f"a standard error of about {self.expected_error:.4f} in overall accuracy"
        return f"<Sample of {len(self.x):,} points, for {error}>"


def draw_sample(mapped: ClassMap, settings: Settings) -> Sample:
    budget, random = Budget.of(settings), np.random.default_rng(settings.seed)
    census = take_census(mapped, budget)
    if not len(census.codes):
        raise ImageError(f"{mapped.path} has no valid pixel to sample.")
    strata = mapped.legend.of_codes(census.codes[:, 0]).restyled(settings.names, {})
    shares, accuracy = census.sizes / census.sizes.sum(), _expected(strata, settings)
    floor = settings.min_per_class
    if settings.size and settings.size < np.minimum(floor, census.pixels).sum():
        raise SettingsError(
            f"--size {settings.size} cannot give {floor} samples to each of {len(strata)} classes. "
            "Raise it, or lower --min-per-class."
        )
    sizes = allocate(shares, accuracy, census.pixels, floor, settings.target_error, settings.size)
    if sizes.sum() > DRAWN_SAMPLES:
        raise SettingsError(
            f"That takes {sizes.sum():,} samples, and the most is {DRAWN_SAMPLES:,}. "
            "Raise --target-error, or lower --size or --min-per-class."
        )
    ranks = [
        np.sort(random.choice(pixels, min(pixels, _CANDIDATES * size), replace=False))
        for pixels, size in zip(census.pixels, sizes, strict=True)
    ]
    places = [
        found[random.choice(len(found), size, replace=False, p=found[:, 2] / found[:, 2].sum())]
        for found, size in zip(_locate(mapped, census, ranks, budget), sizes, strict=True)
    ]
    order = random.permutation(sizes.sum())
    row, column, _ = np.concatenate(places)[order].T
    return Sample(
        strata,
        census.pixels,
        census.sizes * (1 if census.in_hectares else np.nan),
        shares,
        np.repeat(np.arange(len(sizes)), sizes)[order],
        *moved(mapped.grid.transform, column + 0.5, row + 0.5),
        expected_error(shares, accuracy, sizes),
    )


def _expected(strata: Legend, settings: Settings) -> np.ndarray:
    accuracy = dict.fromkeys(strata.codes.tolist(), _USUAL_ACCURACY)
    for word, value in settings.expected_accuracy.items():
        if (code := strata.find(word)) not in accuracy:
            raise SettingsError(f"The map has no class '{word}'. {nearest(word, strata.names)}")
        accuracy[code] = value
    return np.array(list(accuracy.values()))


def _locate(
    mapped: ClassMap, census: Census, ranks: list[np.ndarray], budget: Budget
) -> list[np.ndarray]:
    """The row, column and area of each stratum's pixels of these ranks, counted tile by tile."""
    starts, areas = np.cumsum(census.by_tile, axis=0) - census.by_tile, PixelAreas(mapped.grid)
    wanted: defaultdict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for k, own in enumerate(ranks):
        tile = np.searchsorted(starts[:, k], own, side="right") - 1
        for index in np.unique(tile).tolist():
            wanted[index][k] = own[tile == index] - starts[index, k]

    tiles, strata = census.tiles, census.codes[:, 0]

    def locate(index: int) -> dict[int, np.ndarray]:
        tile, found = tiles[index], {}
        codes, valid = mapped.read(tile)
        area = np.broadcast_to(areas.of(tile), codes.shape)
        for k, own in wanted[index].items():
            flat = np.flatnonzero(valid & (codes == strata[k]))[own]
            row, column = np.divmod(flat, tile.width)
            found[k] = np.column_stack(
                [row + tile.row_off, column + tile.col_off, area[row, column]]
            )
        return found

    parts = map_tiles(locate, sorted(wanted), budget)
    return [np.concatenate([part[k] for part in parts if k in part]) for k in range(len(ranks))]
