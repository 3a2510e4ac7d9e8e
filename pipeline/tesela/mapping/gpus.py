"""Share tiles among several GPUs, through dask-cuda."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tesela.budget import Budget
from tesela.devices import INSTALL_RAPIDS, Gpu
from tesela.errors import DeviceError
from tesela.settings import Settings


def require_gpus(count: int) -> None:
    if not find_spec("dask_cuda"):
        raise DeviceError(f"--gpus needs dask-cuda. {INSTALL_RAPIDS}")
    if count > (visible := Gpu().xp.cuda.runtime.getDeviceCount()):
        raise DeviceError(f"--gpus is {count}, but only {visible} can be seen. Lower it.")


@contextmanager
def on_gpus(settings: Settings) -> Iterator[Settings]:
    """For several GPUs, the settings with a cluster that has one worker process for each."""
    if settings.gpus == 1 or settings.scheduler:
        yield settings
        return
    require_gpus(settings.gpus)
    from dask_cuda import LocalCUDACluster

    threads = max(Budget.of(settings).workers // settings.gpus, 1)
    with LocalCUDACluster(
        n_workers=settings.gpus, threads_per_worker=threads, dashboard_address=None
    ) as cluster:
        yield settings.model_copy(update={"scheduler": cluster.scheduler_address})
