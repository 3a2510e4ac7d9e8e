"""The area of applicability, against the paper's definition computed directly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import tesela
from tesela.errors import ModelError
from tesela.mapping.dissimilarity import Dissimilarity
from tesela.mapping.nearest import Nearest
from tesela.model.applicability import MOST_FEATURES, MOST_SAMPLES
from tesela.settings import Settings
from tesela.training.applicability import applicability_of, fit_applicability
from tesela.training.gathering import gather_samples
from tesela.training.reliance import reliance
from tests.files import STRIPE, block, standard_job, striped, write_raster, write_vector

RANDOM = np.random.default_rng(0)
TRAIN = (RANDOM.standard_normal((200, 3)) * [1, 500, 0.01] + [0, 9000, 0]).astype("float32")
NEW = (RANDOM.standard_normal((300, 3)) * [2, 900, 0.02] + [0, 9000, 0]).astype("float32")
WEIGHTS, PLAIN = np.array([3, 1, 0.5]), np.zeros(3, bool)
FOLD = np.arange(200) % 4
SPLITS = [(np.flatnonzero(k != FOLD), np.flatnonzero(k == FOLD)) for k in range(4)]


def by_the_paper(train, new, weights, splits):
    """The index of the new pixels, and the threshold."""
    train, new = (
        (x - train.mean(0, float)) / train.std(0, float, ddof=1) * weights for x in (train, new)
    )
    mean = pdist(train).mean()
    own = np.concatenate([cdist(train[test], train[rest]).min(1) for rest, test in splits]) / mean
    low, high = np.percentile(own, [25, 75])
    return cdist(new, train).min(1) / mean, min(high + 1.5 * (high - low), own.max())


def judged(area, new):
    return Dissimilarity(area)(new.T[area.columns].astype("float32"))


@pytest.mark.parametrize("splits", [SPLITS, []])
def test_index_and_threshold_are_the_papers(splits):
    each_alone = [(np.delete(np.arange(200), i), [i]) for i in range(200)]
    expected, threshold = by_the_paper(TRAIN, NEW, WEIGHTS, splits or each_alone)
    area = applicability_of(TRAIN, WEIGHTS, splits, PLAIN)
    index, outside = judged(area, NEW)
    np.testing.assert_allclose(index, expected, atol=1e-5)
    assert area.threshold == pytest.approx(threshold, rel=1e-5)
    np.testing.assert_array_equal(outside, expected > threshold)
    assert not judged(area, TRAIN).any()


def test_a_categorical_layer_counts_as_one_column_for_each_code():
    train, new = TRAIN.copy(), NEW.copy()
    train[:, 2], new[:, 2] = np.resize([1, 2, 2, 50, 50], 200), np.resize([1, 2, 3, 50], 300)
    dummies = (np.column_stack([x[:, :2], x[:, 2:] == [1, 2, 50]]) for x in (train, new))
    expected, _ = by_the_paper(*dummies, [1, 1, 1, 1, 1], SPLITS)
    index, outside = judged(applicability_of(train, np.ones(3), SPLITS, np.arange(3) == 2), new)
    np.testing.assert_allclose(index, expected, atol=1e-5)
    assert outside[new[:, 2] == 3].all()


def test_a_gap_is_unlike_any_value_but_like_another_gap():
    train = np.array([[-1, -1], [0, 0], [1, 1], [np.nan, 0]], "float32")
    area = applicability_of(train, np.ones(2), [], PLAIN[:2])
    new = np.array([[np.nan, 0], [np.inf, 0], [0, np.nan], [np.nan, np.nan], [3e38, 0]])
    distances = judged(area, new)[0] * area.mean_distance
    np.testing.assert_allclose(distances[:4], [0, 0, 1, 1], atol=1e-6)
    assert 1e6 < distances[4] < np.inf


def test_constant_and_useless_features_do_not_count():
    train = np.column_stack([TRAIN, np.full(200, 7), np.full(200, np.nan)])

    def columns(*weights):
        return applicability_of(
            train, np.array(weights), SPLITS, np.zeros(5, bool)
        ).columns.tolist()

    assert columns(1, -0.1, 0, 1, 1) == [0]
    assert columns(0, 0, np.nan, 1, 0) == [0, 1, 2]
    assert applicability_of(train[:, 3:], np.ones(2), SPLITS, PLAIN[:2]) is None
    wide = np.random.default_rng(0).random((9, 200))
    area = applicability_of(wide, np.arange(200.0), [], np.zeros(200, bool))
    assert area.columns.tolist() == list(range(200 - MOST_FEATURES, 200))


@pytest.mark.parametrize(("axes", "points"), [(1, 2), (4, 64), (5, 65), (70, 1000)])
def test_the_search_is_exact_and_the_same_in_any_batch(axes, points):
    random = np.random.default_rng(axes)
    known, new = (random.standard_normal((axes, n)).astype("float32") for n in (points, 203))
    nearest = Nearest(known)
    np.testing.assert_allclose(nearest(new), cdist(new.T, known.T).min(1), atol=1e-4)
    np.testing.assert_array_equal(nearest(new), [nearest(one[:, None])[0] for one in new.T])


@pytest.mark.parametrize(
    "damage",
    [
        {"columns": np.array([-1, 0, 1], "int32")},
        {"weights": np.array([1, np.nan, 1], "float32")},
        {"samples": np.ones((3, 9), "float32")},
        {"samples": np.ones((2, 9), "float32")},
        {"mean_distance": 0.0},
        {"threshold": np.nan},
    ],
)
def test_damaged_arrays_are_refused(damage):
    with pytest.raises(ModelError):
        replace(applicability_of(TRAIN, WEIGHTS, SPLITS, PLAIN), **damage)


def test_thinning_keeps_a_small_polygon_and_sets_the_threshold(here):
    image = np.random.default_rng(0).normal(100, 5, (2, 100, 100)).astype("float32")
    image[:, 98:, :2] += 90
    shapes = [block(0, 0, 50, 96), block(50, 0, 100, 96), block(0, 98, 2, 100)]
    labels = write_vector("labels.gpkg", shapes, **{"class": [1, 2, 1]})
    scene = tesela.open_scene(write_raster("image.tif", image))
    samples = gather_samples([(scene, Settings.of(labels=labels, features="bands"))]).samples
    is_top = samples.marks.row < 50
    splits = [(np.flatnonzero(is_top), np.flatnonzero(~is_top))]
    area = fit_applicability(samples, np.ones(2), splits, seed=0)
    kept = area.samples.T
    assert len(kept) == MOST_SAMPLES
    assert np.count_nonzero(kept[:, 0] > 150) == 4
    top = np.isin(kept @ [1, 1j], samples.features[is_top] @ [1, 1j])
    assert area.threshold == pytest.approx(by_the_paper(kept, kept, 1, [(top, ~top)])[1], rel=1e-4)


def test_a_class_of_one_polygon_does_not_widen_the_area(here):
    area = tesela.train(*standard_job(), algorithm="gaussian-nb", features="bands").applicability
    halfway = np.array([[65, 115, 90, 65]])  # between the first two stripes
    assert judged(area, halfway)[1] == 1


@pytest.mark.parametrize("algorithm", ["rf", "gaussian-nb"])
def test_a_band_of_noise_weighs_little(here, algorithm):
    image = striped(3, "float32")
    image[1] = np.random.default_rng(1).normal(0, 1000, STRIPE.shape)
    files = write_raster("noisy.tif", image), standard_job()[1]
    model = tesela.train(*files, algorithm=algorithm, features="bands", cv=0)
    first, noise, third = reliance(model.estimator, image.reshape(3, -1).T)
    assert noise < min(first, third) / 4


def test_a_forests_reliance_is_close_to_scikit_learns_importance():
    from sklearn.ensemble import RandomForestClassifier

    from tesela.training.convert import from_sklearn

    classes = (TRAIN[:, 0] > 0) + (TRAIN[:, 1] > 9600) * 1
    forest = RandomForestClassifier(100, random_state=0).fit(TRAIN, classes)
    found = reliance(from_sklearn(forest), TRAIN)
    np.testing.assert_allclose(found / found.sum(), forest.feature_importances_, atol=0.06)


def test_a_code_that_training_never_saw_is_outside(here):
    soil = np.where(STRIPE == 1, 10, 30).astype("uint8")
    soil[30:] = 11
    image = [write_raster("a.tif", striped(1)), write_raster("soil.tif", soil)]
    model = tesela.train(image, standard_job()[1], categorical="soil", set={"trees": 9}, cv=0)
    assert model.applicability.categorical[-1]
    found = model.classify(image, categorical="soil", applicability=True)
    assert found.sel(band="outside")[30:].all()
