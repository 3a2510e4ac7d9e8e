"""Run tiles on dask.distributed, which is imported only if there is a cluster to use."""

import sys
from contextlib import suppress
from typing import Any

THREADS = "threads"  # as a scheduler: this machine, even if a client is active


def cluster_for(scheduler: str | None) -> Any:
    """The address that was given, else the active client, else None."""
    if scheduler:
        return None if scheduler == THREADS else scheduler
    if not (distributed := sys.modules.get("distributed")):
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None  # a task that waited for tasks could hold every thread
    with suppress(ValueError):
        return distributed.default_client()
    return None
