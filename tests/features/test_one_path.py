"""Training, classifying and writing features all see the same values, however they are tiled."""

import subprocess
import sys
import tracemalloc
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
from affine import Affine
from rio_cogeo import cog_validate

import tesela
from tesela import workflow
from tesela.binding.bands import bind_bands
from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.features.plan import plan_features
from tesela.features.stack import Stack
from tesela.labels.opening import open_labels
from tesela.mapping.export import write_samples, write_stack
from tesela.model.model import ModelBand
from tesela.sampling.extraction import extract_samples
from tesela.settings import Settings
from tests.features.scenes import (
    DATES,
    EVERYTHING,
    STRIPE,
    Memory,
    band,
    features_of,
    noise,
    rich_scene,
    scene_of,
    series,
)
from tests.files import centre, read, standard_job, striped, write_raster, write_vector

DATE_FREE = "indices,percentiles,composites,gapfill,harmonics"
BUDGET = Budget(2, 2**28)

pytestmark = pytest.mark.usefixtures("here")


def train(scene, features, **settings):
    labels = write_raster("labels.tif", STRIPE.astype(np.uint8))
    settings = {"cv": 0, "set": {"trees": 5}, "model": "m", "overwrite": True} | settings
    job = Settings.of(labels=labels, features=features, **settings)
    workflow.train([(scene, job)], job)
    return tesela.load_model("m")


def classify(scene, model, **settings):
    workflow.classify(scene, model, Settings.of(map="map.tif", overwrite=True, **settings))
    return read("map.tif")


def sample(scene, labels, features, tile=None):
    scene, recipe = plan_features(scene, Settings.of(features=features))
    budget = replace(BUDGET, tile_size=tile)
    return extract_samples(scene, open_labels(labels, scene.grid, None), 999, 0, budget, recipe)


@pytest.mark.parametrize("tile", [(7, 11), (40, 1), (1, 60), (27, 27)])
def test_tiled_equals_untiled_to_the_bit(tile):
    scene = rich_scene(crs="EPSG:4326", transform=Affine(1e-4, 0, 15, 0, -1e-4, 60))
    whole, tiled = (features_of(scene, EVERYTHING, shape) for shape in (None, tile))
    for name, values in whole.items():
        np.testing.assert_array_equal(tiled[name], values, err_msg=name)


@pytest.mark.parametrize("tile", [None, 9])
def test_samples_have_the_features_of_the_whole_image(tile):
    scene = rich_scene()
    samples = sample(scene, write_raster("labels.tif", STRIPE.astype("u1")), EVERYTHING, tile)
    whole = np.array(list(features_of(scene, EVERYTHING).values()))
    np.testing.assert_array_equal(
        samples.features.T, whole[:, samples.marks.row, samples.marks.column]
    )


def test_scattered_points_read_their_halos_only(monkeypatch):
    scene, places = scene_of(band("red", noise(1500, 1500))), [(0, 0), (400, 390), (1400, 1499)]
    labels = write_vector("points.gpkg", [centre(x, y) for y, x in places], **{"class": [1, 2, 1]})
    whole = np.array(list(features_of(scene, "bands,context").values()))
    sizes, real = [], Memory.read
    monkeypatch.setattr(
        Memory, "read", lambda *a: sizes.append(a[2].width * a[2].height) or real(*a)
    )
    for tile, most in ((500, 420**2), (100, 3 * 27**2)):
        sizes.clear()
        found = sample(scene, labels, "bands,context", tile).features
        np.testing.assert_array_equal(found.T, whole[:, *np.transpose(places)])
        assert sum(sizes) < most


@pytest.mark.parametrize("algorithm", ["rf", "xgboost", "gaussian-nb"])
def test_a_map_is_the_prediction_from_the_stack_and_clouds_cost_no_pixel(algorithm):
    scene = rich_scene()
    model = train(scene, EVERYTHING, algorithm=algorithm, set={})
    stack = features_of(scene, EVERYTHING)
    assert model.features == tuple(stack)
    valid = ~np.isnan(stack["elevation"])
    expected = model.predict(np.array(list(stack.values()))[:, valid].T)
    assert np.mean(expected == STRIPE[valid]) > 0.95
    for tile in (13, 64):
        found = classify(scene, model, tile_size=tile)
        np.testing.assert_array_equal(found[valid], expected)
        assert (found[~valid] == model.legend.nodata).all()


def test_features_that_no_tree_tests_are_not_computed(monkeypatch):
    scene = scene_of(band("nir", STRIPE.astype("u1")), band("red", np.ones_like(STRIPE, "u1")))
    model = train(scene, "nir,texture", texture_of="red")
    monkeypatch.delattr("tesela.features.texture.texture")
    monkeypatch.delattr("tesela.features.families.of_windows")
    np.testing.assert_array_equal(classify(scene, model), STRIPE)


def test_bands_that_no_feature_needs_are_not_asked_for():
    bands = list(map(band, ("blue", "green", "red", "nir"), striped()))
    model = train(scene_of(*bands), "ndvi")
    assert np.mean(classify(scene_of(*bands[:1:-1]), model) == STRIPE) > 0.99


def test_signatures_are_of_bands_and_the_buffer_is_twice_the_radius():
    scene = scene_of(*map(band, ("red", "nir"), striped(2)))
    made = train(scene, "ndvi,context", windows=3, cv=2, cv_block=10).provenance
    assert (made.signatures.bands, made.validation.buffer) == (("red", "nir"), 2)
    np.testing.assert_allclose(np.array(made.signatures.quartiles)[0, :, 1], [40, 90], atol=1)


def test_a_model_of_windows_refuses_another_pixel_size():
    bands, coarse = list(map(band, ("red", "nir"), striped(2))), Affine(30, 0, 5e5, 0, -30, 5e6)
    classify(scene_of(*bands, transform=coarse), train(scene_of(*bands), "ndvi"))
    model = train(scene_of(*bands), "context")
    classify(
        scene_of(*bands, crs="EPSG:4326", transform=Affine(1.8e-4, 0, 15, 0, -9e-5, 60)), model
    )
    with pytest.raises(ImageError, match=r"10 m, and the image's are 30 m.*--resolution"):
        classify(scene_of(*bands, transform=coarse), model)


def test_a_model_of_summaries_classifies_another_year_with_other_dates():
    model = train(rich_scene(), DATE_FREE, set={"trees": 20})
    later = rich_scene([date + timedelta(735) for date in DATES[:2] + DATES[3:]])
    later = replace(later, bands=tuple(sorted(later.bands[:-2], key=lambda b: (b.date, b.name))))
    assert np.mean(classify(later, model) == STRIPE) > 0.9
    shifted = model.for_tiles(later, Settings.of(), ())[0].source.recipe.features
    assert {new.at - old.at for new, old in zip(shifted, model.recipe.features, strict=True)} == {
        0,
        730,
    }


def test_a_series_that_cannot_give_the_models_features_is_refused():
    by_date, summaries = (train(rich_scene(), features) for features in ("bands", DATE_FREE))
    with pytest.raises(ImageError, match=r"on each of 10 dates from 2021-01-09.*2022-01-09"):
        classify(rich_scene([date + timedelta(365) for date in DATES]), by_date)
    with pytest.raises(ImageError, match="miss some of those seasons"):
        classify(rich_scene(DATES[4:7]), summaries)
    classify(rich_scene(DATES[4:7]), summaries, range_check=False)
    with pytest.raises(ImageError, match="one date of red"):
        classify(scene_of(*map(band, ("red", "nir"), noise(2, 5, 5))), summaries)
    bright = 10_000 * noise(len(DATES), 9, 9, missing=0.3)
    with pytest.raises(ImageError, match="another scale"):
        classify(scene_of(*series("red", bright), *series("nir", bright)), summaries)


def test_bands_bind_by_role_and_never_by_a_name_of_another_role():
    def bound(trained, found):
        expected = [ModelBand(name, None, 1, 0, 0, 0, 0, role=r) for name, r in trained.items()]
        scene = scene_of(*(band(name, noise(2, 2), role=role) for name, role in found.items()))
        return [each.name for each in bind_bands(scene, expected).bands]

    landsat5, landsat8 = {"B3": "red", "B4": "nir"}, {"B3": "green", "B4": "red", "B5": "nir"}
    assert bound({"nir": "nir", "red": "red"}, landsat8) == ["B5", "B4"]
    assert bound(landsat5, landsat8) == ["B4", "B5"]
    with pytest.raises(ImageError, match=r"missing: B4 \(nir\)"):
        bound(landsat5, {"B3": "green", "B4": "red"})
    with pytest.raises(ImageError, match="needs red where the image has"):
        bound({None: "red"}, {"B3": "green"})


@pytest.mark.parametrize("features", ["context", "texture", "terrain", DATE_FREE])
def test_a_tile_with_its_halo_stays_within_the_memory(features):
    values = noise(len(DATES), 700, 700, missing=0.1)
    scene = scene_of(
        *series("red", values), *series("nir", values[::-1]), band("elevation", values[0])
    )
    stack = Stack(*plan_features(scene, Settings.of(features=features, windows="3,101")))
    windows = scene.grid.windows(stack.tile_shape(Budget(1, 2**25), 0, 2**22))
    stack.compute(stack.read(windows[0]))
    tracemalloc.start()
    for window in windows:
        stack.compute(stack.read(window))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 2**25 / 8 < peak < 2**25


def test_the_stack_is_written_as_a_cog_with_named_bands():
    scene = rich_scene()
    stack = Stack(*plan_features(scene, Settings.of(features=EVERYTHING)))
    write_stack(stack, Path("stack.tif"), replace(BUDGET, tile_size=33))
    expected = features_of(scene, EVERYTHING)
    with rasterio.open("stack.tif") as dataset:
        assert (dataset.descriptions, dataset.transform) == (tuple(expected), scene.grid.transform)
        assert np.isnan(dataset.nodata)
        np.testing.assert_array_equal(dataset.read(), list(expected.values()))
    assert cog_validate("stack.tif")[0]


def test_samples_are_written_as_geoparquet():
    red, other = noise(2, 40, 60)
    scene, points = scene_of(band("red", red), band("class", other)), [centre(3, 2), centre(9, 30)]
    labels = write_vector("points.gpkg", points, **{"class": ["wood", "água"]})
    write_samples(sample(scene, labels, "bands"), scene.grid, Path("samples.parquet"))
    table = geopandas.read_parquet("samples.parquet")
    assert (table.crs, list(table.geometry)) == ("EPSG:32633", points)
    assert table.class_name.tolist() == ["wood", "água"]
    np.testing.assert_array_equal(
        table[["red", "feature_class"]].T, [x[[2, 30], [3, 9]] for x in (red, other)]
    )


def test_classifying_does_without_the_catalogue():
    train(scene_of(*map(band, ("red", "nir"), striped(2))), "indices,context")
    write_raster("two.tif", striped(2), ("red", "nir"))
    script = "import sys, tesela; tesela.classify('two.tif', 'm', 'map.tif'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"spyndex", "tesela.features.catalogue"} & set(loaded)
    assert np.mean(read("map.tif") == STRIPE) > 0.99


def test_unnamed_files_take_expressions_and_context_by_place():
    image, labels = standard_job()
    model = tesela.train(
        image, labels, features="context", context_of="d", expression=["d=2*band1-band2"], cv=0
    )
    assert model.features[:2] == ("d_mean_3", "d_std_3")
    assert np.mean(model.classify(image, tile_size=16).values == STRIPE + 1) > 0.85
