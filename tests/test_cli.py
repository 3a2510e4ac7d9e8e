import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tesela
from tesela.errors import OutputError
from tests.files import STRIPE, read, standard_job, write_raster

CONFIG = """
image: ../image.tif
labels: ../labels.gpkg
set: {trees: 5, max_depth: 4}
model: out/model.tesela
map: out/map.tif
reference: ../labels.gpkg
report: out/report
"""


@pytest.fixture(autouse=True)
def job(here):
    standard_job(["a", "b", "[bold]c"])
    Path("job").mkdir()
    Path("job/job.yaml").write_text(CONFIG)


def test_the_three_steps_by_flags(cli):
    flags = "--set trees=5 --set min_leaf=2 --features bands --cv 0"
    assert cli(f"train image.tif --labels labels.gpkg {flags} -o m")[0] == 0
    assert tesela.load_model("m").provenance.parameters.items() >= {("trees", 5), ("min_leaf", 2)}
    status, out, err = cli("classify image.tif --model m -o map.tif --memory 1GB")
    assert (status, "Classifying" in err, "Classifying" in out) == (0, True, False)
    np.testing.assert_array_equal(read("map.tif"), np.array([2, 3, 1])[STRIPE])
    status, out, _ = cli("evaluate map.tif --reference labels.gpkg --field class -o report")
    assert (status, "Macro F1 1.000" in out, "[bold]c" in out) == (0, True, True)
    assert json.loads(Path("report/metrics.json").read_text())["n"] == 300


def test_a_config_runs_whole_or_by_steps_with_paths_relative_to_itself(cli):
    assert cli("run job/job.yaml")[0] == 0
    whole = Path("job/out/map.tif").read_bytes()
    for step in ("train", "classify", "evaluate"):
        assert cli(f"{step} --config job/job.yaml")[0] == 2
        assert cli(f"{step} --config job/job.yaml --overwrite")[0] == 0
    assert Path("job/out/map.tif").read_bytes() == whole


def test_flags_and_keywords_override_the_config(cli):
    cli("train --config job/job.yaml --set trees=3 -o m")
    assert tesela.load_model("m").provenance.parameters.items() >= {("trees", 3), ("max_depth", 4)}
    assert tesela.run("job/job.yaml", algorithm="gaussian-nb").assessment.macro_f1 == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train nothing.tif --labels labels.gpkg -o m", "nothing.tif as a raster: No such file"),
        ("train image.tif --labels nothing.gpkg -o m", "read nothing.gpkg: No such file"),
        ("train labels.gpkg --labels labels.gpkg -o m", "Cannot read labels.gpkg as a raster"),
        ("train image.tif --labels image.tif -o m", "has 4 bands"),
        ("train image.tif -o m", "'labels' is missing"),
        ("train image.tif --labels labels.gpkg", "'model' is missing"),
        ("train image.tif --labels labels.gpkg -o m --set tree=5", "Did you mean 'trees'?"),
        ("train image.tif --labels labels.gpkg -o m --set trees=0", "'trees' cannot be '0'"),
        ("train image.tif --labels labels.gpkg -o m --set trees", "KEY=VALUE"),
        ("train image.tif --labels labels.gpkg -o m --algorithm svm", "cannot be 'svm'"),
        ("train image.tif --labels labels.gpkg -o m --colours z=#000000", "'z' is given a colour"),
        ("train image.tif --labels labels.gpkg -o m --labels-crs 1234x", "not a known CRS"),
        ("train image.tif --labels labels.gpkg -o labels.gpkg --overwrite", "also an input"),
        ("train image.tif --labels labels.gpkg -o image.tif/m", "not a writable folder"),
        ("train image.tif --labels labels.gpkg -o job --overwrite", "is a folder"),
        ("classify image.tif --model image.tif -o map.tif", "not a usable Tesela model"),
        ("classify image.tif --model nothing -o map.tif", "Cannot read the model nothing"),
        ("run nothing.yaml", "Cannot read the config"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2_and_writes_nothing(cli, line, message):
    before = sorted(os.listdir())
    status, out, err = cli(line)
    assert (status, out, err.count("Error: ")) == (2, "", 1)
    assert message in err
    assert sorted(os.listdir()) == before


def test_a_model_does_not_replace_the_labels_of_a_later_scene():
    labels = ["labels.gpkg", shutil.copy("labels.gpkg", "more.gpkg")]
    with pytest.raises(OutputError, match="also an input"):
        tesela.train(["image.tif"] * 2, labels, cv=0, model="more.gpkg", overwrite=True)


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("algoritm: rf", "'algoritm' is unknown. Did you mean 'algorithm'?"),
        ("labels: other.gpkg", "'labels' is given twice"),
        ("seed: [", "not valid YAML"),
        ("colours:\n  a: red", "'#1f5fbf'"),
        ("reference_field: klass", "Did you mean 'class'?"),
    ],
)
def test_a_mistake_in_a_config_stops_the_run_before_any_output(cli, addition, message):
    Path("job/job.yaml").write_text(CONFIG + addition)
    status, _, err = cli("run job/job.yaml")
    assert (status, message in err, Path("job/out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("tesela.classify('image.tif', 'm', 'map.tif')", "sklearn xgboost geopandas matplotlib"),
        ("import tesela.features; tesela.load_model('m').predict([[1, 2, 3, 4]])", "rasterio"),
        ("import tesela.cli.main", "numpy"),
        ("tesela.train('image.tif', 'codes.tif', cv=0)", "sklearn pandas scipy.linalg pyproj"),
    ],
)
def test_imports_are_lazy(code, unwanted):
    tesela.train("image.tif", "labels.gpkg", set={"trees": 2}, model="m")
    write_raster("codes.tif", (STRIPE + 1).astype("uint8"))
    script = f"import sys, tesela; {code}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(unwanted.split()) & set(loaded)


def test_the_manual_lists_the_settings_as_they_are():
    root = Path(__file__).parents[1]
    page = runpy.run_path(str(root / "scripts" / "settings_page.py"))["page"]()
    assert (root / "docs" / "settings.md").read_text() == page, "run: make docs"
