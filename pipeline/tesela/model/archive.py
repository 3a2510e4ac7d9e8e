"""Nested dataclasses of arrays as a zip of one JSON header and `.npy` files. It holds no pickle.

In the header, an array is `{"npy": its member's name}`. No size that a file states is trusted.
"""

import math
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from pydantic_core import from_json, to_json

from tesela import limits
from tesela.checks import require, require_at_most

_HEADER = "model.json"
_LARGE, _PROBE = 2**20, 2**14  # bytes, and values


def write_archive(content: dict[str, Any], path: Path) -> None:
    """The same content always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    header = to_json(_without_arrays(content, "", arrays), indent=1)
    _check_header(header)
    size = len(header) + sum(array.nbytes + 256 for array in arrays.values())
    require_at_most(size, limits.MODEL_BYTES, "bytes")
    for method in (ZIP_DEFLATED, ZIP_STORED):
        with ZipFile(path, "w", method, compresslevel=1) as archive:
            archive.writestr(ZipInfo(_HEADER), header, method)
            for name, array in arrays.items():
                entry = ZipInfo(name) if _is_slow_to_pack(array) else name  # an entry is stored
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)
        if size <= _most_unpacked(path):
            return


def _is_slow_to_pack(array: np.ndarray) -> bool:
    """Large, and too varied to shrink to a quarter, which does not repay the time."""
    start = array.reshape(-1)[:_PROBE]
    return array.nbytes > _LARGE and len(zlib.compress(start.data, 1)) > start.nbytes / 4


def read_archive(path: Path) -> Any:
    """The header with its arrays in place."""
    require(path.is_file() or not path.exists(), "it is a folder or a device")
    with ZipFile(path) as archive:
        members = archive.infolist()
        require_at_most(len(members), limits.HEADER_OBJECTS, "members")
        size = sum(member.file_size for member in members)
        require_at_most(size, _most_unpacked(path), "bytes when unpacked")
        methods = {member.compress_type for member in members}
        require(methods <= {ZIP_STORED, ZIP_DEFLATED}, "it is not packed with Deflate")
        with archive.open(_HEADER) as member:
            _check_header(header := member.read(limits.HEADER_BYTES + 1))
        arrays = {m.filename: _array(archive, m) for m in members if m.filename.endswith(".npy")}
    return _with_arrays(from_json(header), arrays, 1)


def _most_unpacked(path: Path) -> int:
    allowed = max(limits.SMALL_MODEL_BYTES, limits.PACKING * path.stat().st_size)
    return min(allowed, limits.MODEL_BYTES)


def _check_header(header: bytes) -> None:
    require_at_most(len(header), limits.HEADER_BYTES, "bytes of JSON")
    require_at_most(header.count(b","), limits.HEADER_VALUES, "values in its JSON")
    require_at_most(header.count(b"{"), limits.HEADER_OBJECTS, "objects in its JSON")


def _without_arrays(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    """Move each array into `arrays`, under the name of its place."""
    if isinstance(value, np.ndarray):
        arrays[name := f"{place[1:]}.npy"] = np.require(value, requirements="C")
        return {"npy": name}
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _without_arrays(v, f"{place}/{key}", arrays) for key, v in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(v, f"{place}/{i}", arrays) for i, v in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _with_arrays(value: Any, arrays: dict[str, np.ndarray], depth: int) -> Any:
    """Each array is taken out of `arrays`, so that none can be used many times over."""
    require_at_most(depth, limits.NESTING, "levels of JSON")
    match value:
        case {"npy": str(name)} if name.endswith(".npy"):
            require(name in arrays, f"the array {name!r:.80} is missing, or used twice")
            return arrays.pop(name)
        case dict():
            return {key: _with_arrays(v, arrays, depth + 1) for key, v in value.items()}
        case list():
            return [_with_arrays(v, arrays, depth + 1) for v in value]
        case int():
            require(abs(value) < 2**63, "a number is too large")
    return value


def _array(archive: ZipFile, info: ZipInfo) -> np.ndarray:
    fault = f"the array {info.filename!r:.80} has the wrong type or size"
    with archive.open(info) as member:
        require(np.lib.format.read_magic(member) == (1, 0), fault)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        require(dtype.kind in "biuf" and dtype.isnative, fault)
        require(member.tell() + math.prod(shape) * dtype.itemsize == info.file_size, fault)
        require(max(shape, default=0) <= max(info.file_size, limits.FEATURES), fault)  # if empty
        member.seek(0)
        array = np.asarray(np.lib.format.read_array(member, allow_pickle=False))
    require(dtype.kind != "b" or array.view(np.uint8).max(initial=0) <= 1, fault)
    return array
