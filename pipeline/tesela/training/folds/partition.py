"""Which samples each fold trains on and tests, and how its predictions are scored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tesela.sampling.quota import choose
from tesela.sampling.samples import Samples
from tesela.settings import Settings
from tesela.training.folds import SpatialFolds, quarters
from tesela.training.folds.places import on_one_plane
from tesela.training.task import Split

_FOLDS = 5  # for what needs folds where no validation is asked for


@dataclass(frozen=True)
class Partition:
    """Rows are indices into all the samples."""

    samples: Samples
    settings: Settings
    buffer: int  # pixels between a fold's training and test samples
    rows: np.ndarray  # the samples that it may use
    taught: np.ndarray | None = None  # whether each sample may be trained on; by default all
    given: list[Split] | None = None  # in place of spatial folds of its own

    @classmethod
    def of(cls, samples: Samples, settings: Settings, radius: int) -> "Partition":
        buffer = max(2 * radius + settings.smoothing_radius, settings.cv_buffer)
        return cls(samples, settings, buffer, np.arange(len(samples.features)))

    @cached_property
    def classes(self) -> np.ndarray:
        return self.samples.classes

    @cached_property
    def strata(self) -> np.ndarray:
        """What each fold gets a fair share of: the classes, or the quarters of a quantity."""
        if (values := self.samples.marks.value) is None:
            return self.classes
        return quarters(values)

    @property
    def _fewest_classes(self) -> int:
        return 1 if self.samples.is_quantity else 2

    @cached_property
    def folds(self) -> SpatialFolds:
        """Of all the samples."""
        samples, settings = self.samples, self.settings
        spacing = np.sqrt(samples.stands_for) if samples.from_raster else None
        count, marks = settings.cv or _FOLDS, on_one_plane(samples)
        return SpatialFolds.of(marks, spacing, count, settings.seed, settings.cv_block, self.buffer)

    @cached_property
    def splits(self) -> list[Split]:
        """Those that train on enough classes."""
        splits = self.given or [
            (self.rows[train], self.rows[test]) for train, test in self.inner_splits(self.rows)
        ]
        if self.taught is not None:
            splits = [(train[self.taught[train]], test) for train, test in splits]
        return [s for s in splits if len(np.unique(self.classes[s[0]])) >= self._fewest_classes]

    @cached_property
    def tested(self) -> np.ndarray:
        """Split after split."""
        return np.concatenate([np.empty(0, np.intp), *(test for _, test in self.splits)])

    @cached_property
    def scored(self) -> np.ndarray:
        """Whether each class is, in some split, both trained on and tested."""
        scored = np.zeros(len(self.samples.legend), bool)
        for train, test in self.splits:
            scored[np.intersect1d(self.classes[train], self.classes[test])] = True
        return scored

    @property
    def is_usable(self) -> bool:
        return bool(self.scored.sum() >= self._fewest_classes)

    @property
    def fold(self) -> np.ndarray:
        """The split of each tested sample."""
        return np.repeat(np.arange(len(self.splits)), [len(test) for _, test in self.splits])

    @property
    def training_size(self) -> float:
        return float(np.mean([len(train) for train, _ in self.splits] or [0]))

    @cached_property
    def stands_for(self) -> np.ndarray:
        """The labelled pixels for each sample of a class that is trained on."""
        kept = self.rows if self.taught is None else self.rows[self.taught[self.rows]]
        before, after = (
            np.bincount(self.classes[rows], minlength=len(self.samples.legend)).clip(1)
            for rows in (self.rows, kept)
        )
        return np.asarray(self.samples.stands_for * before / after)

    def inner_splits(self, rows: np.ndarray) -> list[Split]:
        """Spatial folds of some samples, as indices into `rows`."""
        count, seed = self.settings.cv or _FOLDS, self.settings.seed
        return self.folds.among(rows, self.strata, count, seed).splits(self.buffer)

    def some(self, rows: np.ndarray, most: int) -> np.ndarray:
        """At most so many of these rows. The largest classes give way."""
        marks = self.samples.marks.take(rows)
        return np.sort(rows[choose(marks, max(most, len(self.samples.legend)), self.settings.seed)])

    def thinned(self, most: int) -> "Partition":
        """The same tests, after training on at most so many samples."""
        if len(self.rows) <= most:
            return self
        taught = np.zeros(len(self.classes), bool)
        taught[self.some(self.rows, most)] = True
        return self.but(taught=taught, given=self.splits)

    def but(self, **changes: object) -> "Partition":
        """A copy that keeps each sample's class and group, which are slow to work out."""
        changed = replace(self, **changes)  # type: ignore[arg-type]
        vars(changed).update(classes=self.classes, strata=self.strata, folds=self.folds)
        return changed
