"""The spatial folds of `tesela.train` as a scikit-learn splitter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from tesela.errors import LabelError, SettingsError, some
from tesela.labels.marks import Marks
from tesela.settings import Settings
from tesela.training import folds
from tesela.training.task import Split

_NEEDED = ("row", "column", "class", "stands_for", "reach")


class SpatialFolds(BaseCrossValidator):
    """Holds out whole polygons, or blocks. `places` is from `tesela.training_table`.

    `block` and `buffer` are in pixels. Window features widen the buffer by themselves.
    """

    def __init__(
        self,
        places: pd.DataFrame,
        n_splits: int = 5,
        *,
        block: int | None = None,
        buffer: int = 0,
        seed: int = 0,
    ) -> None:
        is_quantity = "value" in getattr(places, "columns", ())
        places = places.assign(**{"class": 0}) if is_quantity else places
        if lacking := [name for name in _NEEDED if name not in getattr(places, "columns", ())]:
            raise SettingsError(
                f"The places lack {some(lacking)}. Give the `places` of tesela.training_table."
            )
        job = Settings.of(cv=n_splits, cv_block=block, cv_buffer=buffer, seed=seed)
        if not job.cv or places.empty:
            raise SettingsError(f"{len(places):,} samples cannot be split in {job.cv} folds.")
        buffer = max(job.cv_buffer, 2 * int(places["reach"].max()))
        is_raster = "polygon" not in places
        names = "row", "column", "class", "class" if is_raster else "polygon"
        marks = Marks(*(places[name].to_numpy() for name in names))
        stands_for = places.groupby("class")["stands_for"].first().to_numpy()
        spacing = np.sqrt(stands_for) if is_raster else None
        found = folds.SpatialFolds.of(marks, spacing, job.cv, job.seed, job.cv_block, buffer)
        if is_quantity:
            strata = folds.quarters(places["value"].to_numpy())
            found = found.among(np.arange(len(places)), strata, job.cv, job.seed)
        self._index, self._splits = places.index, found.splits(buffer)
        self.unit, self.buffer = found.unit, buffer
        if not all(len(train) for train, _ in self._splits):
            raise LabelError(
                f"A fold has nothing to train on: too few {self.unit} lie over {buffer} pixels "
                "apart. Label more places, or use smaller windows or a smaller buffer."
            )

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[Split]:
        index = X.index if isinstance(X, pd.DataFrame) else self._index
        if X is not None and not (np.shape(X)[0] == len(index) and index.equals(self._index)):
            raise SettingsError(
                f"X has {np.shape(X)[0]:,} rows that are not the {len(self._index):,} of these "
                "folds, in order. Select the same rows of X, y and places."
            )
        return iter(self._splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._splits)

    def __repr__(self) -> str:
        return f"<{len(self._splits)} spatial folds of {self.unit}, with a buffer of {self.buffer}>"
