"""A tree's rules, as text and as a picture."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import tesela
from tests.engine.reference import table
from tests.files import standard_job, write_raster


def texts(path):
    return [each.text for each in ElementTree.parse(path).findall("{*}text")]


def test_following_the_text_gives_the_trees_classes():
    rows, labels = table(300, 3, 4, missing=0.15)
    source = DecisionTreeClassifier(random_state=0).fit(rows, labels)
    lines = tesela.from_estimator(source, "a,b,c").rules().splitlines()[:-1]
    steps = [re.fullmatch(r"([| ]*)(\w) (\S+) ([^ :]+)( \*)?(?:: class (\d).*)?", x) for x in lines]

    def follow(row):
        depth = 0
        for indent, band, test, limit, mark, outcome in (step.groups() for step in steps):
            value = row["abc".index(band)]
            if test == "is":
                passes = np.isnan(value) == (limit == "missing")
            else:
                passes = mark if np.isnan(value) else (value <= float(limit)) == (test == "<=")
            if len(indent) == 4 * depth and passes:
                if outcome:
                    return int(outcome)
                depth += 1
        return None

    assert list(map(follow, rows)) == source.predict(rows).tolist()


def test_inspect_shows_rules_in_scaled_units_and_writes_them(cli):
    labels = write_raster("labels.tif", np.uint8([[1, 1, 2, 2]] * 4))
    image = write_raster("image.tif", np.uint16([[1000, 1000, 3000, 3000]] * 4))
    name = "<b>Sea & sand</b>"
    options = {"bands": ["nir"], "scale": 0.0001, "names": {"1": name}, "cv": 0}
    tesela.train(image, labels, algorithm="tree", **options).save("m")
    assert f"nir <= 0.2: {name} (100%)\nnir > 0.2 *: class 2 (100%)" in cli("inspect --model m")[1]
    assert [
        cli(f"inspect --model m --rules r.{end}")[0] for end in ("svg", "txt", "png", "svg")
    ] == [0, 0, 2, 2]
    assert Path("r.txt").read_text("utf-8") == tesela.load_model("m").rules()
    assert {"nir <= 0.2", f"{name} (100%)"} <= set(texts("r.svg"))


@pytest.mark.parametrize("samples", [2, 1500])
def test_a_picture_accounts_for_every_rule_in_few_rows(tmp_path, samples):
    rows = table(samples, 3, 2)[0] * (samples > 2)
    source = DecisionTreeClassifier(random_state=0).fit(rows, np.arange(samples) % 7)
    tesela.from_estimator(source).save_rules(tmp_path / "tree.svg")
    ends = [text for text in texts(tmp_path / "tree.svg") if text.endswith(("%)", "rules"))]
    rules = [int(text.split()[0].replace(",", "")) if "more" in text else 1 for text in ends]
    assert len(ends) <= 200
    assert sum(rules) == source.get_n_leaves()


def test_a_forest_has_no_rules(cli):
    tesela.train(*standard_job(), set={"trees": 2}, cv=0).save("m")
    status, _, err = cli("inspect --model m --rules r.txt")
    assert (status, "Only a single tree" in err) == (2, True)
