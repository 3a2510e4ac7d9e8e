import os
from pathlib import Path

import pytest
import rasterio

import tesela
from tesela.errors import SettingsError
from tesela.jobs import rerun
from tests.files import standard_job, striped, write_raster, write_vector

CONFIG = """
image: image.tif
labels: labels.gpkg
algorithm: gaussian-nb
cv: 0
model: out/model.tesela
map: out/map.tif
reference: truth.gpkg
report: out
"""
OUTPUTS = {"train": "out/model.tesela", "classify": "out/map.tif", "evaluate": "out/metrics.json"}
ALL = list(OUTPUTS)


@pytest.fixture(autouse=True)
def job(here):
    standard_job()
    write_vector("truth.gpkg", **{"class": [1, 2, 3]})
    Path("job.yaml").write_text(CONFIG)


def redone(**settings):
    """The steps whose outputs a run writes."""

    def times():
        return {s: os.path.exists(p) and os.stat(p).st_mtime_ns for s, p in OUTPUTS.items()}

    before = times()
    tesela.run("job.yaml", **settings)
    return [step for step, time in times().items() if time != before[step]]


def test_a_second_run_says_what_it_skips_and_shows_the_same_results(cli):
    (_, first, _), (status, second, err) = cli("run job.yaml"), cli("run job.yaml")
    assert (status, second, err.count("is up to date")) == (0, first, 3)


def test_a_change_redoes_its_step_and_those_after_it():
    assert redone() == ALL
    assert redone(workers=1, tile_size=16) == []
    write_vector("truth.gpkg", **{"class": [1, 2, 2]})
    assert redone() == ["evaluate"]
    assert redone(confidence="c.tif") == ["classify", "evaluate"]
    assert redone(seed=1) == ALL
    write_raster("image.tif", striped(seed=1))
    assert redone(seed=1) == ALL
    os.remove("out/map.tif")
    assert redone(seed=1) == ["classify", "evaluate"]
    assert redone(seed=1, overwrite=True) == ALL


def test_another_image_to_map_does_not_train_again():
    write_raster("other.tif", striped(seed=1))
    scenes = [{"image": "image.tif"}]
    assert redone(scenes=scenes, reference=None) == ALL[:2]
    assert redone(scenes=scenes, reference=None, image="other.tif") == ["classify"]


def test_without_a_model_file_the_map_follows_the_model():
    unsaved = {"model": None, "reference": None}
    assert [redone(**unsaved), redone(**unsaved)] == [["classify"], []]


def test_a_file_of_the_users_or_one_that_was_edited_is_kept(cli):
    Path("out").mkdir()
    Path("out/classes.csv").write_text("mine")
    status, _, err = cli("run job.yaml")
    assert (status, "classes.csv exists" in err, os.listdir("out")) == (2, True, ["classes.csv"])
    assert cli("run job.yaml --overwrite")[0] == 0
    Path("out/map.tif").write_text("edited")
    status, _, err = cli("run job.yaml --seed 1")
    assert (status, "map.tif was changed since" in err) == (2, True)
    assert Path("out/map.tif").read_text() == "edited"


def test_a_run_that_dies_just_after_writing_knows_its_output(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(rerun, "finish", lambda *_: exit())
        redone()
    assert os.path.exists("out/model.tesela")
    assert redone() == ALL


def test_a_reference_of_other_classes_is_refused_before_mapping(cli):
    write_vector("truth.gpkg", **{"class": [7, 8, 9]})
    status, _, err = cli("run job.yaml")
    assert (status, "nothing in common" in err, os.path.exists("out/map.tif")) == (2, True, False)


def test_a_misspelt_threshold_is_refused_before_training():
    with pytest.raises(SettingsError, match="names 'watr'"):
        redone(names={"1": "water"}, threshold={"watr": 0.3})
    assert not os.path.exists("out/model.tesela")
    assert redone(names={"1": "water"}, threshold={"water": 0.3}) == ALL


def test_a_missing_area_of_interest_is_refused_before_training(cli):
    status, _, err = cli("run job.yaml --aoi none.gpkg")
    assert (status, "none.gpkg does not exist" in err, os.path.exists("out")) == (2, True, False)


def test_names_in_a_side_file_redo_nothing_unless_they_are_new():
    write_raster("image.tif", striped(), ["a", "b", "c", "d"])
    redone()
    with rasterio.open("image.tif") as dataset:
        dataset.stats()
    side = Path("image.tif.aux.xml")
    assert ("<Description>a<" in side.read_text(), redone()) == (True, [])
    side.write_text(side.read_text().replace("<Description>a<", "<Description>e<"))
    assert redone() == ALL


def test_statistics_in_a_side_file_redo_nothing_but_its_nodata_does():
    redone()
    with rasterio.open("image.tif") as dataset:
        dataset.stats()
    side = Path("image.tif.aux.xml")
    assert ("STATISTICS_MEAN" in side.read_text(), redone()) == (True, [])
    side.write_text(
        side.read_text().replace("<Metadata>", "<NoDataValue>7</NoDataValue><Metadata>")
    )
    assert redone() == ALL


def test_a_maps_side_file_is_restored():
    redone()
    os.remove("out/map.tif.aux.xml")
    assert (redone(), os.path.exists("out/map.tif.aux.xml")) == (ALL[1:], True)


def test_a_regression_clears_the_results_of_classes_but_not_an_edited_one():
    redone()
    Path("out/classes.csv").write_text("mine")
    redone(task="regression", algorithm="tree", field="class")
    left = {path.name for path in Path("out").glob("[!.]*")}
    assert left == {"model.tesela", "map.tif", "metrics.json", "report.html", "classes.csv"}
