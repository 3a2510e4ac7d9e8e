"""Put files in place whole or not at all, and never over something that the user wants kept."""

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import permutations
from pathlib import Path
from uuid import uuid4

from tesela.errors import ImageError, OutputError, some
from tesela.paths import gdal_name
from tesela.scratch import Scratch

# Files that GDAL reads along with a raster. An old one would describe the old raster.
_SIDECARS = (".aux.xml", ".ovr", ".msk")
_NO_FILE = re.compile(r"[\w+]{2,}:/|/vsi")  # as a Path, a URL has lost one of its slashes
_PROBE_BYTES = 8192  # more than a file system keeps within a folder's own entry
_listener: ContextVar[Callable[[Path, Path], None]] = ContextVar(
    "listener", default=lambda *_: None
)


def check_outputs(outputs: Sequence[Path], inputs: Iterable[str | Path], overwrite: bool) -> None:
    """Refuse, before any work is done, outputs that cannot or should not be written.

    `inputs` is consumed only if an output would replace a file.
    """
    for path in outputs:
        if _NO_FILE.match(path.as_posix()):
            raise OutputError(
                f"The output {gdal_name(path)} is not on a disk. "
                "Write it to a local folder, and copy it from there."
            )
    for one, other in permutations(outputs, 2):
        if one.resolve() in _replaced_by(other):
            raise OutputError(
                f"Two outputs are both named {other}, or are its side files. "
                "Give each its own name."
            )
    replaces = any(os.path.exists(old) for path in outputs for old in _replaced_by(path))
    sources = [source for source in inputs if os.path.exists(source)] if replaces else []
    for path in outputs:
        with _writing([path]):
            _check_output(path, sources, overwrite)


def _check_output(path: Path, sources: list[str | Path], overwrite: bool) -> None:
    for old in filter(Path.exists, _replaced_by(path)):
        if any(map(old.samefile, sources)):
            raise OutputError(f"The output {path} is also an input, or part of one. Rename it.")
    if path.exists() and not path.is_file():
        raise OutputError(f"The output {path} is a folder or a device. Name a file.")
    (scratch := Scratch(path)).require_free()
    if path.exists() and not (overwrite or scratch.placed_the_output):
        raise OutputError(f"{path} exists. Add --overwrite to replace it.")
    _try_writing(path, next(parent for parent in scratch.output.parents if parent.exists()))


def _try_writing(path: Path, folder: Path) -> None:
    """Only a write tells: permissions say nothing of quotas, nor of much on Windows."""
    probe = folder / f".tesela-{uuid4().hex}"
    try:
        probe.touch()
    except (PermissionError, NotADirectoryError, FileNotFoundError):
        raise OutputError(
            f"Cannot write {path}: {folder} is not a writable folder. Choose another."
        ) from None
    try:
        probe.write_bytes(bytes(_PROBE_BYTES))
    finally:
        probe.unlink()


def _replaced_by(path: Path) -> list[Path]:
    return [Path(f"{path.resolve()}{suffix}") for suffix in ("", *_SIDECARS)]


@contextmanager
def staged(outputs: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a draft path for each output, and move the drafts into place if all goes well.

    Each draft lies in its output's `Scratch`. What a job keeps there outlasts any failure but that
    of an input, which has to change, and so makes it useless.
    """
    scratches = [Scratch(path) for path in outputs]
    with _writing([scratch.output for scratch in scratches]), ExitStack() as stack:
        for scratch in scratches:
            stack.callback(scratch.remove_if_empty)
            stack.enter_context(scratch.held())
        try:
            yield [scratch.draft for scratch in scratches]
        except ImageError:
            for scratch in scratches:
                scratch.forget()
            raise
        for scratch in scratches:
            with scratch.draft.open("r+b") as file:
                os.fsync(file.fileno())
            scratch.note_draft()
        for scratch in scratches:
            _publish(scratch.draft, scratch.output)


@contextmanager
def _writing(outputs: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = " The disk may be full: make room, and run the same command." if is_full else ""
        reason = str(error.strerror or error).rstrip(".")
        raise OutputError(f"Cannot write {some(outputs, 3)}: {reason}.{remedy}") from error


@contextmanager
def announcing(listener: Callable[[Path, Path], None]) -> Iterator[None]:
    """Tell `listener` of each draft and its output, just before the one becomes the other."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def _publish(draft: Path, path: Path) -> None:
    _listener.get()(draft, path)
    for suffix in _SIDECARS:
        new, old = Path(f"{draft}{suffix}"), Path(f"{path}{suffix}")
        if new.exists():
            new.replace(old)
        else:
            old.unlink(missing_ok=True)
    draft.replace(path)
