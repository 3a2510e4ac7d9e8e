"""A recipe's features of any window of a scene: the one path for training, maps and previews."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.features import families, scaled_bands
from tesela.features.layers import Layers
from tesela.features.patch import Patch, pick
from tesela.features.recipe import Recipe
from tesela.features.variables import bands_alone, layer_dates, variables_of
from tesela.scene.scene import Scene

_EXPRESSION_TEMPORARIES = 4
_BATCH = 50_000  # pixels at a time on the CPU, to stay in cache; powers of two collide there

_Part = tuple[list[int], slice, Iterable[np.ndarray]]  # features' rows, some pixels, and values


class Stack:
    def __init__(
        self, scene: Scene, recipe: Recipe | None = None, used: Iterable[int] | None = None
    ) -> None:
        """Without a recipe, the bands alone. Features that are not `used` come out as 0."""
        recipe = recipe or bands_alone(scene.bands)
        self.scene, self.recipe = scene, recipe
        self._variables = dict(zip(recipe.inputs, variables_of(scene.bands), strict=True))
        self._formulas = {formula.name: formula for formula in recipe.formulas}
        self._dates = layer_dates(recipe, scene.bands)
        recipe.require_room(self._dates)
        self.is_bands = [
            self._variables[f.layer][f.at]
            if f.layer in self._variables and f.kind in ("value", "date")
            else None
            for f in recipe.features
        ] == list(range(len(scene.bands)))
        self._is_plain = self.is_bands and not any(self._dates.values())

        groups = defaultdict(list)
        for row in range(len(recipe.features)) if used is None else used:
            feature = recipe.features[row]
            groups[feature.family, feature.layer, feature.radius].append(row)
        self._groups = [(rows, [recipe.features[row] for row in rows]) for rows in groups.values()]
        self.radius = max((radius for *_, radius in groups), default=0)
        self._ground = None
        if any(family == "terrain" for family, *_ in groups):
            from tesela.features.ground import Ground

            self._ground = Ground(scene.grid)

    @property
    def coded(self) -> np.ndarray:
        """Whether each feature holds codes."""
        bands, variables = self.scene.bands, self._variables
        layers = {name for name, (first, *_) in variables.items() if bands[first].categorical}
        features = self.recipe.features
        return np.array([f.layer in layers and f.kind in ("value", "date") for f in features])

    @property
    def pixel_bytes(self) -> int:
        """The memory that reading and computing take for each pixel, with the features."""
        result = self.scene.pixel_bytes + 4 * len(self.recipe.features)
        if self._is_plain or not self._groups:
            return result
        sources = self.recipe.sources([group[0] for _, group in self._groups])
        layers = [4 * len(self._dates[layer]) + 4 for layer in sources]
        working = max(
            families.working_bytes(group, len(self._dates[group[0].layer]), self.recipe)
            for _, group in self._groups
        )
        working = max(working, _EXPRESSION_TEMPORARIES * max(layers))
        return result + sum(layers) * (2 if self.radius else 1) + working

    def tile_shape(self, budget: Budget, more_bytes: int, most: int) -> tuple[int, int]:
        """A tile that fits with its halo, where the caller takes `more_bytes` for each pixel."""
        grid, block, halo = self.scene.grid.shape, self.scene.block, 2 * self.radius
        shape = budget.tile_shape(grid, block, self.pixel_bytes + more_bytes, most)
        if min(shape) < 2 * halo:  # a thin strip would be mostly halo
            block = 1, 1
        for _ in range(3 if halo else 0):
            growth = (1 + halo / min(shape[0], grid[0])) * (1 + halo / min(shape[1], grid[1]))
            shape = budget.tile_shape(
                grid, block, int(growth * self.pixel_bytes) + more_bytes, most
            )
        return shape

    def read(self, window: Window) -> Patch:
        return Patch.read(self.scene, window, self.radius)

    def compute(self, patch: Patch, chosen: np.ndarray | None = None, xp: Any = np) -> np.ndarray:
        """Float32 (features, pixels) of the window, or of the pixels at these flat indices in it.

        Only valid pixels have meaningful features. `chosen` and the result belong to `xp`.
        """
        if self._is_plain:
            raw = [pick(xp.asarray(patch.within(layer)), chosen) for layer in patch.pixels.raw]
            return scaled_bands(raw, self.scene.scaling)
        window = patch.window
        size = window.height * window.width if chosen is None else len(chosen)
        out = xp.zeros((len(self.recipe.features), size), np.float32)
        with np.errstate(all="ignore"):
            for rows, part, found in chain(
                self._of_pixels(patch, chosen, size, xp), self._of_windows(patch, chosen, xp)
            ):
                for row, values in zip(rows, found, strict=True):
                    out[row, part] = values
        return out

    def _of_pixels(
        self, patch: Patch, chosen: np.ndarray | None, size: int, xp: Any
    ) -> Iterator[_Part]:
        stored = cache(lambda name: patch.at(self._variables[name], chosen, xp))

        def load(part: slice, name: str) -> np.ndarray:
            return stored(name).values(part)

        batch = _BATCH if xp is np else size + 1
        for part in (slice(start, start + batch) for start in range(0, size, batch)):
            layers = Layers(self._formulas, self._dates, partial(load, part))
            for rows, group in self._groups:
                if not group[0].radius:
                    yield rows, part, families.of_pixels(group, layers, self.recipe)

    def _of_windows(self, patch: Patch, chosen: np.ndarray | None, xp: Any) -> Iterator[_Part]:
        def load(name: str) -> np.ndarray:
            return patch.around(self._variables[name], self.radius, xp)

        layers = Layers(self._formulas, self._dates, load)
        for rows, group in self._groups if chosen is None or len(chosen) else ():
            if radius := group[0].radius:
                plane = families.inner(layers.plane(group[0].layer), self.radius - radius)
                found = families.of_windows(group, plane, self.recipe, patch.window, self._ground)
                yield rows, slice(None), (pick(values, chosen) for values in found)
