"""Paths as others may see them: a folder or a signed URL is nobody else's business."""

import re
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
