import json
import re
import subprocess
from pathlib import Path

import pytest

import tesela
from tests.files import standard_job

ROOT = Path(__file__).parents[1]
TRAIN = "train image.tif --labels labels.gpkg --algorithm gaussian-nb -o m"


@pytest.fixture(autouse=True)
def job(here):
    standard_job(["a", "b", "ñ"])


def test_standard_output_is_only_json(cli):
    def parsed(line):
        status, out, err = cli(f"{line} --json")
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    def column(record, name):
        return [entry[name] for entry in record["classes"]]

    model = parsed(TRAIN)
    assert (column(model, "name"), column(model, "samples")) == (["a", "b", "ñ"], [100] * 3)
    assert column(parsed("classify image.tif --model m -o map.tif"), "pixels") == [800] * 3
    assert parsed("classify image.tif --model m -o maps/")["image.tif"]["nodata"] == 0
    assert parsed("smooth map.tif -o smooth.tif")["path"] == "smooth.tif"
    found = parsed("evaluate map.tif --reference labels.gpkg -o report")
    assert found == json.loads(Path("report/metrics.json").read_text())
    assert parsed("compare map.tif smooth.tif")["changed_share"] == 0
    assert parsed("compare map.tif smooth.tif --reference labels.gpkg")["first"]["n"] == 300
    assert sum(column(parsed("sample map.tif --size 180 -o s.gpkg"), "samples")) == 180
    assert parsed("sample image.tif --model m --suggest 4 -o more.gpkg")["n"] == 4
    assert "one polygon" in parsed("inspect labels.gpkg")["trouble"][0]
    assert cli(f"{TRAIN} --json")[:2] == (2, "")


def test_quiet_leaves_warnings_and_errors(cli):
    status, out, err = cli(f"{TRAIN} --quiet")
    assert (status, out, err.count("\n")) == (0, "", 1) and "Could not be validated" in err
    assert cli("classify image.tif --model m -o map.tif --quiet") == (0, "", "")
    assert cli("classify image.tif --model m -o map.tif --quiet")[2].startswith("Error: ")
    assert tesela.load_model("m").legend.names == ["a", "b", "ñ"]


@pytest.mark.parametrize(("words", "wanted"), [("cla", "classify"), ("train --alg", "--algorithm")])
def test_a_shell_completes_commands_and_flags(cli, monkeypatch, words, wanted):
    monkeypatch.setenv("_TESELA_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"tesela {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert cli("")[1].split() == [wanted]


def test_help_has_flags_by_topic(cli):
    sections = {part.split(":")[0]: part for part in cli("train --help")[1].split("\n\n")}
    assert "--algorithm" in sections["Training options"] and "--bands" in sections["Image options"]


def test_make_help_lists_every_target():
    targets = re.findall(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    listed = subprocess.check_output(["make", "-s", "help"], cwd=ROOT, text=True)
    named = {word for line in listed.splitlines() for word in line.split("  ")[0].split()}
    assert named == set(" ".join(targets).split())
