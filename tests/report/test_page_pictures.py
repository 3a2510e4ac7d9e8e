"""The pictures show the right things in the right places."""

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.enums import Resampling
from rasterio.warp import transform_bounds

from tests.files import CRS, STRIPE, TRANSFORM, striped, write_raster
from tests.report.pages import NOT_PLACED, flawed_stripes, report, write_map

pytestmark = [pytest.mark.usefixtures("here"), NOT_PLACED]

MAP, IMAGE = "The class map", "The image under the map"
RED, BLUE, WHITE = (255, 0, 0), (0, 0, 255), (255, 255, 255)


def halves(side=40, **profile):
    """Red in the first rows and blue in the last."""
    codes = np.repeat([1, 2], side * side // 2).reshape(side, side).astype("uint8")
    write_map("map.tif", codes, colours={1: RED, 2: BLUE}, **profile)


@pytest.mark.parametrize(
    ("crs", "transform", "top", "aspect"),
    [
        (CRS, TRANSFORM, RED, 1),
        (CRS, Affine(10, 0, 500_000, 0, 20, 5_000_000), BLUE, 0.5),
        ("EPSG:4326", Affine(0.01, 0, 10, 0, -0.01, 60.2), RED, 0.5),  # cos 60°
        (None, Affine.identity(), RED, 1),
    ],
)
def test_north_is_up_and_shapes_are_true(crs, transform, top, aspect):
    halves(crs=crs, transform=transform)
    picture = report(reference="map.tif").picture(MAP)
    assert tuple(picture[:, 0, 0]) == top != tuple(picture[:, -1, 0])
    assert picture.shape[2] / picture.shape[1] == pytest.approx(aspect, abs=0.01)


@pytest.mark.parametrize(("declared", "given"), [({"nodata": 2}, {}), ({}, {"map_nodata": 2})])
def test_nodata_is_white(declared, given):
    halves(**declared)
    assert tuple(report(reference="map.tif", **given).picture(MAP)[:, -1, 0]) == WHITE


def test_averaged_overviews_invent_no_class():
    codes = np.tile(np.array([1, 3], "uint8"), (1800, 900))
    codes[0] = 2
    write_map("map.tif", codes, colours={1: RED, 2: (0, 255, 0), 3: BLUE})
    with rasterio.open("map.tif", "r+") as dataset:
        dataset.build_overviews([2], Resampling.average)
    assert not report(reference="map.tif").picture(MAP)[1, 1:].any()


@pytest.mark.parametrize("names", [("nir", "blue", "red", "green"), ("B08", "B02", "B04", "B03")])
def test_true_colour_follows_the_names_of_bands(names):
    flawed_stripes()
    bands = np.array([STRIPE == 1, STRIPE == 2, STRIPE == 0, STRIPE == 1], "uint8") * 100 + 1
    page = report(image=write_raster("image.tif", bands, names))
    assert np.allclose(page.picture(IMAGE)[:, 200, [140, 420, 700]], 255 * np.eye(3), atol=8)
    assert "True colour" in page.text("map")


def test_a_fine_image_in_another_crs_lines_up_with_the_map():
    """It is bright east of the map's middle, and large enough to be read thinned."""
    flawed_stripes()
    west, south, east, north = transform_bounds(CRS, 4326, 499_900, 4_999_500, 500_700, 5_000_100)
    values = np.tile(np.repeat(np.array([10, 200], "uint8"), 1500), (2400, 1))
    transform = Affine((east - west) / 3000, 0, west, 0, (south - north) / 2400, north)
    write_raster("image.tif", values, crs="EPSG:4326", transform=transform, tiled=True)
    page = report(image="image.tif", tile_size=512)
    grey = page.picture(IMAGE)[0]
    assert grey[:, :416].max() < 30 < 225 < grey[:, 424:].min()
    assert "signatures" in page.sections


def test_an_image_from_elsewhere_is_not_shown():
    flawed_stripes()
    write_raster("image.tif", striped(), transform=TRANSFORM @ Affine.translation(900, 0))
    page = report(image="image.tif")
    assert "no data under the map" in page.text("map")
    assert "signatures" not in page.sections


def test_errors_are_drawn_where_they_lie():
    """They fill the top quarter of the left third of a picture of 840 x 560."""
    flawed_stripes()
    wrong = [found for _, found in report().tags if found.get("class") == "wrong"]
    x, y = np.array([(found["cx"], found["cy"]) for found in wrong], float).T
    assert (x.min(), y.min(), x.max(), y.max()) == pytest.approx((0, 0, 280, 140), abs=22)


def test_signatures_of_a_wide_image_keep_a_class_of_one_pixel():
    """The image spans over 80 squares, of which only some are read."""
    codes = np.ones((2, 80 * 512), "uint8")
    codes[1, 30_000] = 2
    write_map("map.tif", codes, {1: "common", 2: "rare"})
    page = report(reference="map.tif", image=write_raster("image.tif", codes * 100))
    assert page.text("signatures").endswith("rare 100 150 200 1")
