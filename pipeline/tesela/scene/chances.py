"""A raster with a band of probabilities for each class of a map."""

import re
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from rasterio.windows import Window

from tesela.errors import ImageError, some
from tesela.legend import Legend
from tesela.scene.bands import Validity
from tesela.scene.classmap import ClassMap
from tesela.scene.files import open_files
from tesela.scene.scene import Scene, all_of

_PROBES, _PROBE_SIDE = 16, 256
_PROBED_CLASSES = 32  # of more, the probes are fewer and thinner
_LEAST_AGREEMENT = 0.5  # smoothing leaves far more


@dataclass(frozen=True)
class Chances:
    scene: Scene  # its bands are in the order of the legend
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
        chances = cls(Scene(grid, tuple(bands[i] for i in np.argsort(named)), (path,)), legend)
        chances._require_agreement(mapped)
        return chances

    def _require_agreement(self, mapped: ClassMap) -> None:
        windows, agrees = mapped.grid.windows((_PROBE_SIDE, _PROBE_SIDE)), []
        share = min(_PROBED_CLASSES / len(self.legend), 1)
        probes = max(int(_PROBES * share), 4)
        for index in np.unique(np.linspace(0, len(windows) - 1, probes).astype(int)):
            left, top, width, height = windows[index].flatten()
            probe = Window(left, top, width, min(height, int(_PROBE_SIDE * share)))
            (codes, valid), chances = mapped.read(probe), self.read(probe)
            valid = valid & ~np.isnan(chances[0])
            agrees.append(self.legend.codes[chances[:, valid].argmax(axis=0)] == codes[valid])
        if len(found := np.concatenate(agrees)) and found.mean() < _LEAST_AGREEMENT:
            raise ImageError(
                f"The likeliest class in {self.scene.paths[0]} is the map's in only "
                f"{found.mean():.0%} of the pixels. Are these the map's probabilities, with bands "
                "named for its classes or in the order of their codes?"
            )

    @property
    def pixel_bytes(self) -> int:
        dtype = self.scene.bands[0].dtype
        return len(self.legend) * (4 + (1 if dtype == np.float32 else dtype.itemsize))

    def read(self, window: Window) -> np.ndarray:
        """Not through the scene, whose masks and copies would take several times the memory."""
        bands = self.scene.bands
        raw, mask = bands[0].source.read([band.layer for band in bands], window)
        chances, valid = np.asarray(raw, np.float32), cast(Validity, mask)
        for band, layer in zip(bands, raw, strict=True):
            valid = all_of([valid, band.usable(layer)])
        if valid is not None:
            np.copyto(chances, np.nan, where=~valid)
        return self.normalised(chances)

    def normalised(self, values: np.ndarray) -> np.ndarray:
        """Make (classes, ...) sum to 1 in place, so that percentages do as well; else NaN."""
        if (lowest := np.fmin.reduce(values, axis=None)) < 0:
            path = self.scene.paths[0]
            raise ImageError(f"{path} holds {lowest:g}, so it is no raster of probabilities.")
        total = sum(values)
        return np.divide(values, np.where(total > 0, total, np.nan), out=values)


def _code_of(name: str, legend: Legend) -> int | None:
    """Of a band named 'Forest', '3', 'prob_3' or 'probability Forest'."""
    code = legend.find(name)
    bare = re.sub(r"(?i)^(prob[a-z]*|p|class)[\s_:-]*", "", name)
    return legend.find(bare) if code is None else code
