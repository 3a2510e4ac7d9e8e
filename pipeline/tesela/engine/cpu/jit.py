"""How the CPU kernels are compiled."""

import logging
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

# Kernels never allocate, so Numba's atomic reference counts, which threads fight over, are off.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_IMPORTS = re.compile(r"^from (tesela\S*) import (\([^)]*|.*)", re.MULTILINE)

_KEPT = "Compiling for this processor. It takes some seconds, once for each kind of work."
_NOT_KEPT = (
    "Compiling for this processor, as in every run, since neither the installation nor the home "
    "folder can be written to. To compile once, set NUMBA_CACHE_DIR to a folder that can."
)
_notices: dict[Any, str] = {}  # by kernel


class _Cache(caching.FunctionCache):
    """Numba's own sets up the whole compiler, in 0.3 s. Machine code needs only the runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def _version(module: str) -> int:
    """A checksum of a module, and of all of Tesela that it imports at its top.

    Numba watches only a kernel's own file, but steps and constants from others are compiled in.
    """
    source = Path(str(sys.modules[module].__file__)).read_text("utf-8")
    versions = [
        _version(f"{origin}.{name}" if f"{origin}.{name}" in sys.modules else origin)
        for origin, names in _IMPORTS.findall(source)
        for name in re.findall(r"\w+", names)
    ]
    return zlib.crc32(f"{source}{versions}".encode())


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, and keep its machine code on disk."""
    function.__qualname__ += f"_{_version(function.__module__):x}"
    compiled = numba.njit(**_OPTIONS)(function)
    try:
        compiled._cache, _notices[compiled] = _Cache(function), _KEPT
    except RuntimeError:  # Numba found no folder to write to
        _notices[compiled] = _NOT_KEPT
    return compiled


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return numba.njit(forceinline=True, **_NO_WRAPPERS, **_OPTIONS)(function)


at = numba.uint64  # an unsigned index spares the check for a negative one


class _Announcer(event.Listener):
    """Numba calls it when it compiles, and not when it loads from disk."""

    def on_start(self, event: Any) -> None:
        if notice := _notices.get(event.data["dispatcher"]):
            _say_once(notice)

    def on_end(self, event: Any) -> None:
        """There is nothing more to say."""


_say_once = cache(logging.getLogger(__name__).info)
event.register("numba:compile", _Announcer())
