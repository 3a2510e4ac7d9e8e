"""What runs on a worker. It keeps each job's work, so that a task is only a tile's number."""

import asyncio
import io
import pickle
import threading
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache
from distributed import get_worker

from tesela.errors import DeviceError, ImageError, TeselaError

_KEPT = 8  # jobs and engines; so a job that is killed leaves little behind

_kept: LRUCache[str, Any] = LRUCache(_KEPT)
_lock = threading.Lock()


@dataclass(frozen=True)
class Lacking:
    """The answer of a worker that is new to the job."""

    worker: str


def perform(index: int, job: str) -> Any:
    import rasterio  # not at the top, since the scheduler imports this module too

    if not (found := _find(job)):
        return Lacking(get_worker().address)
    work, tiles, options = found
    try:
        with rasterio.Env(**options):
            return work(tiles[index])
    except ImageError as error:  # it may lack an archive, a VRT's source or credentials
        fault: TeselaError = ImageError(f"On the worker {get_worker().address}: {error}")
    except TeselaError as error:
        fault = type(error)(str(error))
    raise fault  # out here it has no context: Dask would send that too, and GDAL's cannot be read


def lacks(key: str) -> bool:
    return _find(key) is None


async def keep(key: str, content: bytes, files: dict[str, Any], dask_worker: Any) -> Any:
    """Gives the reason if it cannot. Unpacking imports much, so it is kept off the event loop."""
    try:
        await asyncio.to_thread(_keep, key, content, files, dask_worker.address)
    except (DeviceError, ImageError) as error:
        return error
    return None


def forget(key: str) -> None:
    with _lock:
        _kept.pop(key, None)


def _find(key: str) -> Any:
    with _lock:
        return _kept.get(key)


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, key: str) -> Any:
        with _lock:
            return _kept[key]


def _keep(key: str, content: bytes, files: dict[str, Any], worker: str) -> None:
    from tesela.devices import Gpu, find_gpu

    for path, expected in sorted(files.items()):
        if fault := _fault(path, expected):
            raise ImageError(
                f"The worker {worker} cannot read {path}: {fault}. "
                "Put it where every worker sees it under that path, or give a URL."
            )
    item = _Unpickler(io.BytesIO(content)).load()
    if isinstance(getattr(item, "device", None), Gpu):
        try:
            find_gpu()
        except DeviceError as error:
            raise DeviceError(f"The worker {worker} cannot use --device cuda. {error}") from None
    with _lock:
        _kept[key] = item


def _fault(path: str, expected: Any) -> str | None:
    from tesela.cluster.packing import stamp

    try:
        return None if stamp(path) == expected else "it has another file of that name"
    except OSError as error:
        return error.strerror
