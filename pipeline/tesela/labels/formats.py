"""What the readers of label files share: suffixes, the choice of a layer, and plain errors."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile

from tesela.errors import LabelError, nearest, some
from tesela.legend import name_key

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)
KML = (".kml", ".kmz")
PARQUET = (".parquet", ".geoparquet", ".pq")


def suffix_of(path: str) -> str:
    return PurePath(path).suffix.lower()


def is_litter(member: str) -> bool:
    """macOS adds a hidden twin of each file to an archive."""
    return any(part == "__MACOSX" or part.startswith("._") for part in member.split("/"))


def spelt_as(wanted: str | None, names: Iterable[str]) -> str | None:
    """The name that the user means: the very one, or else the first in another letter case."""
    alike = [name for name in names if wanted and name_key(name) == name_key(wanted)]
    return wanted if wanted in alike else next(iter(alike), None)


def lacks(where: str, kind: str, wanted: str, names: Collection[str]) -> str:
    """The message for a column or a layer that is not among `names`."""
    hint = nearest(wanted, names) if names else f"It has no {kind}s to choose from."
    return f"{where} has no {kind} '{wanted}'. {hint}"


def choose_layer(layers: Collection[str], wanted: str | None, path: str) -> str:
    """The layer or sheet that the user named, or else the only one."""
    if wanted:
        if found := spelt_as(wanted, layers):
            return found
        raise LabelError(lacks(path, "layer", wanted, layers))
    if not layers:
        raise LabelError(f"{path} has no geometries.")
    if len(layers) > 1:
        raise LabelError(
            f"{path} has several layers or sheets: {some(layers, 20)}. "
            "Choose one with --layer, or save it as a file of its own."
        )
    return next(iter(layers))


def parse_xml(data: bytes) -> Element:
    try:
        return fromstring(data)
    except (ValueError, LookupError) as error:  # of the encoding that it declares
        raise ParseError(f"{error}. Save it as UTF-8") from None


@contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise LabelError(
            f"{path} is not UTF-8 text: line {line} holds the byte "
            f"0x{error.object[error.start]:02x}. Save it as UTF-8 (in Excel, 'CSV UTF-8' or .xlsx)."
        ) from None
    except (OSError, BadZipFile, zlib.error, ParseError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LabelError(f"Cannot read {path}: {reason}.") from None
