"""The model file: the fields of a `Model`, checked on loading. See `docs/model-file.md`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from tesela.checks import require
from tesela.errors import ModelError
from tesela.model.archive import read_archive, write_archive
from tesela.model.model import Model
from tesela.model.soundness import require_sound

FORMAT, FORMAT_VERSION = "tesela-model", 1


class _Content(BaseModel):
    """A part that this release does not know may change the result, so it is refused."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", defer_build=True)

    model: Model


def write_model(model: Model, path: Path) -> None:
    """The same model always gives the same bytes."""
    try:
        require_sound(model)
        parts = {field.name: getattr(model, field.name) for field in fields(Model)}
        write_archive({"format": FORMAT, "version": FORMAT_VERSION, **parts}, path)
    except ModelError as error:
        raise ModelError(
            f"The model cannot be saved: {error}. Use fewer or shallower trees, or fewer samples."
        ) from None


def read_model(path: Path) -> Model:
    try:
        model = _Content(model=_parts(read_archive(path))).model
        require_sound(model)
        return model
    except Exception as error:  # zipfile, zlib, JSON and NumPy each fail in several ways
        if isinstance(error, OSError):
            raise ModelError(f"Cannot read the model {path}: {error.strerror or error}.") from None
        reason = _explain(error) if isinstance(error, ValidationError) else str(error)
        raise ModelError(
            f"{path} is not a usable Tesela model: {reason.rstrip('.') or 'it is damaged':.300}."
        ) from None


def _parts(header: Any) -> Any:
    require(isinstance(header, dict) and header.pop("format", None) == FORMAT, "it is another file")
    version = header.pop("version", None)
    require(
        version == FORMAT_VERSION,
        f"its format is version {version!r:.20}, and this release reads version "
        f"{FORMAT_VERSION}. Upgrade Tesela",
    )
    return header


def _explain(error: ValidationError) -> str:
    """The estimator is tried as each shape in turn. Only the right one gets to its own checks."""
    faults = error.errors(include_url=False, include_input=False, include_context=False)
    if checked := next((fault for fault in faults if fault["type"] == "value_error"), None):
        return checked["msg"].removeprefix("Value error, ")
    place = ".".join(map(str, faults[0]["loc"][1:]))
    if all(fault["type"] == "unexpected_keyword_argument" for fault in faults):
        return f"'{place}' is unknown to this release. Upgrade Tesela"
    return f"'{place}' is wrong"
