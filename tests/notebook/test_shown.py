import json
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import geopandas
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import odc.geo.xr
import pandas as pd
import pytest
import rasterio
import rioxarray
import xarray as xr
from sklearn.metrics import confusion_matrix, f1_score

import tesela
from tesela import TeselaError
from tests.files import CRS, STRIPE, TRANSFORM, block, read, striped, write_raster, write_vector

matplotlib.use("agg")

ROOT = Path(__file__).parents[2]
NAMES = ["<script>alert(1)</script>", r"$\oops$", "_water"]
COLOURS = {"1": "#ff0000", "2": "#00ff00", "3": "#0000ff"}
TRUTH = np.roll(STRIPE, 3, axis=1) + 1
BANDS = ["red", "green", "blue", "<b>"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    values = striped()
    values[:, :10, :5] = 0
    with chdir(folder):
        fields = [block(x, y, x + 8, y + 6) for y in (2, 17, 32) for x in (6, 26, 46)]
        write_vector("labels.gpkg", fields, **{"class": [1, 2, 3] * 3})
        write_raster("truth.tif", TRUTH.astype("uint8"))
        scene = tesela.open_scene(write_raster(folder / "a.tif", values, BANDS, nodata=0), scale=2)
        legend = {"names": dict(zip("123", NAMES, strict=True)), "colours": COLOURS}
        search = {"algorithm": "tree", "space": {"max_depth": [1, 4]}, "cv": 3}
        model = tesela.train(scene, "labels.gpkg", **legend, **search)
        summary = tesela.classify(scene, model, folder / "map.tif")
        found = tesela.evaluate("map.tif", "truth.tif", design="simple")
        yield SimpleNamespace(scene=scene, model=model, summary=summary, found=found, raw=values)


@pytest.fixture(autouse=True)
def figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("name", ["scene", "model", "summary", "found"])
def test_results_are_tables_in_which_text_stays_text(job, name):
    html = getattr(job, name)._repr_html_()
    assert "<table" in html and "<script>" not in html and "<th><b>" not in html
    assert ("&lt;b&gt;" if name == "scene" else "&lt;script&gt;") in html


def test_an_assessments_frames_agree_with_scikit_learn(job):
    mapped = read(job.summary.path)
    pairs = TRUTH[mapped != 255], mapped[mapped != 255]
    np.testing.assert_array_equal(job.found.to_frame("confusion"), confusion_matrix(*pairs))
    np.testing.assert_allclose(job.found.to_frame().f1[NAMES], f1_score(*pairs, average=None))
    hectares = np.bincount(pairs[0])[1:] / 100
    np.testing.assert_allclose(job.found.to_frame("areas").area_ha, hectares, rtol=0.002)
    assert job.found.to_frame("summary").value["n"] == len(pairs[0])


def test_a_comparison_and_a_change_are_tables(job):
    mapped = read(job.summary.path)
    pairs = TRUTH[mapped != 255], mapped[mapped != 255]
    compared = tesela.compare("map.tif", "truth.tif", "truth.tif")
    np.testing.assert_allclose(compared.to_frame().f1_gain, 1 - f1_score(*pairs, average=None))
    gain = compared.to_frame("summary").gain["overall_accuracy"]
    assert gain == pytest.approx(np.not_equal(*pairs).mean())
    change, counts = tesela.compare("map.tif", "truth.tif"), confusion_matrix(*pairs).T
    np.testing.assert_array_equal(change.to_frame(), counts)
    np.testing.assert_allclose(change.to_frame("hectares"), counts / 100, rtol=0.002)
    assert "McNemar" in compared._repr_html_()
    for html in compared._repr_html_(), change._repr_html_():
        assert "&lt;script&gt;" in html and "<script>" not in html


def test_points_to_label_are_tables_of_what_their_files_hold(job):
    drawn = tesela.sample("map.tif", "drawn.gpkg", size=30, min_per_class=10)
    suggested = tesela.suggest(job.scene, job.model, "suggested.gpkg", 5)
    assert drawn.to_frame()[["pixels", "samples"]].values.tolist() == [[750, 10], *[[800, 10]] * 2]
    for result, name in (drawn, "drawn.gpkg"), (suggested, "suggested.gpkg"):
        frame, stored = result.to_frame("points"), geopandas.read_file(name, layer="sample")
        np.testing.assert_array_equal(frame[["x", "y"]], stored.get_coordinates())
        np.testing.assert_array_equal(frame.index, stored[frame.index.name])
        assert "<table" in result._repr_html_() and "<script>" not in result._repr_html_()


def test_a_models_frames(job):
    assert job.model.to_frame().samples.tolist() == [144] * 3
    assert job.model.to_frame("leaderboard").query("chosen").changes.item() == "max_depth=4"
    assert set(job.model.to_frame("importances").index) <= set(BANDS)
    assert job.model.to_frame("flexibility").chosen.sum() == 1
    assert job.summary.to_frame().pixels.tolist() == [750, 800, 800]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *(("model", k) for k in (None, "leaderboard", "importances", "learning", "flexibility")),
        *(("found", kind) for kind in (None, "classes", "areas")),
        ("scene", None),
    ],
)
def test_every_picture_is_drawn_whatever_the_names(job, name, kind):
    ax = getattr(job, name).plot(kind)
    ax.figure.draw_without_rendering()
    assert ax.has_data()


@pytest.mark.parametrize("form", ["lazy", "upside down", "summary", "path"])
def test_a_map_is_drawn_in_place_in_its_colours(job, form):
    lazy = job.model.classify(job.scene)
    maps = {"lazy": lazy, "upside down": lazy[::-1], "summary": job.summary}
    ax = tesela.plot(maps.get(form, job.summary.path))
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    spots = {(2, 35): "ff0000", (30, 5): "00ff00", (50, 5): "0000ff", (2, 5): "ffffff"}
    for spot, colour in spots.items():
        x, y = ax.transData.transform(TRANSFORM @ spot).astype(int)
        assert bytes(pixels[y, x, :3]).hex() == colour
    assert len(ax.get_legend().texts) == 3


def test_what_a_result_lacks_is_named_with_the_remedy(job):
    bare = tesela.train(job.scene, "labels.gpkg", algorithm="gaussian-nb", cv=0)
    plain = tesela.evaluate("map.tif", "truth.tif")
    assert "<table" in bare._repr_html_() and "area_ha" not in plain._repr_html_()
    for result, kind, message in [
        (bare, "importances", "diagnose=True"),
        (bare, "importance", "Did you mean 'importances'"),
        (bare, "leaderboard", "no search"),
        (plain, "areas", "random sample"),
        (bare.classify(job.scene, entropy=True), None, "no class map"),
        (7, None, "not this int"),
    ]:
        with pytest.raises(TeselaError, match=message):
            tesela.plot(result, kind)
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    "write", [lambda a, path: a.rio.to_raster(path), odc.geo.xr.write_cog], ids=["rio", "odc"]
)
def test_rioxarray_and_odc_geo_write_results_with_their_place_and_nodata(job, tmp_path, write):
    gap = job.raw[0] == 0
    cases = [
        (job.model.classify(job.scene), 255, STRIPE + 1),
        (job.model.classify(job.scene, probabilities=True), np.nan, STRIPE == 0),
        (job.scene.to_xarray().green, np.nan, 2 * job.raw[1]),
    ]
    for number, (array, nodata, expected) in enumerate(cases):
        assert array.chunks
        write(array, path := tmp_path / f"{number}.tif")
        with rasterio.open(path) as file:
            assert (file.crs, file.transform) == (rasterio.CRS.from_string(CRS), TRANSFORM)
            np.testing.assert_equal(file.nodata, nodata)
            np.testing.assert_array_equal(file.read(1), np.where(gap, nodata, expected))


def test_a_scene_as_xarray_gives_the_same_map_and_rioxarray_opens_that(job):
    again = job.model.classify(job.scene.to_xarray(), offset=0)  # it is scaled already
    np.testing.assert_array_equal(again, rioxarray.open_rasterio(job.summary.path)[0])


def test_a_series_keeps_its_dates_and_gaps():
    values = np.arange(24, dtype="float32").reshape(2, 3, 4)
    values[1, 0, 0] = np.nan
    coords = {"time": pd.to_datetime(["2021-04-01", "2021-06-01"]), "y": [5, 3, 1], "x": range(4)}
    cube = xr.Dataset({"ndvi": (tuple(coords), values), "slope": (("y", "x"), values[0])}, coords)
    scene = tesela.open_scene(cube)
    xr.testing.assert_equal(scene.to_xarray().reset_coords(drop=True), cube)
    assert scene.to_frame().dates["ndvi"] == 2 and "2021-06-01" in scene._repr_html_()


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_kept_small_with_their_pictures(path):
    outputs = [
        out for cell in json.loads(path.read_text())["cells"] for out in cell.get("outputs", ())
    ]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert path.stat().st_size < 400_000 and str(ROOT) not in path.read_text()
