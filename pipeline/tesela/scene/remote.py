"""Files on servers: try again after a passing fault, and keep signatures out of messages."""

import re
import time
from contextlib import AbstractContextManager, nullcontext

import rasterio

from tesela.errors import ImageError
from tesela.redaction import note_signature

_RETRIES = 4
_FIRST_DELAY = 0.5  # seconds; it doubles
_TIMEOUT = 60
_PASSING = (429, 500, 502, 503, 504)
_REMOTE = re.compile(r"\b(https?|ftp|s3|gs|az)://|/vsi(curl|s3|gs|az)")


def is_remote(path: str) -> bool:
    return bool(_REMOTE.search(path))


def http_settings(path: str) -> AbstractContextManager[object]:
    """GDAL's settings belong to a thread, so every read sets them."""
    if not is_remote(path):
        return nullcontext()
    note_signature(path)
    return rasterio.Env(
        GDAL_HTTP_MAX_RETRY=_RETRIES,
        GDAL_HTTP_RETRY_DELAY=_FIRST_DELAY,
        GDAL_HTTP_CONNECTTIMEOUT=_TIMEOUT,
        GDAL_HTTP_LOW_SPEED_TIME=_TIMEOUT,
        GDAL_HTTP_LOW_SPEED_LIMIT=1,
        GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR",
    )


def fetch(url: str, most: int, retries: int = _RETRIES) -> bytes:
    """The first `most` bytes at a URL."""
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT) as response:
            return bytes(response.read(most))
    except (OSError, ValueError, HTTPException) as error:
        if not retries or getattr(error, "code", None) not in _PASSING:
            reason = error if isinstance(error, OSError) else "no valid address or reply"
            raise ImageError(f"Cannot fetch {url} ({reason}). Check the address.") from None
    time.sleep(_FIRST_DELAY * 2 ** (_RETRIES - retries))
    return fetch(url, most, retries - 1)
