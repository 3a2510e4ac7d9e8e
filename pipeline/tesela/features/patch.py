"""The pixels of a window and its halo, and a variable's scaled values among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rasterio.windows import Window

from tesela.devices import namespace
from tesela.features import scaled_bands
from tesela.scene.bands import Band
from tesela.scene.scene import Pixels, Scene

_PROBE_SIDE = 64
_PROBE_GROWTH = (1, 3, 9)  # more windows only while all fall on nodata


@dataclass(frozen=True)
class Stored:
    """A variable as it is stored, on any device."""

    bands: list[Band]
    raw: list[np.ndarray]
    masks: list[list[np.ndarray]]  # for each band, where it is missing

    def values(self, part: slice = slice(None)) -> np.ndarray:
        """Scaled, with NaN where missing. A series has its dates first."""
        scaling = [(band.scale, band.offset) for band in self.bands]
        values = scaled_bands([layer[part] for layer in self.raw], scaling)
        for layer, masks in zip(values, self.masks, strict=True):
            for missing in masks:
                namespace(values).copyto(layer, np.float32(np.nan), where=missing[part])
        return values if self.bands[0].date else values[0]


@dataclass(frozen=True)
class Patch:
    scene: Scene
    window: Window
    extent: Window  # what was read
    pixels: Pixels

    @classmethod
    def read(cls, scene: Scene, window: Window, radius: int = 0) -> "Patch":
        extent = grown(window, radius, scene.grid.shape)
        return cls(scene, window, extent, scene.read(extent))

    @property
    def valid(self) -> np.ndarray:
        return self.within(self.pixels.valid)

    def within(self, values: np.ndarray) -> np.ndarray:
        """The window's part of an array of the extent."""
        left, top, width, height = self.window.flatten()
        return values[top - self.extent.row_off :, left - self.extent.col_off :][:height, :width]

    def at(self, variable: Sequence[int], chosen: np.ndarray | None, xp: Any) -> Stored:
        """The variable at the window's pixels, or at those with these flat indices."""
        return self._stored(variable, lambda whole: pick(xp.asarray(self.within(whole)), chosen))

    def around(self, variable: Sequence[int], radius: int, xp: Any) -> np.ndarray:
        """The variable in the window and its halo, with NaN at nodata and beyond the grid."""
        band, fill = self.scene.bands[variable[0]], self.pixels.fill
        shared: np.ndarray | None = self.pixels.valid
        if band.role == "elevation":  # the ground is still there under a cloud
            shared = ~fill if band.may_have_fill and fill is not None else None
        wide = replace(self, window=grown(self.window, radius, self.scene.grid.shape))
        values = self._stored(
            variable, lambda whole: xp.asarray(wide.within(whole)), shared
        ).values()
        margins = [
            (radius - (inner[0] - outer[0]), radius - (outer[1] - inner[1]))
            for inner, outer in zip(self.window.toranges(), wide.window.toranges(), strict=True)
        ]
        if not np.any(margins):
            return values
        return xp.pad(values, [(0, 0)] * (values.ndim - 2) + margins, constant_values=np.nan)

    def _stored(
        self,
        variable: Sequence[int],
        take: Callable[[np.ndarray], np.ndarray],
        shared: np.ndarray | None = None,
    ) -> Stored:
        """With each band's own mask, and the shared one."""
        masks = ((self.pixels.band_valid[place], shared) for place in variable)
        return Stored(
            [self.scene.bands[place] for place in variable],
            [take(self.pixels.raw[place]) for place in variable],
            [[~take(m) for m in both if m is not None and not m.all()] for both in masks],
        )


def pick(values: np.ndarray, chosen: np.ndarray | None) -> np.ndarray:
    return values.ravel() if chosen is None else values.ravel()[chosen]


def probe(scene: Scene, per_side: int) -> list[Patch]:
    """A few small windows, spread over the scene."""
    grid = scene.grid
    size = min(_PROBE_SIDE, grid.width), min(_PROBE_SIDE, grid.height)
    for count in (per_side * growth for growth in _PROBE_GROWTH):
        rows, columns = (
            {(2 * i + 1) * max(length - _PROBE_SIDE, 0) // (2 * count) for i in range(count)}
            for length in grid.shape
        )
        patches = [Patch.read(scene, Window(x, y, *size)) for y in rows for x in columns]
        if any(patch.valid.any() for patch in patches):
            break
    return patches


def grown(window: Window, radius: int, shape: tuple[int, int]) -> Window:
    (top, bottom), (left, right) = (
        (max(start - radius, 0), min(stop + radius, length))
        for (start, stop), length in zip(window.toranges(), shape, strict=True)
    )
    return Window(left, top, right - left, bottom - top)
