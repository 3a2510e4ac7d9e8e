"""The model file: a zip of one JSON header and `.npy` arrays. It holds no pickle."""

import json
import re
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, Literal
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from pydantic import BaseModel, ValidationError

from tesela import limits
from tesela.errors import ModelError
from tesela.features.recipe import Recipe
from tesela.legend import Legend
from tesela.model.applicability import Applicability, Space
from tesela.model.checks import require
from tesela.model.history import Footprint, Provenance, TrainingGrid
from tesela.model.model import Model, ModelBand
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

FORMAT_VERSION = 1

_HEADER = "model.json"
_SHAPES: dict[str, type[Trees | Quadratic]] = {"trees": Trees, "quadratic": Quadratic}


class _Header(BaseModel):
    format: Literal["tesela-model"] = "tesela-model"
    version: int = FORMAT_VERSION
    bands: tuple[ModelBand, ...]
    recipe: Recipe | None = None
    legend: Legend
    shape: Literal["trees", "quadratic"]
    scalars: dict[str, int | str]  # the estimator's fields that are not arrays
    provenance: Provenance
    training_grids: tuple[TrainingGrid, ...]
    applicability: tuple[float, float] | None = None  # its mean distance and threshold


def write_model(model: Model, path: Path) -> None:
    """The same model always gives the same bytes."""
    parts = {field.name: getattr(model.estimator, field.name) for field in fields(model.estimator)}
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    require(
        sum(array.nbytes for array in arrays.values()) < limits.MODEL_BYTES - limits.HEADER_BYTES,
        f"The model is over {limits.MODEL_BYTES >> 30} GiB. Use fewer or shallower trees.",
    )
    if area := model.applicability:
        arrays |= {f"applicability_{f.name}": getattr(area, f.name) for f in fields(Space)}
    header = _Header(
        bands=model.bands,
        recipe=model.recipe,
        legend=model.legend,
        shape="trees" if isinstance(model.estimator, Trees) else "quadratic",
        scalars={name: part for name, part in parts.items() if name not in arrays},
        provenance=model.provenance,
        training_grids=tuple(each.grid for each in model.footprints),
        applicability=(area.mean_distance, area.threshold) if area else None,
    )
    arrays |= {f"footprint_{i}": each.gaps for i, each in enumerate(model.footprints)}
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(ZipInfo(_HEADER), header.model_dump_json(indent=1), ZIP_DEFLATED)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_model(path: Path) -> Model:
    try:
        with ZipFile(path) as archive:
            return _read(archive)
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror or error}.") from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise ModelError(f"{path} is not a usable Tesela model: '{place}' is wrong.") from None
    except Exception as error:  # zipfile, zlib, json and NumPy each fail in several ways
        raise ModelError(f"{path} is not a usable Tesela model: {error}.") from None


def _read(archive: ZipFile) -> Model:
    size = sum(member.file_size for member in archive.infolist())
    require(size <= limits.MODEL_BYTES, f"it unpacks to {size:,} bytes")
    require(archive.getinfo(_HEADER).file_size <= limits.HEADER_BYTES, "its header is too long")
    content = json.loads(archive.read(_HEADER))
    require(
        content["version"] == FORMAT_VERSION,
        f"its format is version {content['version']}, and this release reads version "
        f"{FORMAT_VERSION}. Upgrade Tesela",
    )
    header = _Header.model_validate(content)
    colours = (entry.colour or "" for entry in header.legend.classes)
    require(all(re.fullmatch("#[0-9a-fA-F]{6}", c) for c in colours), "a class has no valid colour")
    shape = _SHAPES[header.shape]
    parts: dict[str, Any] = dict(header.scalars)
    needed = {field.name for field in fields(shape) if field.default is MISSING}
    parts |= {name: _array(archive, name) for name in needed - parts.keys()}
    grids = enumerate(header.training_grids)
    footprints = tuple(Footprint(grid, _array(archive, f"footprint_{i}")) for i, grid in grids)
    area = None
    if header.applicability:
        space: list[Any] = [_array(archive, f"applicability_{f.name}") for f in fields(Space)]
        space += header.applicability
        area = Applicability(*space)
    known = header.bands, header.legend, shape(**parts), header.provenance
    return Model(*known, footprints, header.recipe, area)


def _array(archive: ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        return np.asarray(np.lib.format.read_array(member, allow_pickle=False))
