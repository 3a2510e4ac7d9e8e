"""Read the pixels that labels touch into a table for training."""

import logging
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from tesela.budget import Budget
from tesela.errors import ImageError, LabelError, some
from tesela.features.recipe import Recipe
from tesela.features.scattered import features_at
from tesela.features.stack import Stack
from tesela.labels.marks import Labels, Marks, around
from tesela.labels.quantity import measures_quantity, on_fill
from tesela.labels.raster import RasterLabels
from tesela.legend import Legend, require_few_classes
from tesela.sampling.quota import choose
from tesela.scene.grid import Grid
from tesela.scene.scene import Scene
from tesela.tiles import stream_tiles

_TILE_PIXELS = 2**18  # small, so that scattered labels read little
_MARK_BYTES = 96
_FILL = -1  # stands among band numbers for undeclared fill

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Samples:
    features: np.ndarray  # (samples, features) float32
    marks: Marks
    legend: Legend  # the classes that have samples
    labelled: tuple[int, ...]  # each class's valid pixels, before the cap
    from_raster: bool  # so a mark's group is no polygon
    bands: np.ndarray  # (samples, bands) float32, scaled; NaN on a date that is not clear
    recipe: Recipe
    grids: tuple[Grid, ...]  # of the scenes
    coded: np.ndarray  # whether each feature holds codes
    scene: np.ndarray  # each sample's index into those; its mark is on that grid

    @property
    def is_quantity(self) -> bool:
        """If so, the marks have values, and the legend's one entry names them."""
        return self.marks.value is not None

    @property
    def classes(self) -> np.ndarray:
        """Each sample's class, as an index into the legend."""
        return np.searchsorted(self.legend.codes, self.marks.code)

    @property
    def stands_for(self) -> np.ndarray:
        """The labelled pixels that one sample of each class was drawn from."""
        return np.divide(self.labelled, np.bincount(self.classes))


def extract_samples(
    scene: Scene,
    labels: Labels,
    cap: int,
    seed: int,
    budget: Budget,
    recipe: Recipe | None = None,
    is_part: bool = False,
) -> Samples:
    """At most `cap` samples. They do not depend on the tiles or on the number of workers.

    One class is enough in a scene that `is_part` of several.
    """
    pool = _gather(Stack(scene, recipe), labels, cap, seed, budget, "Sampling")
    notes = labels.notes() + _describe_losses(pool, scene, labels)
    legend = labels.legend.of_codes(pool.valid)
    is_quantity = measures_quantity(labels)
    if is_quantity and not legend.classes:
        cause = f"Nothing in {labels.path} lies on a valid pixel of the image."
        raise LabelError(" ".join([cause, *notes]))
    if len(legend) < (1 if is_part or is_quantity else 2):
        found = f"only {legend.classes[0]}" if legend.classes else "no class"
        cause = (
            f"{labels.path} has valid pixels of {found} on the image. Training needs two classes."
        )
        raise LabelError(" ".join([cause, *notes]))
    if cap < len(legend):
        raise LabelError(f"--max-samples is {cap}, fewer than the {len(legend)} classes. Raise it.")
    samples = pool.samples()
    if is_quantity:
        notes += on_fill([samples.marks.values.min(), samples.marks.values.max()], labels.path)
    for note in notes:
        log.warning(note)
    return samples


def values_under(scene: Scene, labels: Labels, cap: int, budget: Budget) -> Samples:
    """Like `extract_samples`, but of the bands, of any number of classes, and without warnings."""
    pool = _gather(Stack(scene), labels, cap, 0, budget)
    if not pool.valid:
        raise LabelError(
            f"Nothing in {labels.path} lies on a valid pixel of {some(scene.bands, 3)}."
        )
    return pool.samples()


def _gather(
    stack: Stack, labels: Labels, cap: int, seed: int, budget: Budget, title: str = ""
) -> "_Pool":
    # A row of the table has the features, and ends with the bands.
    stacks = [stack] if stack.is_bands else [stack, Stack(stack.scene)]
    pool = _Pool(stack, labels, cap, seed)
    band_bytes = 0 if stack.is_bands else 4 * len(stack.scene.bands)
    shape = stack.tile_shape(budget, band_bytes + _MARK_BYTES, _TILE_PIXELS)
    work = partial(_sample_tile, stacks, labels, cap, seed)
    stream_tiles(work, labels.windows(shape), pool.add, budget, title)
    return pool


@dataclass(frozen=True)
class _Catch:
    """A tile's best samples, and counts of all its labelled pixels."""

    table: np.ndarray
    marks: Marks
    valid: dict[int, int]  # by class
    lost: dict[int, dict[int, int]]  # by band, then class


def _sample_tile(
    stacks: list[Stack], labels: Labels, cap: int, seed: int, tile: Window
) -> tuple[_Catch | None, int]:
    """Also gives the pixels on which classes disagree."""
    marks, conflicts = labels.marks(tile), labels.conflicts.get(tile, 0)
    if not len(marks.code):
        return None, conflicts
    window, index = around(marks)
    patch = stacks[0].read(window)
    pixels, valid = patch.pixels, patch.valid[index]
    kept = np.flatnonzero(valid)
    kept = kept[choose(marks.take(kept), cap, seed)]
    table = np.hstack([features_at(s, patch, index[0][kept], index[1][kept]) for s in stacks])

    masks = dict(enumerate(pixels.band_valid)) | {
        _FILL: None if pixels.fill is None else ~pixels.fill
    }
    gaps = index[0][~valid], index[1][~valid]
    lost = {
        band: _count(marks.code[~valid][~patch.within(mask)[gaps]])
        for band, mask in masks.items()
        if mask is not None
    }
    return _Catch(table, marks.take(kept), _count(marks.code[valid]), lost), conflicts


class _Pool:
    """The best samples so far, and counts of all labelled pixels. Any thread may add to it."""

    def __init__(self, stack: Stack, labels: Labels, cap: int, seed: int) -> None:
        self._stack, self._labels, self._cap, self._seed = stack, labels, cap, seed
        self._parts: list[tuple[np.ndarray, Marks]] = []
        self._lock = threading.Lock()
        self.valid: Counter[int] = Counter()
        self.lost: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by band, then class

    def add(self, tile: Window, found: tuple[_Catch | None, int]) -> None:
        catch, self._labels.conflicts[tile] = found
        if not catch:
            return
        with self._lock:
            self.valid.update(catch.valid)
            require_few_classes(len(self.valid), self._labels.path)
            for band, counts in catch.lost.items():
                self.lost[band].update(counts)
            self._parts.append((catch.table, catch.marks))
            if sum(len(features) for features, _ in self._parts) > 3 * self._cap:
                self._parts = [self.merged()]

    def samples(self) -> Samples:
        table, marks = self.merged()
        if np.isinf(table).any():
            raise ImageError("Scaled values do not fit in 32 bits. Check --scale and --offset.")
        order = np.lexsort((marks.group, marks.column, marks.row))
        legend = self._labels.legend.of_codes(self.valid)
        labelled = tuple(self.valid[code] for code in legend.codes.tolist())
        is_raster = isinstance(self._labels, RasterLabels)
        stack, table = self._stack, table[order]
        features = np.ascontiguousarray(table[:, : len(stack.recipe.features)])
        bands = table[:, -len(stack.scene.bands) :]
        return Samples(
            features,
            marks.take(order),
            legend,
            labelled,
            is_raster,
            bands,
            stack.recipe,
            (stack.scene.grid,),
            stack.coded,
            np.zeros(len(table), np.int32),
        )

    def merged(self) -> tuple[np.ndarray, Marks]:
        features, marks = zip(*self._parts, strict=True)
        together = Marks.joined(marks)
        kept = choose(together, self._cap, self._seed)
        return np.concatenate(features)[kept], together.take(kept)


def _count(codes: np.ndarray) -> dict[int, int]:
    found, counts = np.unique(codes, return_counts=True)
    return dict(zip(found.tolist(), counts.tolist(), strict=True))


def _describe_losses(pool: _Pool, scene: Scene, labels: Labels) -> list[str]:
    """Which bands cost which classes how many pixels, and which classes are lost."""
    culprits = defaultdict(list)
    for band, lost in sorted(pool.lost.items()):
        if lost:
            costs = some(
                (f"{c} {lost[c.code]:,}" for c in labels.legend.of_codes(lost).classes), 30
            )
            culprits[costs].append("undeclared fill" if band == _FILL else scene.bands[band])
    cause = "nodata or cloud" if any(band.masked for band in scene.bands) else "nodata"
    notes = [
        f"Labelled pixels lost to {cause} in {some(bands, 6)}: {costs}."
        for costs, bands in culprits.items()
    ]
    seen = set(labels.expected_codes).union(*pool.lost.values())
    absent = labels.legend.of_codes(seen - pool.valid.keys()).classes
    return notes + [
        f"No valid pixel is left of {entry}, so the model will not have it." for entry in absent
    ]
