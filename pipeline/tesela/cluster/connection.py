"""Reach a cluster, and hand its workers a job."""

import asyncio
import logging
import pickle
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm import connect

import tesela
from tesela.cluster import worker
from tesela.cluster.packing import Parcel
from tesela.errors import ClusterError, TeselaError

_CONNECT_SECONDS = 5


@contextmanager
def connected(cluster: str | Client) -> Iterator[Client]:
    """The client, or one of our own for an address. The cluster's faults become plain errors."""
    with ExitStack() as stack:
        client = cluster if isinstance(cluster, Client) else stack.enter_context(_client(cluster))
        address = address_of(client)
        try:
            _require_version(f"The scheduler {address}", client.run_on_scheduler(_version_probe()))
            yield client
        except KilledWorker as error:
            raise ClusterError(
                f"One tile killed {error.allowed_failures + 1} workers, most likely for want of "
                "memory. Lower --tile-size, or give the workers more."
            ) from None
        except Exception as error:
            is_lost = isinstance(error, CancelledError) or client.status != "running"
            if isinstance(error, TeselaError) or not (is_lost or _is_from_dask(error)):
                raise
            raise ClusterError(
                f"The scheduler {address} was lost, or cancelled the job. "
                "Check it, and run the same command again."
            ) from None


def address_of(client: Client) -> str:
    if not client.scheduler:
        raise ClusterError("The Dask client is closed. Open a new one.")
    return str(client.scheduler.address)


def _is_from_dask(error: Exception) -> bool:
    return type(error).__module__.startswith("distributed") or str(error).startswith(
        "Timed out trying to connect"
    )


@contextmanager
def _client(address: str) -> Iterator[Client]:
    """Dask would log a traceback for each fault that is reported here."""
    log = logging.getLogger("distributed.client")
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL + 1)
        try:
            with ThreadPoolExecutor(1) as aside:  # a notebook's thread has an event loop already
                aside.submit(asyncio.run, _greet(address)).result()
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # of any type, from a port that speaks another protocol
            reason = "" if isinstance(error, OSError) else f" ({error})"
            raise ClusterError(
                f"No Dask scheduler answers at {address}{reason}. "
                "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
            ) from None
        yield stack.enter_context(client)


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that is open but silent, as a stale tunnel's is."""
    connecting = connect(address, **Security().get_connection_args("client"))
    await (await asyncio.wait_for(connecting, _CONNECT_SECONDS)).close()


def supply(client: Client, parcel: Parcel, workers: list[str]) -> None:
    """Send these workers what they lack of a job. One that dies meanwhile is passed over."""

    def ask(function: Any, *arguments: Any, among: list[str]) -> dict[str, Any]:
        answers = client.run(function, *arguments, workers=among, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, TeselaError):
                raise answer
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise ClusterError(
                    f"The worker {address} cannot load the job ({answer!r}). "
                    "Give it the same Python and packages as here."
                )
        return {key: answer for key, answer in answers.items() if not isinstance(answer, OSError)}

    for address, version in ask(_version_probe(), among=workers).items():
        _require_version(f"The worker {address}", version)
    for key in (*parcel.engines, parcel.key):
        if lacking := [w for w, lacks in ask(worker.lacks, key, among=workers).items() if lacks]:
            engine = parcel.engines.get(key)
            sent = (pickle.dumps(engine), {}) if engine else (parcel.content, parcel.files)
            ask(worker.keep, key, *sent, among=lacking)


def _version_probe() -> Any:
    """A lambda is pickled whole, so it runs where there is no Tesela."""
    return lambda: find_spec("tesela") and getattr(import_module("tesela"), "__version__", None)


def _require_version(who: str, version: str | None) -> None:
    if version != tesela.__version__:
        raise ClusterError(
            f"{who} has {f'Tesela {version}' if version else 'no Tesela'}. "
            f"Install {tesela.__version__} there, as here."
        )
