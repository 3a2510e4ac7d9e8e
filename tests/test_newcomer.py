"""First tries that went wrong without a word, or said too much."""

import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import yaml

import tesela
from tesela.errors import nearest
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


def test_every_layer_can_go_into_a_folder_and_the_device_is_explained_once(
    cli, mapped, monkeypatch
):
    monkeypatch.setattr("tesela.classifier.cpu_seconds", lambda *_: 1e6)
    monkeypatch.setattr("tesela.devices.find_spec", lambda name: None)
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


def test_a_geodataframe_serves_as_labels_and_as_a_reference(mapped):
    frame = geopandas.read_file("labels.gpkg").to_crs(4326).assign(remark=[1, "wet", None])
    frame = frame.set_index("class", drop=False)
    model = tesela.train("image.tif", frame, algorithm="gaussian-nb", cv=0)
    summary = tesela.classify("image.tif", model, "made.tif")
    assert summary.pixels == (800, 800, 800)
    assert tesela.evaluate(summary, frame).to_frame().support.tolist() == [100, 100, 100]
    assert tesela.compare(summary, "map.tif", frame).first.n == 300
    assert len(tesela.training_table("image.tif", frame[:2]).y) == 200
    with pytest.raises(tesela.TeselaError, match="Save it as a file"):
        tesela.evaluate(model.classify("image.tif"), frame)


@pytest.mark.parametrize("labels", ["labels.gpkg", "map.tif"])
def test_a_class_that_is_lost_to_nodata_may_be_named_and_coloured(cli, mapped, labels):
    write_raster("cut.tif", striped() * (STRIPE < 2), nodata=0)
    job = f"cut.tif --labels {labels} --names 3=Water --names 1=Wood --colours Water=#0000ff"
    _, output, errors = cli(f"inspect {job}")
    assert ("Wood" in output, "left of Water (3)" in errors) == (True, True)
    assert cli(f"train {job} --algorithm gaussian-nb --cv 0 -o model")[0] == 0
    assert tesela.load_model("model").legend.names == ["Wood", "2"]


@pytest.mark.parametrize("layer", ["--dem map.tif", "--burn labels.gpkg", "--distance labels.gpkg"])
def test_a_layer_that_gives_no_feature_is_pointed_out(cli, mapped, layer):
    job = f"features image.tif {layer} --overwrite -o stack.tif --features band1"
    name = cli(job)[2].partition("No feature uses ")[2].partition(".")[0]
    status, output, errors = cli(f"{job},{name}")
    assert (status, f"band1, {name}" in output, "No feature" in errors) == (0, True, False)


def test_rules_call_a_nameless_band_by_its_file(mapped):
    write_raster("flat.tif", np.ones((2, *STRIPE.shape), "uint8"))
    shutil.copy("map.tif", "strata.tif")
    image, settings = ["flat.tif", "strata.tif"], {"algorithm": "tree", "cv": 0}
    model = tesela.train(image, "labels.gpkg", categorical=["strata"], **settings)
    assert model.rules().startswith("strata ")


def test_run_takes_the_config_that_init_wrote_and_says_why_there_is_no_report(cli, mapped):
    assert "tesela.yaml" in cli("run")[2]
    cli("init image.tif --labels labels.gpkg")
    config = Path("tesela.yaml")
    config.write_text(config.read_text("utf-8").replace("# report:", "report:"), "utf-8")
    status, _, errors = cli("run --algorithm gaussian-nb --cv 0")
    assert (status, "no report" in errors, "CuPy" in errors) == (0, True, False)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("train image.tif labels.gpkg -o model", "after --labels"),
        ("train *.tif --labels labels.gpkg -o model", "list the files"),
        ("train image.tif --labels labels.gpkg --names 7=Sea -o model", "is no class"),
        ("classify image.tif model.tesela -o new.tif", "with --model"),
        ("evaluate assess.yaml", "after --config"),
        ("run assess.yaml", "tesela evaluate --config"),
        ("run trees.yaml", "inside `set`"),
        ("smooth map.tif -o new.png", "must end in .tif"),
        ("evaluate map.tif --reference labels.gpkg -o new.html", "would be a folder"),
    ],
)
def test_a_slip_is_answered_with_its_remedy(cli, mapped, line, remedy):
    Path("assess.yaml").write_text("{map: map.tif, reference: labels.gpkg}")
    Path("trees.yaml").write_text("trees: 5")
    status, _, errors = cli(line)
    assert (status, remedy in errors, list(Path().glob("new*"))) == (2, True, [])


def test_a_misspelt_reference_class_is_pointed_out(mapped):
    write_vector("typo.gpkg", **{"class": ["Forrest", "Crop", "Water"]})
    found = tesela.evaluate("map.tif", "typo.gpkg", names={1: "Forest", 2: "Crop", 3: "Water"})
    assert "If 'Forrest' means 'Forest'" in " ".join(found.notes)


def test_no_choices_are_not_listed():
    assert "Choose from" not in nearest("water", [])


def test_help_shows_which_flags_take_numbers_and_a_shell_completes_choices(cli, monkeypatch):
    assert "--min-per-class NUMBER" in cli("sample -h")[1]
    monkeypatch.setenv("_TESELA_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "tesela train --algorithm g")
    monkeypatch.setenv("COMP_CWORD", "3")
    assert cli("")[1].split() == ["gradient-boosting", "gaussian-nb"]


def test_the_report_shows_a_clear_date_of_a_cloudy_series(mapped):
    write_raster("ndvi.tif", striped(), DATES)
    clouds = np.ones_like(striped())
    clouds[0], clouds[3, :10] = 0, 0
    mask = write_raster("clouds.tif", clouds, DATES)
    tesela.evaluate("map.tif", "labels.gpkg", "ndvi.tif", mask=mask, report="report")
    assert "on 2021-04-01" in Path("report/report.html").read_text("utf-8")
