"""Keep the signatures of URLs, and passwords, out of whatever Tesela says.

Every TeselaError passes through here, and so does every log record of Tesela's or GDAL's.
"""

import logging
import re
from collections import deque
from typing import Any
from urllib.parse import unquote

HIDDEN = "***"

_REST = r"""\S*[^\s:;,.)\]'"]"""  # of a word, less the punctuation that follows it
_CURL_OPTIONS = re.compile(rf"/vsicurl\?(?:[^\n]{{0,8000}}?&)??url=({_REST})")
_SECRETS = [  # each is replaced but for its first group
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # A user and password. As a Path, a URL has lost one of its slashes.
        r"(\w\w://?)(?:[^\s/?]{1,2000}|[^\s/:]{1,200}:(?!\d+/)\S{1,2000})(?=@)",
        r"(\b(?:OCI|ODBC|geor\w{0,5}):)\S{1,2000}(?=@)",
        # A query. GDAL may give just the file's name before it.
        rf"(\w\w:/[^\s?]{{1,2000}}\?|\?(?=[^\s?=]+=)){_REST}",
        # A connection string. GDAL crosses out a password, but only up to its first space.
        r"((?:password|passwd|pwd|secret|token|(?:api|access|account)_?key) ?= ?)"
        rf"""(?:\\?'(?:\\.|[^'\\])*'|"[^"]*"|\{{[^}}]*\}}|X+ [^'=]*'|\*+(?=;)|{_REST})""",
    )
]
_LOGGERS = ("tesela", "rasterio", "pyogrio", "distributed")
_ARGS = vars(BaseException)["args"]  # GDAL's errors hide theirs behind a property
_SHORTEST_TAIL = 6  # characters; a shorter one gives nothing away, and may be part of any word
_tails: deque[str] = deque(maxlen=1024)


def redacted(text: str) -> str:
    text = _CURL_OPTIONS.sub(_as_plain_url, text)
    for pattern in _SECRETS:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    for tail in _tails.copy():
        text = text.replace(tail, HIDDEN)
    return text


def note_signature(path: str) -> None:
    """GDAL calls a file by what follows the last slash, which may be the end of a signature."""
    _, slash, tail = path.partition("?")[2].rpartition("/")
    if slash and len(tail) >= _SHORTEST_TAIL and tail not in _tails and "url=" not in path:
        _tails.append(tail)


def redact_chain(error: BaseException | None) -> None:
    """Rewrite an exception, and those that led to it."""
    seen, waiting = set(), [error]
    while waiting:
        if (error := waiting.pop()) is None or id(error) in seen:
            continue
        seen.add(id(error))
        args = (redacted(arg) if isinstance(arg, str) else arg for arg in _ARGS.__get__(error))
        _ARGS.__set__(error, tuple(args))
        for name in ("errmsg", "filename", "strerror"):  # GDAL's errors and OSError show these
            if isinstance(text := getattr(error, name, None), str):
                setattr(error, name, redacted(text))
        waiting += error.__cause__, error.__context__


def _as_plain_url(found: re.Match[str]) -> str:
    """The options beside the URL may be cookies and headers."""
    url = unquote(found[1].partition("&")[0]).replace(" ", "%20")
    has_options = "&" in found[0] and "?" not in url
    return f"/vsicurl/{url}" + f"?{HIDDEN}" * has_options


def _redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
    record = _plain_record(*args, **kwargs)
    if str(record.name).partition(".")[0] in _LOGGERS:
        if (text := redacted(message := record.getMessage())) != message:
            record.msg, record.args = text, None
        redact_chain(record.exc_info[1] if record.exc_info else None)
    return record


# A filter would see neither the records of a logger's children nor the user's own handlers.
_plain_record = logging.getLogRecordFactory()
logging.setLogRecordFactory(_redacted_record)
