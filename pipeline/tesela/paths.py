"""Paths as text: for GDAL, a shell, or others, to whom no folder or signature is shown."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from tesela.redaction import HIDDEN, redacted

_PATH = re.compile(
    r"""(?<!\S)(?:
        (?:\w+://|/vsi)\S+?                      # a URL
        | (?:/\S|[A-Za-z]:\\)[^:]*?\.\w{2,7}     # an absolute path, which may hold spaces
        | \S*[/\\]\S*\.[a-z]\w{1,6}              # a relative one
    )(?=[:,.]?(?:\s|$))""",
    re.VERBOSE,
)


def is_plain_path(name: str) -> bool:
    """As opposed to a URL, a database, or a name of GDAL's such as NETCDF:"a.nc":red."""
    return not re.match(r"[\w+]{2,}:|/vsi", name)


def seen_from(folder: Path, path: str) -> str:
    """The relative path or, on another drive of Windows, the absolute one."""
    whole = os.path.abspath(path)
    try:
        return Path(os.path.relpath(whole, folder.resolve())).as_posix()
    except ValueError:
        return whole


def as_typed(*words: str) -> str:
    """Quoted for this system's shell. On Windows only double quotes count, and no path has any."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)


def file_name(path: str) -> str:
    """No folder, query, user or password. Of a database connection, only its kind."""
    if connection := re.match(r"(\w{2,}):(?!/)[^?]*[=@]", path):
        return connection[1]
    bare = redacted(path).partition("?")[0].replace(f"{HIDDEN}@", "")
    return re.split(r"[/\\]", bare.rstrip("/\\"))[-1]


def gdal_name(path: Path) -> str:
    """A URL gets back the slash that it lost as a Path."""
    url, found = re.subn(r"^((?:/vsi\w+/)*(?:https?|ftp|s3|gs|az):)/", r"\1//", path.as_posix())
    return url if found else str(path)


def without_folders(note: str, paths: Iterable[str]) -> str:
    """Shorten these paths, and whatever else looks like one."""
    for path in sorted(paths, key=len, reverse=True):
        note = note.replace(path, file_name(path))
    return _PATH.sub(lambda found: file_name(found[0]), redacted(note))
