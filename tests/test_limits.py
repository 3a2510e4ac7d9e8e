import io
import json
import re
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tesela
from tesela import limits
from tesela.config import load_settings
from tesela.errors import LabelError, ModelError, SettingsError
from tesela.model.footprint import Footprint
from tests.files import STRIPE, standard_job, striped, write_raster
from tests.model.fuzzing import as_npy, train, zipped

# Prints the refusal of each file, with 30 s of CPU and 512 MiB beyond what the imports took.
CAPPED = """
import resource, sys, tesela.api, tesela.config
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        tesela.config.load_settings(path, {}) if "yaml" in path else tesela.load_model(path)
        print("accepted")
    except tesela.TeselaError as error:
        print(error)
"""


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text()
    units = {"": 1, " MiB": 2**20, " GiB": 2**30}
    rows = re.findall(r"\| ([\d,]+)( .iB)? \| `(\w+)` \|", page)
    stated = {name: int(number.replace(",", "")) * units[unit] for number, unit, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


def bad_configs():
    def doubling(shape):
        return "a0: &a0 {x: 1}\n" + "".join(
            f"a{n + 1}: &a{n + 1} {shape.format(', '.join([f'*a{n}'] * 30))}\n" for n in range(8)
        )

    yield doubling("[{}]"), "counting its aliases"
    yield doubling("{{<<: [{}]}}"), "counting its aliases"
    yield f"field: &a {'x' * 10**4}\nbands: [{'*a,' * 10**4}]", "bytes, counting"
    yield "image: &a [*a]", "20 levels"
    yield "image: " + "[" * 10**5, "20 levels"
    yield "#" * 2**21, "1,048,576 bytes"
    yield "seed: " + "1:" * 10**4 + "1", "digits"
    yield "dates: 2021-13-45", "not valid YAML"
    yield "seed: !!python/object/apply:print [1]", "not valid YAML"
    yield "windows: 257", "255"
    yield "majority: 103", "101"
    yield "set: {trees: 10001}", "10000"


def bad_models(members):
    def with_header(**changes):
        header = json.loads(members["model.json"]) | changes
        return zipped(members | {"model.json": json.dumps(header)})

    def claiming(shape):
        header = {"descr": "<i4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
        return zipped(members | {"estimator/value.npy": buffer.getvalue()})

    def lying(size):
        content = bytearray(zipped({"model.json": b" " * 10**6}, zipfile.ZIP_DEFLATED))
        struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, size)
        return content

    header = json.loads(members["model.json"])
    band, footprint = header["bands"][0], header["footprints"][0]
    yield lying(10), "CRC"
    yield lying(2**31), "bytes when unpacked"
    yield zipped(members, zipfile.ZIP_BZIP2), "Deflate"
    yield claiming((2**40,)), "wrong type or size"
    yield claiming((2**40, 0)), "wrong type or size"
    yield zipped({"model.json": "[" * 10**6}), "recursion"
    yield zipped({"model.json": "[" * 50 + "]" * 50}), "levels"
    yield with_header(bands=[{}] * 60_000), "objects"
    yield with_header(bands=[0] * 600_000), "values"
    yield with_header(bands=[band | {"dates": ["2021-01-01"] * 4000}] * 4), "is wrong"
    yield with_header(footprints=[footprint] * 2), "used twice"
    yield with_header(newer_part=1), "'newer_part' is unknown"
    yield zipped(members | {"footprints/0/gaps.npy": as_npy(np.full(9, 2**61))}), "has no place"


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_files_past_the_limits_are_refused_under_a_cap_on_memory_and_time(here):
    cases = {f"{n}.yaml": (text.encode(), why) for n, (text, why) in enumerate(bad_configs())}
    cases |= {f"{n}.tesela": case for n, case in enumerate(bad_models(train("forest")))}
    for name, (content, _) in cases.items():
        Path(name).write_bytes(content)
    source = str(Path(tesela.__file__).parents[1])
    command = [sys.executable, "-c", f"import sys; sys.path[0] = {source!r}\n{CAPPED}", *cases]
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    pairs = zip(said.splitlines(), cases.values(), strict=True)
    assert [line for line, (_, why) in pairs if why not in line] == []


def test_aliases_still_serve_in_a_config(here):
    Path("a.yaml").write_text("windows: &sides [3, 5]\ntexture_windows: *sides")
    assert load_settings("a.yaml", {}).texture_windows == [3, 5]


@pytest.mark.parametrize(("name", "things"), [("TREES", "trees"), ("NODES", "nodes")])
def test_a_model_past_a_limit_is_neither_loaded_nor_saved(here, monkeypatch, name, things):
    model = tesela.train(*standard_job(), set={"trees": 4}, cv=0, model="m")
    monkeypatch.setattr(limits, name, 1)
    for action in (tesela.load_model, lambda _: model.save("again")):
        with pytest.raises(ModelError, match=f"{things}, and the most is"):
            action("m")


def test_a_model_that_packs_too_well_is_saved_so_that_it_loads(here, monkeypatch):
    model = tesela.train(*standard_job(), algorithm="gaussian-nb", cv=0)
    monkeypatch.setattr(limits, "SMALL_MODEL_BYTES", 0)
    solid = Footprint(model.footprints[0].grid, np.ones(10**6, np.int64))
    replace(model, footprints=(solid,)).save("m")
    assert tesela.load_model("m").footprints[0].gaps.sum() == 10**6


def test_formulas_times_dates_times_windows_are_refused_before_they_are_computed(here):
    _, labels = standard_job()
    dates = [f"2021-01-{day:02}" for day in range(1, 31)]
    chain = {"e0": "band1"} | {f"e{n + 1}": f"e{n} + 1" for n in range(199)}
    scene = tesela.open_scene(write_raster("ndvi.tif", striped(30)), dates=dates)
    with pytest.raises(SettingsError, match="for the smallest tile"):
        tesela.train(
            scene, labels, expression=chain, features="context,percentiles", windows=255, cv=0
        )


@pytest.mark.parametrize("heights", [(1.5, 2.25, 9.0), ("1,5", "2,25", "9,0")])
def test_a_continuous_column_suggests_regression(here, heights):
    with pytest.raises(LabelError, match="--task regression"):
        tesela.train(*standard_job(heights))


@pytest.mark.parametrize("heights", [STRIPE + 0.5, np.arange(2400.0).reshape(40, 60)])
def test_a_continuous_raster_suggests_regression(here, heights):
    with pytest.raises(LabelError, match="--task regression"):
        tesela.train(standard_job()[0], write_raster("heights.tif", heights))


def test_whole_numbers_stored_as_floats_are_classes(here):
    image, column = standard_job((1.0, 2.0, 3.0))
    for labels in (column, write_raster("classes.tif", STRIPE + 1.0)):
        model = tesela.train(image, labels, algorithm="gaussian-nb", cv=0)
        assert model.classes.tolist() == [1, 2, 3]
