"""The folder beside an output in which it is made, and which only one job may hold at a time."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tesela.errors import OutputError


class Scratch:
    def __init__(self, output: Path) -> None:
        self.output = output.resolve()
        self._folder = self.output.with_name(f".tesela-{self.output.name}")
        self.draft = self._folder / "draft" / self.output.name
        self.kept = self._folder / "kept"  # a folder for what outlives a job that is stopped
        self._lock, self._placed = self._folder / "lock", self._folder / "placed"

    def require_free(self) -> None:
        if self._lock.exists():
            with self._locked():
                pass

    @contextmanager
    def held(self) -> Iterator[None]:
        """The system ends a lock with its process, so a job that is killed blocks no other."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._locked():
            try:
                shutil.rmtree(self.draft.parent, ignore_errors=True)
                self.draft.parent.mkdir()
                yield
                self.forget()
            finally:
                shutil.rmtree(self.draft.parent, ignore_errors=True)
                with suppress(OSError):  # Windows refuses, and there the release removes it
                    self._lock.unlink()

    def forget(self) -> None:
        shutil.rmtree(self.kept, ignore_errors=True)
        self._placed.unlink(missing_ok=True)

    def remove_if_empty(self) -> None:
        for folder in (self.kept, self._folder):
            with suppress(OSError):
                folder.rmdir()

    def note_draft(self) -> None:
        """Several files cannot be moved at once, and a job may be killed between two moves."""
        self._placed.write_text(stamp(self.draft))

    @property
    def placed_the_output(self) -> bool:
        """Whether the output is the work of a job that did not get to its end."""
        return self._placed.exists() and self._placed.read_text() == stamp(self.output)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self._lock).acquire(blocking=False)
        except Timeout:
            raise OutputError(
                f"Another job is writing {self.output}. Wait for it, or name another output."
            ) from None
        with lock:
            yield


def stamp(path: Path) -> str:
    """Unlike a fingerprint, it outlasts a move and a new version of Tesela."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
