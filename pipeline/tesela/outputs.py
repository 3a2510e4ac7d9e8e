"""Put files in place whole or not at all, and never over something that the user wants kept."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

from tesela.errors import OutputError, some

# Files that GDAL reads along with a raster. An old one would describe the old raster.
_SIDECARS = (".aux.xml", ".ovr", ".msk")
_listener: ContextVar[Callable[[Path, Path], None]] = ContextVar(
    "listener", default=lambda *_: None
)


def check_outputs(outputs: Sequence[Path], inputs: Iterable[str | Path], overwrite: bool) -> None:
    """Refuse, before any work is done, outputs that cannot or should not be written.

    `inputs` is consumed only if an output would replace a file.
    """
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
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists. Add --overwrite to replace it.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OutputError(f"Cannot write {path}: {folder} is not a writable folder.")


def _replaced_by(path: Path) -> list[Path]:
    return [Path(f"{path.resolve()}{suffix}") for suffix in ("", *_SIDECARS)]


@contextmanager
def staged(outputs: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a draft path for each output, and move the drafts into place if all goes well.

    Each draft lies in a scratch folder of its own, beside its output.
    """
    outputs = [path.resolve() for path in outputs]
    with _writing(outputs), ExitStack() as stack:
        drafts = []
        for path in outputs:
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch = TemporaryDirectory(prefix=".tesela-", dir=path.parent)
            drafts.append(Path(stack.enter_context(scratch), path.name))
        yield drafts
        for draft in drafts:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        for draft, path in zip(drafts, outputs, strict=True):
            _publish(draft, path)


@contextmanager
def _writing(outputs: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {some(outputs, 3)}: {error.strerror or error}") from error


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
