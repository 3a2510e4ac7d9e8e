"""Suggestions of where to label next."""

import geopandas
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import tesela
from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.features.stack import Stack
from tesela.suggesting.candidates import draw_candidates
from tests.files import (
    PATCHES,
    STRIPE,
    TRANSFORM,
    block,
    striped,
    write_raster,
    write_vector,
)

NAMES = np.array(["wood", "field", "town"])
LAKE, BLEND = np.s_[28:36, 4:12], np.s_[20:30, 36:44]


@pytest.fixture
def model(here):
    image = striped(dtype="float32")
    image[:, *LAKE] -= 200
    image[:, *BLEND] = (image[:, 20:30, 22:30] + image[:, 20:30, 44:52]) / 2
    image[:, 38:] = np.nan
    write_raster("image.tif", image, nodata=np.nan)
    labels = write_vector("labels.gpkg", cover=NAMES)
    return tesela.train("image.tif", labels, set={"trees": 20}, cv=0, model="m")


def pixels_of(x, y):
    column, row = ~TRANSFORM @ (np.asarray(x), np.asarray(y))
    return row.astype(int), column.astype(int)


def test_the_pool_is_the_luckiest_valid_pixels_whatever_the_tiles(model):
    stack = Stack(tesela.open_scene("image.tif"))
    luckiest = np.random.default_rng(5).random(STRIPE.shape)[:38].ravel().argsort()[:50]
    whole = stack.compute(stack.read(stack.scene.grid.windows(STRIPE.shape)[0]))
    for budget in (Budget(1, 2**30), Budget(3, 2**30, 13)):
        pool, pixels = draw_candidates(stack, None, 50, 5, budget)
        assert pixels == 38 * 60
        np.testing.assert_array_equal(pool.row * 60 + pool.column, luckiest)
        np.testing.assert_array_equal(pool.features, whole[:, luckiest])


def test_points_are_doubtful_varied_apart_and_clear_of_the_samples(model):
    found = tesela.suggest("image.tif", model, "a.gpkg", 12)
    row, column = pixels_of(found.x, found.y)
    kind = np.zeros(STRIPE.shape, int)
    kind[LAKE], kind[BLEND] = 1, 2
    assert {1, 2} <= set(kind[row, column][:4])
    assert found.outside[kind[row, column] > 0].all()
    assert pdist(np.column_stack([row, column])).min() > 1
    assert row.max() < 38
    points = geopandas.read_file("a.gpkg", layer="sample")
    assert min(points.distance(patch).min() for patch in PATCHES) > 10
    again = tesela.suggest("image.tif", "m", "b.gpkg", 12, tile_size=11, workers=3)
    np.testing.assert_array_equal([again.x, again.y], [found.x, found.y])


def test_points_stay_in_the_area_of_interest(model, caplog):
    aoi = write_vector("aoi.gpkg", [block(30, 30, 33, 33)])
    found = tesela.suggest("image.tif", model, "a.gpkg", 20, aoi=aoi)
    assert sorted(zip(*pixels_of(found.x, found.y), strict=True)) == [
        (row, column) for row in (30, 31, 32) for column in (30, 31, 32)
    ]
    assert "Only 9 pixels" in caplog.text
    with pytest.raises(ImageError, match="nothing to suggest"):
        tesela.suggest("image.tif", model, "b.gpkg", 5, aoi="labels.gpkg")


def test_labelled_suggestions_train_but_fit_no_design(model, cli):
    assert "--model" in cli("sample image.tif --suggest 9 -o more.gpkg")[2]
    status, out, _ = cli("sample image.tif --model m --suggest 9 --field cover -o more.gpkg")
    assert (status, "Suggested 9 points" in out) == (0, True)
    assert 'value="wood"' in geopandas.read_file("more.gpkg", layer="layer_styles").styleQML[0]
    points = geopandas.read_file("more.gpkg", layer="sample")
    assert points.drop(columns="geometry").count().to_dict() == {"suggested": 9, "cover": 0}
    points["cover"] = NAMES[STRIPE[pixels_of(points.geometry.x, points.geometry.y)]]
    points.to_file("done.shp")

    line = "train image.tif image.tif --labels labels.gpkg --labels done.shp --field cover -o n"
    assert cli(line, "--cv", 0, "--algorithm", "gaussian-nb")[0] == 0
    assert sum(tesela.load_model("n").provenance.samples) == 309
    tesela.classify("image.tif", model, "map.tif")
    for design in ("simple", "stratified"):
        status, _, err = cli("evaluate map.tif --reference done.shp --design", design)
        assert (status, "no design fits it" in err) == (2, True)
    assert any("--suggest" in note for note in tesela.evaluate("map.tif", "done.shp").notes)
