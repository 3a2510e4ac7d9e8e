import json
import re
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio

import tesela
from tests.files import PATCHES, STRIPE, read, standard_job, striped, write_raster, write_vector


@pytest.fixture(autouse=True)
def job(here):
    standard_job(["water", "[bold]forest", "town"])


def test_an_image_shows_its_bands_and_what_its_labels_give(cli):
    image = striped()
    image[3, :, 40:] = 0
    write_raster("holes.tif", image, ["blue", "green", "red", "nir"], nodata=0)
    status, out, _ = cli("inspect holes.tif --labels labels.gpkg --scale 0.01")
    assert status == 0
    assert "About 67% of the pixels are valid" in out
    assert re.search(r"nir +nir +uint16 +x 0.01 \+0 +0 +67%", out)
    assert re.search(r"\[bold\]forest +100 +100 +1", out)
    assert "No valid pixel is left of town (2)" in out


def test_labels_show_their_classes_or_the_columns_to_choose_from(cli):
    assert re.search(r"The class is 'class'.*3 +water +1", cli("inspect labels.gpkg")[1], re.S)
    write_vector("a.gpkg", PATCHES, soil=[1, 2, 2], owner=[4, 4, 5])
    assert "Give --field: soil, owner" in cli("inspect a.gpkg")[1]
    assert cli("inspect nothing.tif")[0] == 2


def test_a_model_shows_its_features_and_whether_it_suits_an_image(cli):
    tesela.train(
        "image.tif", "labels.gpkg", model="m", bands="blue,green,red,nir", features="ndvi,bands"
    )
    assert "features: ndvi, blue, green, red, nir" in cli("inspect m")[1].lower()
    assert "The model suits this image" in cli("inspect image.tif --model m")[1]
    write_raster("three.tif", striped(3))
    assert (
        "Trouble ahead" in (out := cli("inspect three.tif --model m")[1])
        and "but the image has 3" in out
    )


def test_a_map_shows_its_classes(cli):
    tesela.classify("image.tif", tesela.train("image.tif", "labels.gpkg"), "map.tif")
    assert re.search(r"water +800", cli("inspect map.tif")[1])


def test_json_has_the_facts_of_an_image_its_labels_and_a_model(cli):
    def facts(line):
        return json.loads(cli(f"inspect {line} --json")[1], parse_constant=pytest.fail)

    write_raster("named.tif", striped(dtype="float32"), ["red", "nir", "c", "d"], nodata=np.nan)
    model = tesela.train("named.tif", "labels.gpkg", algorithm="gaussian-nb", cv=0, model="m")
    found = facts("named.tif --labels labels.gpkg --model m")
    image, first = found["image"], found["image"]["bands"][0]
    assert (image["height"], image["width"], image["crs"]) == (40, 60, "EPSG:32633")
    assert image["bounds"] == [500_000, 4_999_600, 500_600, 5_000_000]
    assert (first["role"], first["dtype"], first["nodata"]) == ("red", "float32", "nan")
    assert [(c["samples"], c["features"]) for c in found["labels"]["classes"]] == [(100, 1)] * 3
    assert (found["model"]["suits"], found["model"]["algorithm"]) == (True, "gaussian-nb")
    assert [band["name"] for band in facts("m")["model"]["bands"]] == ["red", "nir", "c", "d"]
    alone = facts("labels.gpkg")
    assert (alone["image"], alone["labels"]["geometries"]) == (None, {"Polygon": 3})
    write_vector("heights.gpkg", height=[1.5, 2.5, 9.0])
    assert facts("heights.gpkg --task regression")["labels"]["median"] == 2.5
    tesela.classify("named.tif", model, "map.tif")
    assert [c["pixels"] for c in facts("map.tif")["image"]["classes"]] == [800] * 3


def test_init_writes_a_config_that_runs(cli):
    Path("labels.gpkg").rename("a: b #1.gpkg")
    flags = "init image.tif --bands blue,green,red,nir -o job/job.yaml --labels"
    assert cli(flags, "a: b #1.gpkg")[0] == 0
    text = Path("job/job.yaml").read_text()
    assert "features: [bands, indices]" in text and "# Classes: [bold]forest (1)" in text
    assert cli(flags, "a: b #1.gpkg")[0] == 2
    assert cli("run job/job.yaml")[0] == 0
    np.testing.assert_array_equal(read("job/out/map.tif"), np.array([3, 1, 2])[STRIPE])


def test_features_are_written_for_every_pixel_or_for_the_samples(cli):
    flags = (
        "features image.tif --bands blue,green,red,nir --features red,ndvi --labels labels.gpkg -o"
    )
    assert (cli(flags, "f.tif")[0], cli(flags, "f.parquet")[0], cli(flags, "f.csv")[0]) == (0, 0, 2)
    *_, red, nir = striped().astype("float32")
    with rasterio.open("f.tif") as dataset:
        assert [name.lower() for name in dataset.descriptions] == ["red", "ndvi"]
        np.testing.assert_allclose(dataset.read(2), (nir - red) / (nir + red), rtol=1e-6)
    table = geopandas.read_parquet("f.parquet")
    np.testing.assert_array_equal(table["red"], red[table["row"], table["column"]])


def test_a_lazy_map_is_smoothed_and_cut_like_a_written_one():
    model = tesela.train(write_raster("image.tif", striped(noise=60)), "labels.gpkg")
    rules = {"majority": 3, "aoi": "labels.gpkg", "tile_size": 16}
    written = tesela.classify("image.tif", model, "map.tif", **rules).path
    np.testing.assert_array_equal(model.classify("image.tif", **rules), read(written))
