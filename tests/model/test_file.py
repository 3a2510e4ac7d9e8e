import io
import json
import pickle
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest

import tesela
from tesela.errors import ModelError
from tests.files import standard_job, striped

ROWS = striped(noise=40).reshape(4, -1).T


def rewrite(member, change):
    """Copy model.tesela to changed.tesela with one member changed."""
    with zipfile.ZipFile("model.tesela") as old, zipfile.ZipFile("changed.tesela", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return "changed.tesela"


def with_array(change):
    def apply(content):
        np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(content))))
        return buffer.getvalue()

    return apply


@pytest.fixture
def model(here):
    return tesela.train(*standard_job(), set={"trees": 5}, model="model.tesela")


@pytest.mark.parametrize("algorithm", ["rf", "xgboost", "gaussian-nb"])
def test_a_loaded_model_predicts_as_the_saved_one_did(here, algorithm):
    saved = tesela.train(*standard_job(["água", "b", "c"]), algorithm=algorithm, model="m.tesela")
    loaded = tesela.load_model("m.tesela")
    np.testing.assert_array_equal(loaded.predict_proba(ROWS), saved.predict_proba(ROWS))
    assert (loaded.legend, loaded.bands, loaded.provenance) == (
        saved.legend,
        saved.bands,
        saved.provenance,
    )


def test_the_same_job_gives_the_same_bytes_on_any_number_of_workers(model):
    tesela.train(
        "image.tif", "labels.gpkg", set={"trees": 5}, model="again", workers=3, tile_size=7
    )
    assert Path("again").read_bytes() == Path("model.tesela").read_bytes()


def test_a_pickle_is_never_loaded(model):
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    Path("pickled").write_bytes(pickle.dumps(Trap()))
    for path in (
        "pickled",
        rewrite("estimator/value.npy", with_array(lambda _: np.array([Trap()]))),
    ):
        with pytest.raises(ModelError, match="not a usable Tesela model"):
            tesela.load_model(path)
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("array", "change", "fault"),
    [
        ("children", np.zeros_like, "points outside"),
        ("children", lambda a: a - 10**6, "points outside"),
        ("feature", lambda a: a + 4, "unknown feature"),
        ("feature", lambda a: a.astype(float), "wrong type"),
        ("value_class", lambda a: a - 1, "unknown class"),
        ("value_start", lambda a: a[::-1].copy(), "does not cover"),
        ("threshold", lambda a: a * np.nan, "not a number"),
        ("base", lambda a: np.append(a, a), "legend does not fit"),
        ("base", lambda a: a + (2**31 - 2), "could overflow"),
        ("missing_left", lambda a: (a.view(np.uint8) + 7).view(bool), "wrong type"),
    ],
)
def test_arrays_are_checked_before_a_kernel_sees_them(model, array, change, fault):
    with pytest.raises(ModelError, match=fault):
        tesela.load_model(rewrite(f"estimator/{array}.npy", with_array(change)))


def test_a_newer_format_asks_for_an_upgrade(model):
    newer = rewrite("model.json", lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(ModelError, match=r"version 99.*Upgrade"):
        tesela.load_model(newer)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("features", 0, "layer"), "band9"),
        (("features", 0, "kind"), "harmonic"),
        (("features", 0, "kind"), "unheard of"),
        (("features", 0, "at"), 10**6 + 1),
        (("features", 0, "at"), -3),
        (("features", 0, "at"), 4),
        (("formulas", 0, "text"), "open('sprung', 'w')"),
        (("formulas", 0, "text"), "band1 + band3"),
        (("formulas", 0, "terms", "band1"), "d"),
        (("stretch", "band1"), [5, 5]),
        (("levels",), 300),
        (("harmonics",), 10**6),
        (("inputs",), ["band1"]),
        (("pixel_size",), -1),
    ],
)
def test_the_recipe_is_checked_before_anything_is_computed(here, place, value):
    settings = {"features": "texture", "expression": {"d": "band1 - band2"}, "cv": 0}
    saved = tesela.train(*standard_job(), algorithm="gaussian-nb", model="model.tesela", **settings)
    assert tesela.load_model("model.tesela").recipe == saved.recipe

    def change(text):
        header = json.loads(text)
        reduce(getitem, place[:-1], header["recipe"])[place[-1]] = value
        return json.dumps(header)

    with pytest.raises(ModelError, match="not a usable Tesela model"):
        tesela.load_model(rewrite("model.json", change))
    assert not Path("sprung").exists()


def test_a_large_array_is_packed_only_if_it_shrinks_much(tmp_path):
    from tesela.model.archive import read_archive, write_archive

    noise = np.random.default_rng(0).random(2**21 + 1)
    content = {"noise": noise, "zeros": np.zeros_like(noise), "empty": np.empty((0, 2))}
    write_archive(content, tmp_path / "zip")
    assert noise.nbytes < (tmp_path / "zip").stat().st_size < 1.02 * noise.nbytes
    np.testing.assert_equal(read_archive(tmp_path / "zip"), content)
