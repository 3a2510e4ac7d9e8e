import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal

import tesela
from tesela.errors import ImageError
from tests.files import PATCHES, TRANSFORM, block, centre, striped, write_raster, write_vector
from tests.scene.made import assert_any_window_agrees, names, scaled

pytestmark = pytest.mark.usefixtures("here")


def test_a_column_is_burnt_in_from_any_crs():
    soils = write_vector("soils.gpkg", to_crs="EPSG:4326", Depth=[1.5, None, 3])
    scene = tesela.open_scene(write_raster("a.tif", striped()), burn=[f"{soils}:depth", soils])
    expected = np.zeros((40, 60))
    expected[2:12, 2:12], expected[2:12, 42:52] = 1.5, 3
    assert_array_equal(scaled(scene)[4], expected)
    assert scaled(scene)[5].sum() == 300
    assert [(b.name, b.categorical) for b in scene.bands[4:]] == [("depth", False), ("soils", True)]
    assert scene.paths == ("a.tif", soils)


def test_a_texts_code_does_not_depend_on_the_other_texts():
    def codes(*kinds):
        layer = write_vector(f"{kinds[0]}.gpkg", kind=kinds)
        scene = tesela.open_scene(write_raster("a.tif", striped()), burn=f"{layer}:kind")
        return scaled(scene)[4, 5, [5, 25, 45]].tolist()

    one, other = codes("clay", "loam", "sand"), codes("Sand ", "alluvium", None)
    assert other[0] == one[2]
    assert other[2] == 0
    assert len({*one, *other}) == 5


def test_distance_to_lines_points_and_polygons_off_the_image_too():
    line = shapely.LineString([TRANSFORM @ point for point in [(-9, 30), (30, 22.3), (45, 70)]])
    shapes = [line, centre(70, 3), block(4, 4, 16, 16) - block(8, 8, 12, 12)]
    scene = tesela.open_scene(
        write_raster("a.tif", striped()), distance=write_vector("roads.gpkg", shapes)
    )
    points = [[centre(column, row) for column in range(60)] for row in range(40)]
    on_the_map = shapely.distance(shapely.union_all(shapes), points)
    assert names(scene)[-1] == "distance_roads"
    assert_allclose(scaled(scene)[-1], on_the_map / 0.9996, atol=0.01)  # UTM's central scale
    assert_any_window_agrees(scene)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(0.05, 0, 10, 0, -0.05, 61)),
        ("EPSG:3857", Affine(900, 0, 1.1e6, 0, -900, 8.4e6)),
        ("EPSG:2264", Affine(100, 0, 2e6, 0, -100, 7e5)),
    ],
)
def test_distance_is_in_metres_over_the_ground(crs, transform):
    image = write_raster("a.tif", striped(), crs=crs, transform=transform)
    rows, columns = np.indices((40, 60)) + 0.5
    x, y = transform.c + transform.a * columns, transform.f + transform.e * rows
    lon, lat = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)
    well = write_vector("well.gpkg", [shapely.Point(lon[3, 4], lat[3, 4])], "EPSG:4326")
    expected = pyproj.Geod(ellps="WGS84").inv(lon, lat, lon * 0 + lon[3, 4], lat * 0 + lat[3, 4])[2]
    assert_allclose(scaled(tesela.open_scene(image, distance=well))[-1], expected, 1e-6, 1e-3)


@pytest.mark.parametrize(
    ("burn", "fault"),
    [
        ("soils.gpkg:kinds", "Did you mean 'kind'"),
        ("far.gpkg:kind", "no column 'kind'. It has no columns to choose from"),
        ("far.gpkg", "does not overlap"),
        ("absent.gpkg:kind", "Cannot read absent.gpkg"),
        ("soils.gpkg|layername=roads:kind", "no layer 'roads'. Choose from: soils"),
    ],
)
def test_faulty_layers(burn, fault):
    write_vector("soils.gpkg", PATCHES, kind=[1, 2, 3])
    write_vector("far.gpkg", [block(900, 0, 910, 10)])
    with pytest.raises(ImageError, match=fault):
        tesela.open_scene(write_raster("a.tif", striped()), burn=burn)


FAR_SIDE = {  # an image's grid, the west, south, east and north around it, and a box far from it
    "alaska": ("EPSG:4326", (0.01, 15, 61), (10, 55, 20, 65), (-170, 55, -150, 65)),
    "brazil": ("EPSG:32650", (10, 5e5, 4e6), (110, 30, 125, 40), (-70, -10, -55, 4)),
    "greenwich": ("EPSG:4326", (0.01, 179.8, -16), (179, -20, 181, -10), (-5, -20, 5, -10)),
    "to 360": ("EPSG:4326", (0.01, -100, 40), (255, 35, 265, 45), (70, 35, 90, 45)),
    "whole zones": ("EPSG:4326", (0.01, 15, 61), (-180, 50, 180, 70), (-180, 0, 180, 50)),
}


@pytest.mark.parametrize("case", FAR_SIDE)
def test_a_polygon_on_the_far_side_of_the_earth_does_not_cover_the_image(case):
    crs, (size, west, north), near, far = FAR_SIDE[case]
    image = write_raster(
        "a.tif", striped(), crs=crs, transform=Affine(size, 0, west, 0, -size, north)
    )
    world = write_vector("a.gpkg", [shapely.box(*near), shapely.box(*far)], "EPSG:4326", k=[1, 2])
    assert (scaled(tesela.open_scene(image, burn=f"{world}:k"))[-1] == 1).all()
