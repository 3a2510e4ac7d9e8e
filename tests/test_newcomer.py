"""First tries that went wrong without a word, or said too much."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import tesela
from tesela.parameters import ALGORITHMS
from tests.files import STRIPE, block, standard_job, striped, write_raster, write_vector

DATES = ["2021-04-01", "2021-05-01", "2021-06-01", "2021-07-01"]
QUICK = "--labels labels.gpkg --algorithm gaussian-nb --cv 0 -o model"


@pytest.fixture
def mapped(here):
    standard_job()
    write_raster("map.tif", STRIPE.astype("uint8") + 1)


def test_a_sample_does_not_pass_over_an_area_of_interest(cli, mapped):
    write_vector("park.gpkg", [block(0, 0, 30, 10)], name=["park"])
    status, _, errors = cli("sample map.tif --aoi park.gpkg -o sample.gpkg")
    assert (status, Path("sample.gpkg").exists()) == (2, False)
    remedy = errors.partition("tesela ")[2].replace("MAP", "map.tif").replace("AREA", "park.gpkg")
    assert cli(remedy.replace("CUT", "cut.tif"))[0] == 0
    assert tesela.sample("cut.tif", "sample.gpkg").pixels.max() == 20 * 10


def test_every_layer_can_go_into_a_folder_and_the_device_is_explained_once(cli, mapped):
    cli(f"train image.tif {QUICK}")
    shutil.copy("image.tif", "other.tif")
    _, _, errors = cli("classify image.tif other.tif --model model -o maps/ --margin maps/")
    names = {"image", "image_margin", "other", "other_margin"}
    assert {path.stem for path in Path("maps").glob("*.tif")} == names
    assert errors.count("Classifying on the CPU") == 1
    status, _, errors = cli("classify image.tif --model model -o one.tif --entropy maps/")
    assert (status, "is one map" in errors) == (2, True)


@pytest.mark.parametrize(
    ("given", "warned"),
    [("", True), ("clouds.tif", True), ("--mask clouds.tif", False), ("--no-cloud-mask", False)],
)
def test_a_series_without_a_mask_gets_a_warning(cli, mapped, given, warned):
    write_raster("ndvi.tif", striped(), DATES)
    write_raster("clouds.tif", np.zeros_like(striped()), DATES)
    status, _, errors = cli(f"train ndvi.tif {given} {QUICK}")
    assert (status, "clouds in it count as ground" in errors) == (0, warned)


def test_evaluating_says_how_to_get_areas(cli, mapped):
    assert "Areas need" in cli("evaluate map.tif --reference labels.gpkg")[1]


def test_a_new_config_cuts_no_algorithms_name(cli, mapped):
    cli("init image.tif --labels labels.gpkg")
    text = Path("tesela.yaml").read_text("utf-8")
    assert all(name in text for name in ALGORITHMS) and yaml.safe_load(text)["field"] == "class"
