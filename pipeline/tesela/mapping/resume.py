"""Carry on a job that was stopped: find its journals, and what they lack."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from tesela.mapping.journal import Journal
from tesela.scratch import Scratch

_FORMAT = 1  # of a journal and its pieces

log = logging.getLogger(__name__)


def journal_path(output: Path, job: str | None) -> Path | None:
    """None for a job that has no fingerprint. What any other job left is removed."""
    folder, name = Scratch(output).kept, f"{_FORMAT}-{job and job[:32]}"
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if not path.name.startswith(name):  # SQLite's own side file starts so too
            path.unlink()
    return folder / name if job else None


def finished(journals: Iterable[Journal]) -> dict[Window, list[int]]:
    """The tiles that all the journals have, with their counts."""
    first, *others = (journal.tiles() for journal in journals)
    return {tile: counts for tile, counts in first.items() if all(tile in o for o in others)}


def remaining(windows: Sequence[Window], done: Iterable[Window]) -> list[Window]:
    """The parts of the windows that are not done. Other memory or workers give other windows."""
    if not (tiles := set(done)):
        return list(windows)
    log.info(f"Resuming a job that was stopped, after {len(tiles):,} of its tiles.")
    holes = np.array([_edges(tile) for tile in tiles])
    waiting = []
    for window in (window for window in windows if window not in tiles):
        parts = [edges := _edges(window)]
        near = ((holes[:, :2] < edges[2:]) & (holes[:, 2:] > edges[:2])).all(axis=1)
        for hole in holes[near].tolist():
            parts = [rest for part in parts for rest in _around(part, hole)]
        waiting += [Window(x, y, right - x, bottom - y) for x, y, right, bottom in parts]
    return waiting


def _edges(window: Window) -> list[int]:
    left, top, width, height = map(int, window.flatten())
    return [left, top, left + width, top + height]


def _around(part: list[int], hole: list[int]) -> Iterator[list[int]]:
    """What lies above, left of, right of and below the hole."""
    left, top, right, bottom = part
    x0, y0, x1, y1 = np.clip(hole, [left, top] * 2, [right, bottom] * 2).tolist()
    rests = [left, top, right, y0], [left, y0, x0, y1], [x1, y0, right, y1], [left, y1, *part[2:]]
    if x0 == x1 or y0 == y1:
        return iter([part])
    return (rest for rest in rests if rest[0] < rest[2] and rest[1] < rest[3])
