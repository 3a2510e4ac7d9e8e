"""Where arrays live and work is done: the CPU, or a CUDA GPU through CuPy."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from tesela.errors import DeviceError

# Estimates, on the cautious side: a CUDA context and CuPy's first kernels take about this long.
_GPU_START_SECONDS = 3.0
_GPU_WORKING_BYTES = 512 * 2**20

_INSTALL_CUPY = "Install it with `make gpu`, or with pip and the extra `cuda`."
INSTALL_RAPIDS = "Install it with `make gpu`, or with pip and the extra `rapids`."
_CHECK_DRIVER = (
    "Check the NVIDIA driver with `nvidia-smi`: the extras need one for CUDA 13 (580 or later). "
    "With an older one, install cupy-cuda12x instead."
)

log = logging.getLogger(__name__)
_idle_streams: defaultdict[int, list[Any]] = defaultdict(list)  # by GPU


@dataclass(frozen=True)
class Cpu:
    name = "cpu"

    @property
    def xp(self) -> Any:
        return np

    def selected(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def working(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def download(self, array: np.ndarray) -> np.ndarray:
        return array

    def free_bytes(self) -> int | None:
        return None

    def __str__(self) -> str:
        return "the CPU"


@dataclass(frozen=True)
class Gpu:
    """`xp.asarray` uploads: CuPy stages the copy in pinned memory, and does not wait for it."""

    index: int = 0
    name = "cuda"

    @property
    def xp(self) -> Any:
        return import_module("cupy")

    def selected(self) -> AbstractContextManager[Any]:
        return self.xp.cuda.Device(self.index)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Borrow a stream, so that threads' copies and kernels overlap.

        Streams are reused, since CuPy caches freed memory for each stream separately.
        """
        cuda, idle = self.xp.cuda, _idle_streams[self.index]
        pool = self.xp.get_default_memory_pool()  # importing cuML swaps in a slower allocator
        with self.selected(), cuda.using_allocator(pool.malloc):
            try:
                stream = idle.pop()
            except IndexError:
                stream = cuda.Stream(non_blocking=True)
            try:
                with stream:
                    yield
            finally:
                idle.append(stream)

    def release_memory(self) -> None:
        """Hand back what CuPy has cached, for a library with an allocator of its own."""
        with self.selected():
            self.xp.get_default_memory_pool().free_all_blocks()

    def download(self, array: Any) -> np.ndarray:
        return self.xp.asnumpy(array)

    def free_bytes(self) -> int | None:
        with self.selected() as device:
            return int(device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes())

    def __str__(self) -> str:
        return f"the GPU ({self.xp.cuda.runtime.getDeviceProperties(self.index)['name'].decode()})"


Device = Cpu | Gpu
CPU = Cpu()


def device_of(array: Any) -> Device:
    return Gpu(array.device.id) if type(array).__module__.partition(".")[0] == "cupy" else CPU


def namespace(array: Any) -> Any:
    """NumPy or CuPy, whichever the array belongs to."""
    return device_of(array).xp


def find_gpu(data_bytes: int = 0) -> Gpu:
    """The current GPU, once it has run a kernel. Raises DeviceError with the cause and remedy."""
    if not find_spec("cupy"):
        raise DeviceError(f"CuPy is not installed. {_INSTALL_CUPY}")
    with blaming("CuPy is broken", "Reinstall the build for this driver's version of CUDA."):
        cupy = import_module("cupy")
    with blaming("No GPU answers", _CHECK_DRIVER):
        gpu = Gpu(cupy.cuda.runtime.getDevice())
        free = gpu.free_bytes() or 0
    if free < (needed := _GPU_WORKING_BYTES + 2 * data_bytes):
        raise DeviceError(
            f"The GPU has {free >> 20:,} MiB free, and the job needs {needed >> 20:,} MiB. "
            "Stop other programs on it, or choose another with CUDA_VISIBLE_DEVICES."
        )
    with blaming("CuPy cannot run a kernel", "Install CUDA's libraries, as `make gpu` does."):
        int(cupy.arange(3).sum())
    return gpu


def choose_device(wish: str, task: str, cpu_seconds: float, data_bytes: int = 0) -> Device:
    """The device for a task that would take the CPU about `cpu_seconds`; `auto` says why."""
    if wish == "cpu":
        return CPU
    if wish == "auto" and cpu_seconds < _GPU_START_SECONDS:
        if find_spec("cupy"):
            log.info(f"{task} on the CPU: the job is too small to repay starting a GPU.")
        return CPU
    try:
        return find_gpu(data_bytes)
    except DeviceError as error:
        if wish == "cuda":
            raise DeviceError(f"--device cuda cannot be used. {error}") from None
        log.info(f"{task} on the CPU: {error}")
        return CPU


@contextmanager
def blaming(cause: str, remedy: str) -> Iterator[None]:
    """A broken CUDA install fails with errors of any type, often many lines long."""
    try:
        yield
    except Exception as error:
        raise DeviceError(f"{cause} ({_gist(error)}). {remedy}") from None


def _gist(error: Exception) -> str:
    """The last line before any C++ stack trace."""
    text = re.split(r"Stack trace|Obtained \d+ stack frames", str(error))[0]
    lines = [line.strip() for line in text.splitlines() if line.strip("= ")]
    return lines[-1].rstrip(".")[:300] if lines else type(error).__name__
