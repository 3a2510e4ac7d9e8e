"""Share tiles among several GPUs, through dask-cuda."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import islice
from typing import Any

from rasterio.windows import Window

from tesela.budget import Budget
from tesela.devices import INSTALL_RAPIDS, Gpu
from tesela.errors import DeviceError
from tesela.mapping.tile import Tile
from tesela.scene.rasters import gdal_settings
from tesela.tiles import progress


def require_gpus(count: int) -> None:
    if not find_spec("dask_cuda"):
        raise DeviceError(f"--gpus needs dask-cuda. {INSTALL_RAPIDS}")
    if count > (visible := Gpu().xp.cuda.runtime.getDeviceCount()):
        raise DeviceError(f"--gpus is {count}, but only {visible} can be seen. Lower it.")


def run_on_gpus(
    classify: Callable[[Window], Any],
    windows: Sequence[Window],
    budget: Budget,
    gpus: int,
    write: Callable[[Window, Any], None],
) -> None:
    """One worker process for each GPU. Tiles come back here to be written, a few at a time."""
    from dask_cuda import LocalCUDACluster
    from distributed import Client, as_completed

    threads, waiting = max(budget.workers // gpus, 1), iter(windows)
    with (
        LocalCUDACluster(
            n_workers=gpus, threads_per_worker=threads, dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
        progress("Classifying", len(windows)) as advance,
    ):
        (shared,) = client.scatter([classify], broadcast=True, hash=False)

        def submit(count: int) -> list[Any]:
            return [client.submit(_classify, shared, w, pure=False) for w in islice(waiting, count)]

        running = as_completed(submit(2 * gpus * threads))
        for future in running:
            write(*future.result())
            running.update(submit(1))
            advance()


def _classify(classify: Callable[[Window], Tile], window: Window) -> tuple[Window, Tile]:
    with gdal_settings():
        return window, classify(window)
