"""Clocks, and the table that results go into."""

import subprocess
import sys
import time
from collections.abc import Callable

# A child inherits its parent's peak memory, so a small process stands in between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
child = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if child.returncode:
    sys.exit(f"Exit status {child.returncode}:\\n{child.stderr}")
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_tesela(*arguments: object, repeats: int = 3) -> tuple[float, float]:
    return run_python("-m", "tesela", *arguments, repeats=repeats)


def run_python(*arguments: object, repeats: int = 3) -> tuple[float, float]:
    """The seconds and the peak megabytes of a whole process, in its fastest run."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    runs = (subprocess.check_output(command).split() for _ in range(repeats))
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return min((float(elapsed), float(peak) / per_megabyte) for elapsed, peak in runs)


def print_header() -> None:
    print("| Work | Tesela | Peers | Over the fastest |\n| --- | --- | --- | --- |", flush=True)


def print_row(work: str, own: float, peers: dict[str, float], note: str = "") -> None:
    others = ", ".join(f"{name} {elapsed:.3g} s" for name, elapsed in peers.items())
    ratio = f"{min(peers.values()) / own:.1f}x" if peers else ""
    print(f"| {work} | {own:.3g} s{note} | {others} | {ratio} |", flush=True)
