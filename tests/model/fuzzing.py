"""Damage a model file, whatever its parts, and use whatever still loads.

For a long run, from an empty folder: NUMBA_BOUNDSCHECK=1 python -m tests.model.fuzzing 20000
"""

import copy
import io
import json
import logging
import random
import sys
import warnings
import zipfile
from collections import Counter
from contextlib import redirect_stdout, suppress
from pathlib import Path

import numpy as np

import tesela
from tesela.cli.inspection import inspect
from tesela.errors import ModelError, TeselaError
from tesela.settings import Settings
from tests.files import STRIPE, standard_job, striped, write_raster

_DATES = [f"2021-{month:02}-10" for month in range(1, 13, 2)]
_WINDOWS = {"features": "bands,context,texture", "windows": 3, "expression": {"d": "band1/band2"}}
_SERIES = {"features": "bands,percentiles,composites,gapfill,harmonics", "gapfill_days": 150}
JOBS = {  # the image, how to open it, and how to train
    "forest": ("image.tif", {}, {"set": {"trees": 4}, "cv": 2, "cv_block": 5, **_WINDOWS}),
    "boosted": ("image.tif", {}, {"algorithm": "xgboost", "set": {"trees": 3}, "cv": 0}),
    "searched": (
        "image.tif",
        {},
        {"algorithm": "bernoulli-nb", "search": "grid", "calibrate": True, "cv": 2, "cv_block": 5},
    ),
    "series": ("series.tif", {"dates": _DATES}, {"algorithm": "gaussian-nb", "cv": 0, **_SERIES}),
}
_NUMBERS = [0, 1, -1, 2, 3, 255, 256, 65536, 2**31 - 1, -(2**31), 2**31, 2**62, -(2**63), 10**30]
_FLOATS = [0.0, -1.0, 0.5, 1e-320, 1e308, -1e308, np.nan, np.inf, -np.inf]
_TEXTS = ["", " ", "\0", "é\n<&\x1b", "../x", "9" * 5000, "0001-01-01", "9999-12-31T23:59:59"]
_OTHERS = [None, True, False, [], {}, [[]], {"npy": "x.npy"}]


def train(name):
    """Write the job's files into the working folder, and give its model's members."""
    standard_job()
    write_raster("image.tif", striped(noise=25))
    write_raster("series.tif", striped(len(_DATES), noise=25))
    image, opening, training = JOBS[name]
    stripes = np.broadcast_to(STRIPE, striped().shape[1:]).astype("uint8")
    labels = write_raster("all.tif", stripes) if "search" in training else "labels.gpkg"
    tesela.train(image, labels, model=name, overwrite=True, **opening, **training)
    return members_of(name)


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def damaged(members, chance):
    """The bytes of a model file with a fault or two."""
    members = dict(members)
    if chance.random() < 0.1:
        return _with_bad_bytes(zipped(members, zipfile.ZIP_DEFLATED), chance)
    arrays = [name for name in members if name.endswith(".npy")]
    for name in chance.sample(arrays, chance.choice([0, 0, 0, 1, 1, 2])) or ["model.json"]:
        change = _with_bad_array if name in arrays else _with_bad_json
        members[name] = (change if chance.random() < 0.9 else _with_bad_bytes)(
            members[name], chance
        )
    return zipped(members)


def _with_bad_bytes(content, chance):
    start = chance.randrange(len(content))
    rest = content[start + chance.choice([1, 1, 1, 4, len(content)]) :]
    return content[:start] + chance.randbytes(chance.choice([0, 1, 1, 1, 4])) + rest


def _with_bad_array(content, chance):
    array = np.load(io.BytesIO(content))
    if not array.size or chance.random() < 0.3:
        kind = chance.choice(["i1", "u4", "i8", ">i4", "f2", "f8", "c8", "S3", "?"])
        shapes = [array[1:], array[:0], array[::-1], array.T, array[None], array.repeat(2, 0)]
        return as_npy(chance.choice([*shapes, array[..., 1:], array.astype(kind), -1 * array]))
    spot = chance.choice([chance.randrange(array.size)] * 3 + [slice(None)])
    extremes = _FLOATS if array.dtype.kind == "f" else _NUMBERS[:-1]
    nearby = [array.flat[spot] + 1, array.flat[spot] * 1 - 1, chance.choice(array.ravel())]
    array.flat[spot] = np.asarray(chance.choice(extremes + 3 * nearby)).astype(array.dtype)
    return as_npy(array)


def _with_bad_json(content, chance):
    header = json.loads(content)
    by_kind = {}  # so that long lists do not crowd out the rest
    for kind, parent, key in _places(header, ()):
        by_kind.setdefault(kind, []).append((parent, key))
    places = list(by_kind.values())
    parent, key = chance.choice(chance.choice(places))
    value, roll = parent[key], chance.random()
    if roll < 0.1:
        del parent[key]
    elif roll < 0.3:
        other, other_key = chance.choice(chance.choice(places))
        parent[key] = copy.deepcopy(chance.choice([other[other_key], *_OTHERS]))
    elif isinstance(value, list):
        parent[key] = chance.choice([value[1:], value[:1], value[::-1], value * 2, value * 50, []])
    elif isinstance(value, int | float) and not isinstance(value, bool):
        floats = _FLOATS * isinstance(value, float)
        parent[key] = chance.choice([*_NUMBERS, *floats, value + 1, value + 2, value - 1, -value])
    else:
        texts = [p[k] for each in places for p, k in each if isinstance(p[k], str)]
        parent[key] = chance.choice(chance.choice([_TEXTS, texts, _OTHERS + _FLOATS]))
    return json.dumps(header).encode()


def _places(value, kind):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            own = (*kind, key if isinstance(value, dict) else "")
            yield own, value, key
            yield from _places(value[key], own)


def use(name, content, thoroughly):
    """How far the file got. Anything but a TeselaError is a fault."""
    Path("bad.tesela").write_bytes(content)
    try:
        model = tesela.load_model("bad.tesela")
    except ModelError:
        return "refused"
    rows = np.random.default_rng(0).normal(90, 60, (600, len(model.features)))
    rows[::7, ::2] = np.nan
    assert np.isin(model.predict(rows), model.classes).all()
    assert model.predict_proba(rows).shape == (len(rows), len(model.classes))
    with redirect_stdout(io.StringIO()):
        inspect(Settings.of(model="bad.tesela"))
    if thoroughly:
        image, opening, _ = JOBS[name]
        with suppress(TeselaError):
            tesela.classify(image, model, "map.tif", confidence="c.tif", overwrite=True, **opening)
            tesela.evaluate("map.tif", "labels.gpkg", report="report", overwrite=True)
            return "mapped"
    return "loaded"


def fuzz(name, seeds, map_every=1):
    members, outcomes = train(name), Counter()
    with warnings.catch_warnings(action="ignore"):
        for seed in seeds:
            try:
                content = damaged(members, random.Random(seed))
                outcomes[use(name, content, seed % map_every == 0)] += 1
            except Exception as error:
                error.add_note(f"The job was {name}, and the seed {seed}.")
                raise
    return outcomes


if __name__ == "__main__":
    logging.disable()
    for job in JOBS:
        print(job, dict(fuzz(job, range(int(sys.argv[1])))))
