"""A real Dask scheduler and workers on this machine, started as a user would start them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

_LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Loopback:
    """Its processes work in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.processes = folder, list[subprocess.Popen]()

    def start_scheduler(self) -> None:
        file = self.folder / "scheduler.json"
        scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count: int) -> None:
        """Each of one thread."""
        with self.client() as client:
            wanted = len(client.nthreads()) + count
            for _ in range(count):
                self._start("worker", self.address, "--nthreads", "1", "--no-nanny")
            client.wait_for_workers(wanted, timeout=120)

    def client(self, **options: object) -> Client:
        return Client(self.address, **{"set_as_default": False} | options)

    def _start(self, *arguments: str) -> subprocess.Popen:
        command = [sys.executable, "-m", "dask", *arguments, *_LOCAL]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))
        return self.processes[-1]


@contextmanager
def loopback(folder: Path) -> Iterator[Loopback]:
    cluster = Loopback(folder)
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
