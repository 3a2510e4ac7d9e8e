"""A record beside each output, which tells that Tesela wrote it and from what."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from tesela.errors import OutputError
from tesela.paths import is_plain_path, seen_from
from tesela.redaction import redacted
from tesela.scratch import stamp

FOLDER = ".made-by-tesela"


class Record(BaseModel, ser_json_inf_nan="constants", defer_build=True):
    stamps: list[str] = []  # of the file as written; two while it is being replaced
    job: str | None = None  # the fingerprint of the finished step
    result: Any = None
    has_side_file: bool = False  # where GDAL reads the names of classes
    scenes: list[str] = []  # in a mosaic

    @classmethod
    def of(cls, output: Path) -> "Record":
        """An empty one if there is none."""
        with suppress(OSError, ValidationError):
            return cls.model_validate_json(_place(output).read_bytes())
        return cls()

    def describes(self, output: Path) -> bool:
        return output.is_file() and stamp(output) in self.stamps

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


def scenes_lost(output: Path, images: list[str]) -> list[str]:
    """Those of an earlier mosaic that one of these images would lack."""
    record = Record.of(output)
    if not (record.scenes and record.describes(output)):
        return []
    return sorted(set(record.scenes) - set(_names(images, output)))


def claim(draft: Path, output: Path, scenes: list[str]) -> None:
    """Before a draft takes its place, so that a kill at any moment leaves the file known."""
    old = [stamp(output)] if Record.of(output).describes(output) else []
    Record(stamps=[*old, stamp(draft)], scenes=_names(scenes, output)).save(output)


def finish(output: Path, job: str | None, result: Any) -> None:
    record = Record.of(output)
    record.stamps, record.has_side_file = record.stamps[-1:], _side_file(output).exists()
    record.job, record.result = job, result
    record.save(output)


def discard(output: Path) -> None:
    """Remove a result that no longer applies, if it is still as Tesela wrote it."""
    if Record.of(output).describes(output):
        for path in (_side_file(output), _place(output), output):
            path.unlink(missing_ok=True)


def _names(images: list[str], output: Path) -> list[str]:
    """They outlast another working folder, a move of the project, and a URL's new signature."""
    folder = output.resolve().parent
    return [seen_from(folder, each) if is_plain_path(each) else redacted(each) for each in images]


def _side_file(output: Path) -> Path:
    return Path(f"{output.resolve()}.aux.xml")


def _place(output: Path) -> Path:
    output = output.resolve()
    return output.parent / FOLDER / f"{output.name}.json"
