"""Labels that are in memory join a job as files, which is what settings name."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


@contextmanager
def as_files(labels: Any) -> Iterator[Any]:
    """A GeoDataFrame, alone or in a list, becomes a temporary GeoParquet. All else stays."""
    if isinstance(labels, list | tuple):
        with ExitStack() as stack:
            yield [stack.enter_context(as_files(each)) for each in labels]
    elif getattr(labels, "active_geometry_name", None):
        from pandas.api.types import is_object_dtype

        # Parquet has one type for each column, and Python's objects may be of several.
        text = {name: "string" for name, kind in labels.dtypes.items() if is_object_dtype(kind)}
        frame = labels.astype(text).reset_index(drop=labels.index.name in (None, *labels.columns))
        with TemporaryDirectory() as folder:
            frame.rename(columns=str).to_parquet(path := Path(folder, "GeoDataFrame.parquet"))
            yield path
    else:
        yield labels
