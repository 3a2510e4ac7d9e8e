"""Run one Dask task for each tile."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import dask.threaded

from tesela.budget import Budget

Tile = TypeVar("Tile")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def run_tiles(
    work: Callable[[Tile], Result], tiles: Sequence[Tile], budget: Budget, title: str = ""
) -> list[Result]:
    """Do `work` on every tile. After an error, the tasks under way end before it is raised."""
    with progress(title, len(tiles)) as advance, ThreadPoolExecutor(budget.workers) as pool:

        def task(index: int) -> Result:
            result = work(tiles[index])
            advance()
            return result

        graph = {("tile", index): (partial(task, index),) for index in range(len(tiles))}
        return list(dask.threaded.get(graph, list(graph), pool=pool))


def stream_tiles(
    work: Callable[[Tile], Result],
    tiles: Sequence[Tile],
    take: Callable[[Tile, Result], None],
    budget: Budget,
    title: str = "",
) -> None:
    """Hand each tile's result to `take` as it comes, in any order and on any thread."""
    run_tiles(lambda tile: take(tile, work(tile)), tiles, budget, title)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """A progress bar on standard error, shown if it has a title and the log is set to INFO."""
    if not (title and log.isEnabledFor(logging.INFO)):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))
