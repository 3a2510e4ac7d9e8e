import numpy as np
import pytest
import yaml
from scipy.ndimage import gaussian_filter

import tesela
from tesela.errors import LabelError, SettingsError
from tesela.model.history import Curve
from tesela.report.learning import read_flexibility, read_learning
from tesela.settings import Settings
from tesela.training.search.candidates import for_search
from tesela.training.search.halving import Contest
from tests.files import standard_job, write_raster
from tests.report.pages import Page

pytestmark = pytest.mark.usefixtures("here")


def textured(side=120):
    """Two classes with the same mean, which only a window tells apart."""
    random = np.random.default_rng(0)
    truth = gaussian_filter(random.normal(size=(side, side)), 6) > 0
    bands = 100 + random.normal(size=(2, side, side)) * np.where(truth, 3, 2)
    image = write_raster("image.tif", bands.astype("float32"))
    return image, write_raster("labels.tif", truth.astype("uint8")), truth


def chequered():
    """A class is the exclusive or of two bands. A third is noise."""
    bands = np.random.default_rng(0).uniform(-1, 1, (3, 90, 90)).astype("float32")
    truth = ((bands[0] > 0.3) ^ (bands[1] > 0.3)).astype("uint8")
    return write_raster("image.tif", bands), write_raster("labels.tif", truth)


def test_auto_finds_the_windows_and_its_choice_is_a_config_for_the_same_model(cli):
    image, labels, truth = textured()
    status, out, _ = cli(
        f"train {image} --labels {labels} --algorithm auto --max-samples 900 --cv 3 -o m"
    )
    assert status == 0
    model = tesela.load_model("m")
    assert np.mean(model.classify(image).values == truth) > 0.8  # a pixel alone allows 0.65
    assert model.provenance.validation.spatial.overall_accuracy > 0.75

    board = model.provenance.search.leaderboard
    (chosen,) = (entry for entry in board if entry.chosen)
    near = [e for e in board if e.error is not None and e.score >= board[0].score - e.error]
    assert chosen in near
    assert chosen.features == min(entry.features for entry in near)

    config = yaml.safe_load(out.partition("no search:\n")[2].partition("\nTrained")[0])
    again = tesela.train(image, labels, max_samples=900, cv=3, **config)
    assert (again.features, again.decision) == (model.features, model.decision)
    np.testing.assert_array_equal(again.classify(image), model.classify(image))


def test_auto_scores_the_random_split_on_the_features_that_it_chose():
    """Only the order of two dates tells the class, and each date is the last of the features."""
    truth = np.random.default_rng(0).integers(0, 2, (30, 30), "uint8")
    series = np.float32([truth, 1 - truth])
    image = write_raster("ndvi.tif", series, ["2020-06-01", "2020-06-02"])
    settings = {"algorithm": "auto", "cv": 2, "diagnose": False, "max_samples": 200}
    model = tesela.train(image, write_raster("labels.tif", truth), **settings)
    assert len(model.features) == 2
    assert model.provenance.validation.random.overall_accuracy == 1


def test_auto_keeps_the_features_that_it_is_given():
    model = tesela.train(*textured()[:2], algorithm="auto", features="bands", max_samples=200, cv=0)
    assert {entry.features for entry in model.provenance.search.leaderboard} == {2}
    assert model.provenance.validation is None


def test_with_one_polygon_a_class_auto_is_a_forest_and_a_search_is_refused(caplog):
    assert tesela.train(*standard_job(), algorithm="auto").provenance.algorithm == "rf"
    assert "too few places" in caplog.text
    with pytest.raises(LabelError, match="separate places"):
        tesela.train(*standard_job(), search="grid")


def test_halving_finds_the_depth_that_is_needed_and_spends_little_on_the_rest():
    space = {"max_depth": "1,4", "min_leaf": [1, 2000, 3000]}
    model = tesela.train(*chequered(), algorithm="tree", set={"prune": "none"}, space=space)
    assert (model.provenance.parameters["max_depth"], model.provenance.parameters["min_leaf"]) == (
        4,
        1,
    )
    assert [entry.samples for entry in model.provenance.search.leaderboard] == [8100] * 3 + [
        2700
    ] * 3
    assert model.provenance.validation.spatial.macro_f1 > 0.98


def test_the_reported_score_comes_from_samples_that_no_search_saw(monkeypatch):
    seen, real = [], Contest.run

    def run(contest, parts, *rest):
        seen.append(np.unique(np.concatenate([np.hstack(split) for split in parts.splits])))
        return real(contest, parts, *rest)

    monkeypatch.setattr(Contest, "run", run)
    settings = {"algorithm": "gaussian-nb", "search": "grid", "max_samples": 400, "diagnose": False}
    tesela.train(*chequered(), **settings)
    assert len(seen) == 6
    assert set(np.bincount(np.concatenate(seen[1:]), minlength=400)) == {4}


def test_a_search_out_of_time_says_so_and_still_gives_a_model(caplog):
    settings = {"algorithm": "tree", "search": "grid", "search_time": 1e-9, "max_samples": 300}
    assert len(tesela.train(*chequered(), **settings).provenance.search.leaderboard) == 1
    assert "ran out of time" in caplog.text
    assert "its score may be low" in caplog.text


def test_a_random_search_draws_distinct_values_from_lists_and_ranges():
    space = ["learning-rate=0.001..1", "max_depth=2..8", "l2=1,10"]
    settings = Settings.of(algorithm="xgboost", space=space, trials=200, set={"trees": 5})
    rate, depth, l2, trees = np.array(
        [
            [each["set"][k] for k in ("learning_rate", "max_depth", "l2", "trees")]
            for each in for_search(settings)
        ]
    ).T
    assert (set(depth), set(l2), set(trees)) == (set(range(2, 9)), {1, 10}, {5})
    assert np.median(np.log10(rate)) == pytest.approx(-1.5, abs=0.3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "auto", "set": {"trees": 5}}, "auto chooses its own"),
        ({"space": ["depth=1,2"]}, "max_depth"),
        ({"space": ["max_depth=0,2"]}, "cannot be 0"),
        ({"space": ["max_depth=a..b"]}, "two numbers"),
        ({"space": {"trees": list(range(1, 31)), "min_leaf": list(range(1, 31))}}, "900 comb"),
        ({"metric": "f3"}, "macro-f1"),
    ],
)
def test_a_search_that_cannot_run_is_refused(settings, message):
    with pytest.raises(SettingsError, match=message):
        for_search(Settings.of(**settings))


def test_the_report_says_that_a_stump_is_too_simple_and_which_bands_matter():
    image, labels = chequered()
    model = tesela.train(image, labels, algorithm="tree", set={"max_depth": 1}, max_samples=2000)
    assert model.provenance.diagnosis.importances[-1].loss == 0
    for depth, reading in ((1, "Too simple"), (5, "Neither too simple")):
        settings = {"algorithm": "tree", "set": {"max_depth": depth, "prune": "none"}}
        model = tesela.train(image, labels, max_samples=2000, **settings)
        tesela.classify(image, model, "map.tif", overwrite=True)
        tesela.evaluate("map.tif", labels, report="report", overwrite=True)
        assert reading in Page().text("learning")
    names, losses, _ = zip(*Page().tables["importance"], strict=True)
    # A shuffled band changes sides with a chance of 2 * 0.35 * 0.65.
    assert (names[2], [float(x) for x in losses]) == (
        "band3",
        pytest.approx([0.455, 0.455, 0], abs=0.04),
    )


@pytest.mark.parametrize(
    ("held_out", "flexibility", "learning"),
    [
        ((0.5, 0.8, 0.6), "Overfitted", "may add little"),
        ((0.4, 0.5, 0.6), "better features or labels", "More labels would help"),
        ((0.4, 0.615, 0.6), "better features or labels", "may add little"),
    ],
)
def test_a_reading_needs_a_difference_beyond_the_noise(held_out, flexibility, learning):
    curve = Curve("max_depth", ("1", "2", "3"), 2, 100, (1, 1, 1), held_out, (0.02, 0.02, 0))
    assert flexibility in read_flexibility(curve)
    assert learning in read_learning(curve)
