import warnings

import numpy as np
import pytest
import shapely.affinity
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

import tesela
from tesela.labels.marks import Marks
from tesela.training.folds import SpatialFolds
from tesela.training.validation import trials
from tests.files import PATCHES, STRIPE, block, standard_job, striped, write_raster, write_vector

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("kind", ["polygons", "patches", "blocks"])
def test_random_folds_find_skill_in_meaningless_labels_and_spatial_folds_do_not(kind):
    random = np.random.default_rng(0)
    bands = gaussian_filter(random.normal(size=(6, 160, 160)), (0, 4, 4)).astype("float32")
    if kind == "polygons":
        shapes = [block(x, y, x + 6, y + 6) for x in range(2, 160, 16) for y in range(2, 160, 16)]
        labels = write_vector("labels.gpkg", shapes, label=random.permutation(100) % 2)
    elif kind == "patches":
        codes = np.pad(
            random.permutation(64).reshape(8, 1, 8, 1) % 2 + np.ones((1, 12, 1, 12)),
            ((0, 0), (0, 8)) * 2,
        )
        labels = write_raster("labels.tif", codes.reshape(160, 160).astype("uint8"), nodata=0)
    else:
        patches = gaussian_filter(random.normal(size=(160, 160)), 4) > 0
        labels = write_raster("labels.tif", patches.astype("uint8"))
    model = tesela.train(
        write_raster("image.tif", bands),
        labels,
        set={"trees": 20},
        max_samples=12_000,
        diagnose=False,
    )
    found = model.provenance.validation
    assert found.unit == kind.replace("patches", "polygons")
    assert found.random.macro_f1 > 0.8
    assert found.spatial.macro_f1 < 0.6
    low, high = found.spatial.intervals["overall_accuracy"]
    assert low - 0.05 < 0.5 < high + 0.05  # smooth fields agree a little by chance


def test_folds_hold_whole_polygons_and_balance_the_classes():
    sizes = np.random.default_rng(0).integers(20, 60, 65)
    group = np.repeat(np.arange(65), sizes)
    code = np.repeat([1, 2, 3], [50, 10, 5])[group]
    folds = SpatialFolds.of(Marks(group * 9, np.arange(len(group)) % 60, code, group), None, 5, 0)
    assert len(set(zip(group, folds.fold, strict=True))) == 65
    for each in (1, 2, 3):
        shares = np.bincount(folds.fold[code == each], minlength=5) / (code == each).sum()
        np.testing.assert_allclose(shares, 0.2, atol=0.11 if each == 3 else 0.05)


@pytest.mark.parametrize("buffer", [0, 6])
def test_no_training_sample_lies_within_the_buffer_of_a_test_sample(buffer):
    position = np.random.default_rng(0).integers(0, 200, (1500, 2))
    marks = Marks(*position.T, np.arange(1500) % 3, np.arange(1500))
    splits = SpatialFolds.of(marks, None, 5, 0).splits(buffer)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(1500))
    for train, test in splits:
        clear = cdist(position, position[test], "chebyshev").min(axis=1) > buffer
        np.testing.assert_array_equal(train, np.flatnonzero(clear))


def test_a_class_of_one_polygon_is_trained_but_not_validated(cli):
    write_raster("image.tif", striped())
    shapes = [*PATCHES, block(2, 20, 12, 30), block(42, 20, 52, 30)]
    write_vector("labels.gpkg", shapes, label=list("abcac"))
    status, out, err = cli("train image.tif --labels labels.gpkg -o m --set trees=9")
    assert (status, "optimistic" in out, "two separate polygons: b (2)" in err) == (0, True, True)
    model = tesela.load_model("m")
    assert model.provenance.validation.spatial.f1 == (1, None, 1)
    assert model.predict_proba([[1, 2, 3, 4]]).shape == (1, 3)
    assert tesela.train(*standard_job()).provenance.validation is None


def test_weights_are_learned_inside_each_fold(monkeypatch):
    tasks, real = [], trials.fit_estimator
    monkeypatch.setattr(
        trials, "fit_estimator", lambda task, p: tasks.append(task) or real(task, p)
    )
    shapes = [block(x, y, x + 3 + y // 8, y + 5) for x in (2, 22) for y in (0, 8, 16, 24, 32)]
    labels = write_vector("labels.gpkg", shapes, label=[1, 1, 1, 1, 1, 1, 1, 2, 2, 2])
    tesela.train(
        write_raster("a.tif", striped()),
        labels,
        algorithm="gaussian-nb",
        imbalance="balanced",
        diagnose=False,
    )
    assert len(tasks) == 11
    for task in tasks:
        assert np.bincount(task.classes, task.weights) == pytest.approx([len(task.classes) / 2] * 2)


@pytest.mark.parametrize("search", [None, "grid"])
def test_a_models_own_setting_is_fitted_once_on_its_folds(monkeypatch, search):
    fits, real = [], trials.fit_estimator

    def counted(task, parameters):
        fits.append((task.features.tobytes(), parameters.smoothing))
        return real(task, parameters)

    monkeypatch.setattr(trials, "fit_estimator", counted)
    # The searches that score the search are left out of the count.
    monkeypatch.setattr("tesela.training.search._unseen", lambda _, whole, *rest: whole.fold % 3)
    files = write_raster("a.tif", striped(noise=40)), write_raster("b.tif", STRIPE.astype("uint8"))
    model = tesela.train(*files, algorithm="gaussian-nb", search=search)
    own = [rows for rows, value in fits if value == model.provenance.parameters["smoothing"]]
    assert len(own) == len(set(own)) == 21  # all, and 5 folds: spatial, random, and two smaller
    found = model.provenance.diagnosis
    assert found.flexibility.held_out[found.flexibility.own] == found.learning.held_out[-1]


def test_fits_side_by_side_leave_the_warnings_and_threads_of_the_process_alone():
    files = write_raster("a.tif", striped(noise=40)), write_raster("b.tif", STRIPE.astype("uint8"))
    tesela.train(*files, algorithm="logistic", cv=0)  # which loads the libraries
    before = list(warnings.filters), threadpool_info()
    tesela.train(*files, algorithm="logistic", workers=2)
    assert (warnings.filters, threadpool_info()) == before


def test_the_parts_of_a_dissolved_class_are_held_out_apart():
    shapes = [shapely.union(patch, shapely.affinity.translate(patch, 0, -200)) for patch in PATCHES]
    labels = write_vector("labels.gpkg", shapes, label=list("abc"))
    model = tesela.train(write_raster("image.tif", striped()), labels, algorithm="gaussian-nb")
    assert model.provenance.validation.units == 6


def test_a_cap_that_cuts_large_polygons_does_not_flatter_the_score():
    """Ten large polygons are a toss-up, and forty small ones are plain to see."""
    image = np.random.default_rng(0).normal(size=(1, 150, 200)).astype("float32")
    shapes = [block(x, y, x + 36, y + 36) for y in (0, 40) for x in range(0, 200, 40)]
    for i, (y, x) in enumerate((y, x) for y in (100, 120) for x in range(0, 200, 10)):
        shapes.append(block(x, y, x + 4, y + 4))
        image[0, y : y + 4, x : x + 4] += 20 if i % 2 else -20
    labels = write_vector("labels.gpkg", shapes, label=np.arange(50) % 2)
    model = tesela.train(write_raster("a.tif", image), labels, max_samples=800, set={"trees": 9})
    expected = (0.5 * 10 * 36**2 + 40 * 4**2) / (10 * 36**2 + 40 * 4**2)
    assert model.provenance.validation.spatial.overall_accuracy == pytest.approx(expected, abs=0.12)


def test_calibration_keeps_a_class_that_it_could_not_test():
    shapes = [block(x, y, x + 10, y + 6) for x in (2, 42) for y in (0, 10, 20, 30)] + [PATCHES[1]]
    labels = write_vector("labels.gpkg", shapes, label=list("aaaaccccb"))
    image = write_raster("image.tif", striped(noise=40))
    raw, fitted = (
        np.mean(
            tesela.train(image, labels, algorithm="gaussian-nb", calibrate=c).classify(image) == 2
        )
        for c in (False, True)
    )
    assert float(fitted) == pytest.approx(float(raw), rel=0.25)
