"""Run one Dask task for each tile, on threads or on a cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event, Semaphore
from typing import TypeVar

import dask.threaded

from tesela.budget import Budget
from tesela.cluster import THREADS, cluster_for
from tesela.errors import ClusterError

Tile = TypeVar("Tile")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def stream_tiles(
    work: Callable[[Tile], Result],
    tiles: Sequence[Tile],
    take: Callable[[Tile, Result], None],
    budget: Budget,
    title: str = "",
) -> None:
    """Hand each tile's result to `take` as it comes: in this process, in any order, on any thread.

    `work` may run on a cluster, and more than once, so it must pickle and change nothing. `take`
    gets each tile once, and is never running once this has returned or raised.
    """
    with _progress(title, len(tiles)) as advance, _threads(budget.workers) as (pool, unless_ended):

        def hand_over(index: int, result: Result) -> None:
            unless_ended(partial(take, tiles[index], result))
            advance()

        def task(index: int) -> None:
            hand_over(index, work(tiles[index]))

        if cluster := cluster_for(budget.scheduler):
            from tesela.cluster.streaming import stream_on_cluster

            stream_on_cluster(cluster, work, tiles, hand_over, pool)
        else:
            # Dask starts from the last name. In their own order, tiles find their blocks in cache.
            graph = {f"{len(tiles) - i:012}": (partial(task, i),) for i in range(len(tiles))}
            dask.threaded.get(graph, list(graph), pool=pool)


def map_tiles(
    work: Callable[[Tile], Result], tiles: Sequence[Tile], budget: Budget, title: str = ""
) -> list[Result]:
    """The results in the order of the tiles. `work` is as for `stream_tiles`."""
    found: dict[int, Result] = {}
    stream_tiles(lambda i: work(tiles[i]), range(len(tiles)), found.__setitem__, budget, title)
    return [found[index] for index in range(len(tiles))]


def run_tiles(
    work: Callable[[Tile], Result], tiles: Sequence[Tile], budget: Budget, title: str = ""
) -> list[Result]:
    """Like `map_tiles`, but always on this process's threads, so `work` may share its state."""
    return map_tiles(work, tiles, replace(budget, scheduler=THREADS), title)


@contextmanager
def _threads(count: int) -> Iterator[tuple[ThreadPoolExecutor, Callable[..., None]]]:
    """A pool, and a guard for what must not outlast it.

    After an error the tasks under way end first. After Ctrl-C, only what is guarded does.
    """
    pool, ended, turns, is_patient = ThreadPoolExecutor(count), Event(), Semaphore(count), True

    def unless_ended(action: Callable[[], None]) -> None:
        with turns:
            if not ended.is_set():
                action()

    try:
        yield pool, unless_ended
    except (KeyboardInterrupt, ClusterError):
        is_patient = False
        raise
    finally:
        ended.set()
        for _ in range(count):
            turns.acquire()
        turns.release(count)
        pool.shutdown(wait=is_patient, cancel_futures=True)


@contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """A progress bar on standard error, shown if it has a title and the log is set to INFO."""
    if not (title and log.isEnabledFor(logging.INFO)):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True)) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total))
