"""A record beside each output, which tells that Tesela wrote it and from what."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from tesela.errors import OutputError

FOLDER = ".made-by-tesela"


class Record(BaseModel, ser_json_inf_nan="constants"):
    stamps: list[tuple[int, int]] = []  # of the file as written; two while it is being replaced
    job: str | None = None  # the fingerprint of the finished step
    result: Any = None
    has_side_file: bool = False  # where GDAL reads the names of classes
    lacking: list[str] = []  # the scenes that failed, of a mosaic

    @classmethod
    def of(cls, output: Path) -> "Record":
        """An empty one if there is none."""
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(_place(output).read_bytes())
        return cls()

    def describes(self, output: Path) -> bool:
        return output.is_file() and _stamp(output) in self.stamps

    def is_current(self, output: Path, job: str | None) -> bool:
        is_whole = not self.has_side_file or _side_file(output).exists()
        return self.job == job and self.describes(output) and is_whole

    def save(self, output: Path) -> None:
        place = _place(output)
        try:
            place.parent.mkdir(exist_ok=True)
            (draft := place.with_suffix(".new")).write_text(self.model_dump_json(), "utf-8")
            draft.replace(place)
        except OSError as error:
            raise OutputError(f"Cannot write {place}: {error.strerror}") from None


def require_ours(output: Path) -> None:
    if output.is_file() and not (record := Record.of(output)).describes(output):
        how = "was changed since Tesela wrote it" if record.stamps else "exists"
        raise OutputError(f"{output} {how}. Add --overwrite to replace it.")


def claim(draft: Path, output: Path) -> None:
    """Before a draft takes its place, so that a kill at any moment leaves the file known."""
    old = [_stamp(output)] if Record.of(output).describes(output) else []
    Record(stamps=[*old, _stamp(draft)]).save(output)


def finish(output: Path, job: str | None, result: Any) -> None:
    stamps, has_side_file = Record.of(output).stamps[-1:], _side_file(output).exists()
    Record(stamps=stamps, job=job, result=result, has_side_file=has_side_file).save(output)


def discard(output: Path) -> None:
    """Remove a result that no longer applies, if it is still as Tesela wrote it."""
    if Record.of(output).describes(output):
        for path in (_side_file(output), _place(output), output):
            path.unlink(missing_ok=True)


def note_lacking(output: Path, scenes: list[str]) -> None:
    Record.of(output).model_copy(update={"lacking": scenes}).save(output)


def _stamp(path: Path) -> tuple[int, int]:
    """Unlike a fingerprint, it outlasts a move and a new version of Tesela."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _side_file(output: Path) -> Path:
    return Path(f"{output.resolve()}.aux.xml")


def _place(output: Path) -> Path:
    output = output.resolve()
    return output.parent / FOLDER / f"{output.name}.json"
