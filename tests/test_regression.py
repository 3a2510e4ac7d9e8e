"""A quantity, from its labels to its map and report."""

import json
import logging
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor

import tesela
from tesela.errors import ImageError, LabelError, SettingsError
from tesela.mapping.tile import TileClassifier
from tesela.settings import Settings
from tests.files import CRS, block, centre, read, standard_job, write_raster, write_vector
from tests.gpu.conftest import simulated  # noqa: F401

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.uniform(1, 2, (2, 40, 60)).astype("float32")
TRUTH = 100 * IMAGE[0].astype(float) - 30 * IMAGE[1]
ROW, COLUMN = np.divmod(np.sort(RANDOM.choice(np.arange(60, 2400), 150, replace=False)), 60)
POINTS = [centre(x, y) for x, y in zip(COLUMN, ROW, strict=True)]
QUICK = {"task": "regression", "set": {"trees": 5}, "cv": 0}
PIXELS = IMAGE.reshape(2, -1).T


@pytest.fixture
def model(here):
    """The image's first row has no data."""
    write_raster("image.tif", np.where(np.arange(40)[:, None] == 0, np.float32("nan"), IMAGE))
    write_vector("plots.gpkg", POINTS, id=range(150), biomass=TRUTH[ROW, COLUMN])
    return tesela.train("image.tif", "plots.gpkg", model="m.tesela", **QUICK)


def expected_map():
    source = RandomForestRegressor(5, max_features="sqrt", random_state=0)
    values = source.fit(IMAGE[:, ROW, COLUMN].T, TRUTH[ROW, COLUMN]).predict(PIXELS)
    return np.where(np.arange(2400) < 60, np.nan, values).reshape(40, 60)


def test_the_map_is_scikit_learns_in_any_tiles_and_lazily(model):
    tesela.classify("image.tif", "m.tesela", "map.tif")
    tesela.classify("image.tif", model, "tiled.tif", tile_size=13, applicability="area.tif")
    with rasterio.open("map.tif") as mapped:
        assert (mapped.dtypes, mapped.descriptions) == (("float32",), ("biomass",))
        assert np.isnan(mapped.nodata)
        assert mapped.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
    np.testing.assert_allclose(read("map.tif"), expected_map(), rtol=1e-6)
    assert Path("map.tif").read_bytes() == Path("tiled.tif").read_bytes()
    assert not read("area.tif")[ROW, COLUMN].any()
    lazy = model.classify("image.tif", tile_size=32)
    assert (lazy.name, lazy.dims, lazy.dtype) == ("biomass", ("y", "x"), np.float32)
    np.testing.assert_array_equal(lazy, read("map.tif"))


def test_an_area_of_interest_and_tiles_that_travel(model):
    area = write_vector("area.gpkg", [block(5, 5, 15, 15) | block(15, 5, 25, 10)])
    expected = expected_map()[5:15, 5:25]
    expected[5:, 10:] = np.nan
    assert tesela.classify("image.tif", model, "map.tif", aoi=area).pixels == (150,)
    np.testing.assert_allclose(read("map.tif"), expected, rtol=1e-6)
    tiles = model.for_tiles(tesela.open_scene("image.tif"), Settings.of(), ())[0]
    engine = pickle.loads(pickle.dumps(tiles.source.engine))
    found = engine.predict(PIXELS.T).probabilities
    np.testing.assert_array_equal(found[0], model.predict(PIXELS).astype("float32"))


def test_a_stopped_map_carries_on(model, monkeypatch):
    classify, seen = TileClassifier.__call__, []

    def stopping(self, window):
        seen.append(window)
        if len(seen) == 5:
            raise KeyboardInterrupt
        return classify(self, window)

    monkeypatch.setattr(TileClassifier, "__call__", stopping)
    with pytest.raises(KeyboardInterrupt):
        tesela.classify("image.tif", model, "map.tif", tile_size=20, workers=1)
    tesela.classify("image.tif", model, "map.tif", tile_size=20, workers=1)
    assert len(seen) == 7
    np.testing.assert_allclose(read("map.tif"), expected_map(), rtol=1e-6)


def test_a_gpu_gives_the_same_values(model, simulated):  # noqa: F811
    for device in ("cpu", "cuda"):
        assert tesela.classify("image.tif", model, f"{device}.tif", device=device).device == device
    np.testing.assert_array_equal(read("cuda.tif"), read("cpu.tif"))
    found = simulated.asnumpy(model.predict(simulated.asarray(PIXELS)))
    np.testing.assert_array_equal(found, model.predict(PIXELS))


def test_a_table_and_a_scaled_raster_give_the_same_model_as_points(model):
    stored = np.rint(TRUTH * 4)
    values = stored[ROW, COLUMN] / 4 + 5
    write_vector("same.gpkg", POINTS, biomass=values)
    rows = [(p.x, p.y, v) for p, v in zip([*POINTS, *POINTS], [*values, None, -9999], strict=False)]
    table = pd.DataFrame(rows, columns=["x", "y", "biomass"])
    table.to_csv("same.csv", sep=";", decimal=",", index=False, na_rep="NA")
    sparse = np.full((40, 60), -1, "int16")
    sparse[ROW, COLUMN] = stored[ROW, COLUMN]
    with rasterio.open(write_raster("same.tif", sparse, nodata=-1), "r+") as raster:
        raster.scales, raster.offsets = [0.25], [5]
    first, *others = (
        tesela.train("image.tif", f"same.{kind}", labels_crs=CRS, ignore=[-9999], **QUICK)
        for kind in ("gpkg", "csv", "tif")
    )
    for other in others:
        np.testing.assert_array_equal(other.predict(PIXELS), first.predict(PIXELS))


def test_the_cap_keeps_the_mean_of_the_labelled_pixels(here):
    """One stand of 2,000 pixels holds 10, and forty of 4 hold 100. The bands say nothing."""
    write_raster("flat.tif", np.ones((40, 60), "float32"))
    small = [block(x, y, x + 2, y + 2) for x in (52, 56) for y in range(0, 40, 2)]
    write_vector("stands.gpkg", [block(0, 0, 50, 40), *small], cover=[10] + [100] * 40)
    one, other = (
        tesela.train("flat.tif", "stands.gpkg", max_samples=80, tile_size=side, **QUICK)
        for side in (16, 64)
    )
    assert one.predict([[1]])[0] == pytest.approx((20_000 + 16_000) / 2160, abs=8)
    assert one.predict([[1]]) == other.predict([[1]])


def test_several_scenes_whose_columns_differ(model):
    write_vector("more.gpkg", POINTS, agb=TRUTH[ROW, COLUMN])
    both = tesela.train(["image.tif"] * 2, ["plots.gpkg", "more.gpkg"], **QUICK | {"cv": 2})
    assert (both.quantity, both.provenance.samples) == ("biomass", (300,))


def test_spatial_folds_expose_what_a_random_split_hides(here):
    """Each stand has its own colour, and a value that has nothing to do with it."""
    random = np.random.default_rng(1)
    write_raster("image.tif", np.kron(random.random((2, 4, 6)), np.ones((10, 10))))
    stands = [block(x, y, x + 5, y + 5) for x in range(0, 60, 10) for y in range(0, 40, 10)]
    write_vector("stands.gpkg", stands, height=random.normal(20, 5, 24))
    tesela.train("image.tif", "stands.gpkg", model="m.tesela", **QUICK | {"cv": 4})
    found = tesela.load_model("m.tesela").provenance.validation
    assert (found.unit, found.units, found.spatial.n) == ("polygons", 24, 600)
    assert found.spatial.r2 < 0.3 < 0.99 < found.random.r2


def test_a_search_finds_that_stumps_are_too_simple(model):
    settings = QUICK | {"cv": 2, "space": {"max_depth": [8, 1]}}
    made = tesela.train("image.tif", "plots.gpkg", **settings).provenance
    assert (made.parameters["max_depth"], made.search.metric) == (8, "r2")
    assert made.validation.spatial.r2 > 0.7


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 0), (1, 1e9)])
def test_figures_are_scikit_learns_for_a_map_made_elsewhere(here, unit, offset):
    observed = TRUTH * unit + offset
    mapped = observed + np.random.default_rng(2).normal(3, 8, TRUTH.shape) * unit
    files = write_raster("map.tif", mapped), write_raster("truth.tif", observed)
    found = tesela.evaluate(*files, task="regression", tile_size=17, report="r")
    pair = observed.ravel(), mapped.ravel()
    expected = {
        "mae": metrics.mean_absolute_error(*pair),
        "mse": metrics.mean_squared_error(*pair),
        "rmse": metrics.root_mean_squared_error(*pair),
        "r2": metrics.r2_score(*pair),
        "bias": np.mean(mapped - observed),
    }
    written = json.loads(Path("r/metrics.json").read_text())
    assert (written["n"], written["independent"]) == (2400, None)
    for name, value in expected.items():
        assert written[name] == pytest.approx(value, rel=1e-7, abs=0)
        assert written["intervals"][name][0] < value < written["intervals"][name][1]
    width = 2 * 1.96 * 8 * unit / np.sqrt(2400)
    assert np.ptp(found.intervals["bias"]) == pytest.approx(width, rel=0.25)
    with pytest.raises(LabelError, match="--task regression"):
        tesela.evaluate(*files)


def test_the_report_says_that_the_reference_was_trained_on(model, cli):
    write_vector("odd.gpkg", POINTS, **{"<b>x": TRUTH[ROW, COLUMN]})
    tesela.classify("image.tif", tesela.train("image.tif", "odd.gpkg", **QUICK), "map.tif")
    status, out, _ = cli("evaluate map.tif image.tif --reference odd.gpkg -o r")
    assert (status, "NOT INDEPENDENT" in out, "RMSE" in out) == (0, True, True)
    page = Path("r/report.html").read_text("utf-8")
    assert "150 of the 150 reference samples were training samples" in page
    assert page.count("<img") == 2
    assert page.count('<svg class="plot"') == 3
    assert "<b>x" not in page


def test_a_reference_that_does_not_vary_has_no_r2(model):
    tesela.classify("image.tif", model, "map.tif")
    write_vector("two.gpkg", [centre(0, 1), centre(1, 1), centre(0, 0)], biomass=[0.1] * 3)
    found = tesela.evaluate("map.tif", "two.gpkg", report="r")
    assert (found.n, found.r2, found.intervals["rmse"], found.independent) == (2, None, None, True)
    assert "for want of data" in found.notes[0]


def test_init_writes_a_config_that_runs_and_then_skips(model, cli):
    write_raster("truth.tif", TRUTH)
    assert cli("init image.tif --labels plots.gpkg --task regression --reference truth.tif")[0] == 0
    first, second = (cli("run tesela.yaml --set trees=5 --cv 2") for _ in range(2))
    assert (first[:2], second[2].count("Skipped")) == ((0, second[1]), 3)
    assert json.loads(Path("out/report/metrics.json").read_text())["r2"] > 0.9
    for line in ("out/model.tesela", "plots.gpkg", "image.tif --labels plots.gpkg"):
        status, out, _ = cli(f"inspect {line} --task regression")
        assert (status, "biomass" in out) == (0, True)


TRAIN = "train image.tif --labels plots.gpkg --task regression -o out.tesela"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} --algorithm auto", "auto cannot do regression"),
        (f"{TRAIN} --imbalance smote --calibrate", "no --calibrate or --imbalance"),
        (f"{TRAIN} --set criterion=entropy", "no --set criterion"),
        (f"{TRAIN} --field mass", "no column 'mass'"),
        (f"{TRAIN} --ignore water", "takes numbers"),
        ("classify image.tif --model m.tesela -o out.tif --majority 3", "no --majority"),
        ("classify image.tif --model m.tesela -o out.tif --confidence c.tif", "no --confidence"),
        ("evaluate map.tif --reference plots.gpkg --design stratified", "no --design"),
        ("smooth map.tif -o out.tif", "holds values of biomass"),
        ("sample map.tif -o out.gpkg", "holds values of biomass"),
        ("sample image.tif --model m.tesela --suggest 5 -o out.gpkg", "--suggest"),
        ("compare map.tif map.tif", "holds values of biomass"),
        ("inspect m.tesela --rules out.txt", "Only a tree of classes"),
    ],
)
def test_what_needs_classes_is_refused(model, cli, line, message):
    tesela.classify("image.tif", model, "map.tif")
    status, _, error = cli(line)
    assert (status, message in error, list(Path().glob("out.*"))) == (2, True, [])


def test_a_map_of_classes_is_not_taken_for_values(here):
    image, labels = standard_job()
    tesela.classify(image, tesela.train(image, labels, cv=0, set={"trees": 2}), "map.tif")
    with pytest.raises(ImageError, match="is a map of classes"):
        tesela.evaluate("map.tif", labels, task="regression")


def test_a_lazy_layer_of_probabilities_is_refused(model):
    with pytest.raises(SettingsError, match="no --probabilities"):
        model.classify("image.tif", probabilities=True)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, 2, 3], "b": [4, 5, 6]}, "Give --field: a, b"),
        ({"a": ["1.5", "<0.2", "3"]}, "holds '<0.2'"),
        ({"a": [2.5] * 3}, "values that differ"),
    ],
)
def test_unusable_values_are_refused(model, columns, message):
    with pytest.raises(LabelError, match=message):
        tesela.train("image.tif", write_vector("bad.gpkg", **columns), **QUICK)


@pytest.mark.parametrize(
    ("values", "warning"), [([1, 2, -9999], "--ignore=-9999"), ([1e9, 1e9 + 1, 1e9], "7 digits")]
)
def test_doubtful_values_get_a_warning(model, caplog, values, warning):
    with caplog.at_level(logging.WARNING):
        tesela.train("image.tif", write_vector("odd.gpkg", a=values), **QUICK)
    assert warning in caplog.text
