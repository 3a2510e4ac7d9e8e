"""Keep a cluster busy with a few tiles for each of its threads, and take in the results."""

import pickle
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future

from tesela.cluster import worker
from tesela.cluster.connection import address_of, connected, supply
from tesela.cluster.packing import Parcel, gdal_options
from tesela.errors import ClusterError

_TILES_A_THREAD = 3  # one under way, one waiting, and one on its way back
_FIRST_WORKER_SECONDS = 5
_NEXT_WORKER_SECONDS = 60  # time for a nanny or a queue to replace the last one
_LOOK_SECONDS = 1


def stream_on_cluster(
    cluster: str | Client,
    work: Callable[[Any], Any],
    tiles: Sequence[Any],
    take: Callable[[int, Any], None],
    pool: Executor,
) -> None:
    """A result stays on its worker until a thread of `pool` is free to `take` it."""
    try:
        parcel = Parcel.of((work, tiles, gdal_options()))
    except (pickle.PicklingError, TypeError) as error:
        raise ClusterError(
            f"The image cannot be sent to the workers ({error}). "
            "Save it to a file that they see, or stay on this machine with scheduler='threads'."
        ) from None
    with connected(cluster) as client:
        threads = _Threads(client)
        supply(client, parcel, list(threads.by_worker))
        waiting, running = deque(range(len(tiles))), dict[int, Future]()
        ended: SimpleQueue[Any] = SimpleQueue()

        def collect(index: int, future: Future) -> tuple[int, worker.Lacking | None]:
            if isinstance(result := future.result(), worker.Lacking):
                return index, result
            take(index, result)
            return index, None

        def start(index: int) -> Future:
            def arrive(future: Future) -> None:
                with suppress(RuntimeError):  # the job has ended, and its pool with it
                    pool.submit(collect, index, future).add_done_callback(ended.put)

            future = client.submit(worker.perform, index, parcel.key, pure=False)
            future.add_done_callback(arrive)
            return future

        try:
            while waiting or running:
                for _ in range(min(_TILES_A_THREAD * threads.count() - len(running), len(waiting))):
                    index = waiting.popleft()
                    running[index] = start(index)
                with suppress(Empty):
                    index, lacking = ended.get(timeout=_LOOK_SECONDS).result()
                    running.pop(index).release()
                    if lacking:
                        supply(client, parcel, [lacking.worker])
                        waiting.appendleft(index)
        finally:
            if running and client.status == "running":
                client.cancel(list(running.values()))
        client.run(worker.forget, parcel.key, on_error="ignore")


class _Threads:
    """The threads of a cluster, whose workers come and go."""

    def __init__(self, client: Client) -> None:
        self._client, self._seen = client, time.monotonic()
        while not self._look(_FIRST_WORKER_SECONDS):
            time.sleep(_LOOK_SECONDS / 10)

    def count(self) -> int:
        if time.monotonic() - self._seen > _LOOK_SECONDS:
            self._look(_NEXT_WORKER_SECONDS)
        return sum(self.by_worker.values())

    def _look(self, patience: float) -> bool:
        self.by_worker: dict[str, int] = self._client.nthreads()
        if self.by_worker:
            self._seen = time.monotonic()
        elif time.monotonic() - self._seen > patience:
            address = address_of(self._client)
            raise ClusterError(
                f"The scheduler {address} has had no workers for {patience} seconds. "
                f"Start some with `dask worker {address}`, or wait for those in a queue."
            )
        return bool(self.by_worker)
