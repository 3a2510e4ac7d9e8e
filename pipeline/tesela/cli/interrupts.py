"""Stop the process soon after Ctrl-C or SIGTERM, whatever it is doing."""

import atexit
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_UNWIND_SECONDS = 1.0
_TIDY_SECONDS = 0.5
_SHOW_CURSOR = "\x1b[?25h"

_leaving = threading.Lock()


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """The main thread unwinds, and so removes its drafts. A watcher ends one that cannot.

    Python runs a handler only once native code returns, but writes to the wake-up socket at once.
    """
    received: list[int] = []
    reader, writer = socket.socketpair()

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second Ctrl-C must not cut the cleaning short
            _hush()
            raise KeyboardInterrupt

    def watch() -> None:
        while (number := reader.recv(1)[0]) not in _SIGNALS:
            pass
        _hush()
        time.sleep(_UNWIND_SECONDS)
        _leave(number)

    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    threading.Thread(target=watch, daemon=True).start()
    for number in _SIGNALS:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        if received:  # whatever a library has made of the interrupt
            _leave(received[0])


def _hush() -> None:
    """An interrupt that lands in a callback or a finalizer would be printed there."""
    sys.unraisablehook = lambda _: None
    threading.excepthook = lambda _: None
    logging.disable()


def _leave(number: int) -> NoReturn:
    """Remove temporary files as a normal exit would, but wait for no thread."""
    with _leaving:
        try:
            os.write(2, f"{_SHOW_CURSOR * os.isatty(2)}\nStopped.\n".encode())
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            tidying = threading.Thread(target=atexit._run_exitfuncs, daemon=True)
            tidying.start()
            tidying.join(_TIDY_SECONDS)
        finally:
            os._exit(128 + number)
