"""A raster with a band of probabilities for each class of a map."""

import re
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from tesela.errors import ImageError, some
from tesela.legend import Legend
from tesela.scene.classmap import ClassMap
from tesela.scene.files import open_files
from tesela.scene.scene import Scene

_PROBES, _PROBE_SIDE = 16, 256
_LEAST_AGREEMENT = 0.5  # smoothing leaves far more


@dataclass(frozen=True)
class Chances:
    scene: Scene
    classes: list[int]  # each band's index in the legend
    legend: Legend

    @classmethod
    def open(cls, path: str, mapped: ClassMap, legend: Legend) -> "Chances":
        """Bands are named for the map's classes, or else follow the order of its codes.

        The result's legend also has the classes that have a band, but never win.
        """
        grid, bands = open_files([path], None)
        if not grid.matches(mapped.grid):
            raise ImageError(
                f"{path} is on another grid than the map: {grid}, against {mapped.grid}."
            )
        codes = [_code_of(band.name or "", mapped.legend) for band in bands]
        named = [code for code in codes if code is not None]
        if len(set(named)) < len(bands) or not set(named) >= set(legend.codes.tolist()):
            if len(bands) != len(legend):
                raise ImageError(
                    f"{path} has {len(bands)} bands, but the map has {len(legend)} classes "
                    f"({some(legend.names)}). Give a band for each, in the order of the codes."
                )
            named = legend.codes.tolist()
        legend = mapped.legend.of_codes(named)
        bands = [replace(band, nodata=band.nodata or None) for band in bands]  # 0 is a probability
        classes = np.searchsorted(legend.codes, named).tolist()
        chances = cls(Scene(grid, tuple(bands), (path,)), classes, legend)
        chances._require_agreement(mapped)
        return chances

    def _require_agreement(self, mapped: ClassMap) -> None:
        windows, agrees = mapped.grid.windows((_PROBE_SIDE, _PROBE_SIDE)), []
        for index in np.unique(np.linspace(0, len(windows) - 1, _PROBES).astype(int)):
            (codes, valid), chances = mapped.read(windows[index]), self.read(windows[index])
            valid = valid & ~np.isnan(chances[0])
            agrees.append(self.legend.codes[chances[:, valid].argmax(axis=0)] == codes[valid])
        if len(found := np.concatenate(agrees)) and found.mean() < _LEAST_AGREEMENT:
            raise ImageError(
                f"The likeliest class in {self.scene.paths[0]} is the map's in only "
                f"{found.mean():.0%} of the pixels. Are these the map's probabilities, with bands "
                "named for its classes or in the order of their codes?"
            )

    def read(self, window: Window) -> np.ndarray:
        pixels = self.scene.read(window)
        return self.by_class(
            np.where(pixels.valid, pixels.raw, np.float32(np.nan)).astype(np.float32)
        )

    def by_class(self, values: np.ndarray) -> np.ndarray:
        """(bands, ...) as (classes, ...) that sum to 1, so percentages do as well; else NaN."""
        if (values < 0).any():
            path, lowest = self.scene.paths[0], np.nanmin(values)
            raise ImageError(f"{path} holds {lowest:g}, so it is no raster of probabilities.")
        chances = np.zeros((len(self.legend), *values.shape[1:]), values.dtype)
        chances[self.classes] = values
        total = sum(chances)
        return np.divide(chances, np.where(total > 0, total, np.nan), out=chances)


def _code_of(name: str, legend: Legend) -> int | None:
    """Of a band named 'Forest', '3', 'prob_3' or 'probability Forest'."""
    code = legend.find(name)
    bare = re.sub(r"(?i)^(prob[a-z]*|p|class)[\s_:-]*", "", name)
    return legend.find(bare) if code is None else code
