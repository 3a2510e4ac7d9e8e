"""What every kind of labels offers once it is laid over a grid."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from rasterio.crs import CRS
from rasterio.windows import Window

from tesela.errors import LabelError
from tesela.legend import Legend
from tesela.scene.grid import Bounds, Grid, describe_extent

if TYPE_CHECKING:
    import pandas as pd

# The columns in which a stratified sample carries its design. Shapefiles allow ten letters.
SAMPLE, STRATUM, HECTARES, PIXELS = "sample", "stratum", "stratum_ha", "stratum_px"
SUGGESTED = "suggested"  # the column that marks points which a model chose


class Marks(NamedTuple):
    """Labelled pixels."""

    row: np.ndarray
    column: np.ndarray
    code: np.ndarray
    group: np.ndarray  # the single polygon or point; in a raster of labels, the class
    value: np.ndarray | None = None  # float64, where the labels measure a quantity

    @property
    def values(self) -> np.ndarray:
        assert self.value is not None
        return self.value

    def take(self, index: np.ndarray) -> "Marks":
        return Marks._make(None if column is None else column[index] for column in self)

    @staticmethod
    def joined(parts: Iterable["Marks"]) -> "Marks":
        columns = zip(*parts, strict=True)
        return Marks._make(None if each[0] is None else np.concatenate(each) for each in columns)


class Labels(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def legend(self) -> Legend:
        """What the file says of its classes."""

    @property
    def expected_codes(self) -> list[int]:
        """The classes that are known to occur before any pixel is read."""

    @property
    def design(self) -> "pd.DataFrame | None":
        """Of a sample that carries its design: those columns, and `labelled`, for each feature."""

    @property
    def is_suggested(self) -> bool:
        """Whether a model chose any of the points."""

    @property
    def conflicts(self) -> dict[Window, int]:
        """The pixels left out of each marked window. A worker's must be brought back here."""

    def windows(self, shape: tuple[int, int]) -> list[Window]:
        """The grid's tiles of this shape that the labels may touch."""

    def marks(self, window: Window) -> Marks: ...

    def feature_of(self, group: np.ndarray) -> np.ndarray:
        """The row of the file that each group is a part of."""

    def notes(self) -> list[str]:
        """What was repaired or left out, once every window has been marked."""


def around(marks: Marks) -> tuple[Window, tuple[np.ndarray, np.ndarray]]:
    """The smallest window that holds the marks, and their index into it."""
    top, left = int(marks.row.min()), int(marks.column.min())
    rows, columns = marks.row - top, marks.column - left
    return Window(left, top, int(columns.max()) + 1, int(rows.max()) + 1), (rows, columns)


def no_overlap(
    path: str, bounds: Bounds, crs: CRS | None, grid: Grid, hint: str = ""
) -> LabelError:
    return LabelError(
        f"Nothing in {path} overlaps the image. The labels span {describe_extent(bounds, crs)}. "
        f"The image spans {describe_extent(grid.bounds, grid.crs)}. "
        + (hint or "If the file's CRS is wrong, set it with --labels-crs or --reference-crs.")
    )
