import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.warp import Resampling, calculate_default_transform, reproject

import tesela
from tesela.budget import Budget
from tesela.errors import LabelError, SettingsError
from tesela.labels.opening import open_labels
from tesela.sampling.extraction import extract_samples
from tesela.scene.scene import Scene
from tests.files import (
    COLUMNS,
    CRS,
    PATCHES,
    ROWS,
    STRIPE,
    TRANSFORM,
    block,
    centre,
    striped,
    write_raster,
    write_vector,
)

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore:'crs' was not")]


def sample(labels, image=None, cap=10**6, tile=16, workers=2, seed=0, names=None, **options):
    """By default the image's two bands hold each pixel's own row and column."""
    scene = tesela.open_scene(
        image or write_raster("where.tif", np.indices((ROWS, COLUMNS), "int16"))
    )
    opened = open_labels(labels, scene.grid, **options)
    return extract_samples(scene, opened, cap, seed, Budget(workers, 2**28, tile), names=names)


def found(samples):
    return [
        (c.code, c.name, n) for c, n in zip(samples.legend.classes, samples.labelled, strict=True)
    ]


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson"])
@pytest.mark.parametrize("crs", [CRS, "EPSG:4326", "EPSG:3857", "EPSG:3035"])
def test_polygons_in_any_format_and_crs_label_the_pixels_under_them(name, crs):
    samples = sample(write_vector(name, to_crs=crs, id=[1, 2, 3]))
    expected = [(row, left + i) for row in range(2, 12) for left in (2, 22, 42) for i in range(10)]
    np.testing.assert_array_equal(samples.features, expected)
    np.testing.assert_array_equal(samples.marks.code, samples.features[:, 1] // 20 + 1)


def test_each_point_is_one_sample_even_on_the_edge_of_a_tile():
    on_corner = shapely.Point(TRANSFORM @ (16, 16))
    many = shapely.MultiPoint([centre(1, 30), centre(2, 31)])
    samples = sample(
        write_vector("a.gpkg", [centre(5, 7), centre(5, 7), on_corner, many], id=[1, 2, 1, 2])
    )
    assert samples.features.tolist() == [[7, 5], [7, 5], [16, 16], [30, 1], [31, 2]]


@pytest.mark.parametrize("stored_in", [CRS, "EPSG:4326"])
def test_labels_without_a_crs_are_placed_where_they_fit(stored_in, here, caplog):
    write_vector("a.shp", to_crs=stored_in, id=[1, 2, 3])
    (here / "a.prj").unlink()
    assert sample("a.shp").labelled == (100, 100, 100)
    assert "has no CRS" in caplog.text


def test_projected_numbers_called_degrees_are_explained_and_can_be_set_right():
    write_vector("a.geojson", crs="EPSG:4326", id=[1, 2, 3])
    with pytest.raises(
        LabelError, match=r"500020 to 500520.*EPSG:4326.*500000 to 500600.*EPSG:32633.*--labels-crs"
    ):
        sample("a.geojson")
    assert sample("a.geojson", crs=CRS).labelled == (100, 100, 100)


def test_swapped_longitude_and_latitude_are_named():
    points = [shapely.Point(45.152, 15.001), shapely.Point(45.151, 15.005)]
    with pytest.raises(LabelError, match=r"EPSG:4326.*EPSG:32633.*swapped"):
        sample(write_vector("a.gpkg", points, crs="EPSG:4326", id=[1, 2]))


def test_awkward_geometries_are_repaired_used_or_counted(caplog):
    corners = [TRANSFORM @ xy for xy in [(0, 20), (8, 28), (8, 20), (0, 28)]]
    shapes = {
        1: shapely.Polygon(corners),  # a bow tie
        2: shapely.MultiPolygon([block(10, 0, 12, 2), block(14, 0, 16, 2)]),
        3: shapely.force_3d(block(20, 0, 23, 3), 100),
        4: block(30.1, 5.1, 30.3, 5.3),
        5: block(58, 38, 70, 50),
        6: block(100, 0, 110, 10),
        7: shapely.Polygon(),
        8: None,
        9: block(60, 0, 65, 5),  # touches the image's edge from outside
    }
    samples = sample(write_vector("a.gpkg", shapes.values(), id=list(shapes)))
    assert samples.labelled[1:] == (8, 9, 1, 4)
    assert 24 <= samples.labelled[0] <= 40  # centres lie on its diagonals
    assert samples.features[samples.marks.code == 4].tolist() == [[5, 30]]
    for note in (
        "repaired: 1.",
        "empty geometry: 2.",
        "outside the raster: 2.",
        "one pixel: 1.",
        "of class 6",
    ):
        assert note in caplog.text


def test_pixels_under_two_classes_are_left_out_but_one_class_may_overlap_itself(caplog):
    shapes = [block(0, 0, 10, 10), block(8, 0, 18, 10), block(0, 5, 5, 15)]
    assert sample(write_vector("a.gpkg", shapes, id=[1, 2, 1])).labelled == (105, 80)
    assert "classes overlap: 20." in caplog.text


def test_spellings_of_one_class_are_one_class_and_empty_labels_are_counted(caplog):
    names = ["Forest", "forest ", " FOREST", "Forest", "A\u0301gua", "água", "", None, "  "]
    samples = sample(write_vector("a.gpkg", [centre(i, 0) for i in range(9)], name=names))
    assert found(samples) == [(1, "Forest", 4), (2, "Água", 2)]
    assert "empty label: 3." in caplog.text


@pytest.mark.parametrize("codes", [[0, 7, 300], [0.0, 7.0, 300.0], ["0", " 7.0", "300"]])
def test_codes_are_kept_however_they_are_stored(codes):
    assert sample(write_vector("a.gpkg", code=codes)).legend.codes.tolist() == [0, 7, 300]


def test_names_and_colours_come_from_the_columns_beside_the_codes():
    columns = {"Value": [5, 3, 9], "Name": ["x", "y", "z"], "color": ["#FF0000", "00ff00", None]}
    legend = sample(write_vector("a.gpkg", **columns), field="value").legend
    assert [(c.code, c.name, c.colour) for c in legend.classes] == [
        (3, "y", "#00ff00"),
        (5, "x", "#ff0000"),
        (9, "z", None),
    ]


@pytest.mark.parametrize(
    ("field", "fault"),
    [
        (None, "Give --field: soil, owner"),
        ("sol", "no column 'sol'. Did you mean 'soil'"),
        ("height", "holds 1.5, which cannot be a class"),
        ("owner", "only class 4"),
    ],
)
def test_a_doubtful_class_column_is_refused(field, fault):
    write_vector("a.gpkg", soil=[1, 2, 3], owner=[4, 4, 4], height=[1.5, 2, 3])
    with pytest.raises(LabelError, match=fault):
        sample("a.gpkg", field=field)


def test_classes_can_be_ignored():
    write_vector("a.gpkg", name=["cloud", "sea", "town"])
    assert found(sample("a.gpkg", ignore=["Cloud"])) == [(2, "sea", 100), (3, "town", 100)]
    assert sample(write_raster("a.tif", STRIPE.astype("uint8")), ignore=["0"]).labelled == (
        800,
        800,
    )
    with pytest.raises(SettingsError, match="Did you mean 'cloud'"):
        sample("a.gpkg", ignore=["clouds"])


def test_training_says_which_band_cost_which_class_and_names_a_lost_class(caplog):
    one, two = striped(1, "float32"), striped(1, "int16")
    one[0, 2, 2:5], two[0, :, 40:] = np.nan, -1
    image = [write_raster("one.tif", one), write_raster("two.tif", two, nodata=-1)]
    samples = sample(write_vector("a.gpkg", name=["a", "b", "c"]), image)
    assert found(samples) == [(1, "a", 97), (2, "b", 100)]
    for note in (
        "in one.tif: a (1) 3.",
        "in two.tif: c (3) 100.",
        "No valid pixel is left of c (3)",
    ):
        assert note in caplog.text


def test_the_notes_on_lost_pixels_use_the_names_that_the_user_gave(caplog):
    image = striped(1, "int16")
    image[0, :, 40:] = -1
    labels = write_raster("a.tif", STRIPE.astype("uint8"))
    sample(labels, write_raster("b.tif", image, nodata=-1), names={"0": "Sea", "2": "Town"})
    assert "in b.tif: Town (2) 800." in caplog.text
    assert "No valid pixel is left of Town (2)" in caplog.text


def test_a_raster_of_labels_keeps_class_zero_its_colours_and_its_nodata():
    codes = STRIPE.astype("uint8")
    codes[:10] = 255
    with rasterio.open(write_raster("a.tif", codes, nodata=255), "r+") as dataset:
        dataset.write_colormap(1, {0: (1, 2, 3), 1: (4, 5, 6), 2: (7, 8, 9)})
    samples = sample("a.tif")
    assert samples.labelled == (600, 600, 600)
    assert [entry.colour for entry in samples.legend.classes] == ["#010203", "#040506", "#070809"]


def test_a_raster_of_labels_on_part_of_the_image_labels_only_that_part():
    coarse = TRANSFORM @ Affine.translation(10, 4) @ Affine.scale(2)
    samples = sample(write_raster("a.tif", np.uint8([[0, 1]]), transform=coarse))
    assert samples.features.tolist() == [
        [row, column] for row in (4, 5) for column in range(10, 14)
    ]
    assert samples.marks.code.tolist() == [0, 0, 1, 1] * 2


def test_a_raster_of_labels_in_another_crs_is_never_interpolated():
    bounds = rasterio.transform.array_bounds(ROWS, COLUMNS, TRANSFORM)
    transform, width, height = calculate_default_transform(
        CRS, "EPSG:4326", 4 * COLUMNS, 4 * ROWS, *bounds
    )
    fine = np.full((height, width), -9, "float32")
    place = {
        "src_transform": TRANSFORM,
        "src_crs": CRS,
        "dst_transform": transform,
        "dst_crs": "EPSG:4326",
    }
    reproject(np.float32(STRIPE * 50), fine, dst_nodata=-9, resampling=Resampling.nearest, **place)
    samples = sample(write_raster("a.tif", fine, crs="EPSG:4326", transform=transform, nodata=-9))
    np.testing.assert_array_equal(samples.marks.code, (STRIPE * 50).ravel())


def test_a_raster_of_labels_elsewhere_gives_both_extents():
    far = write_raster(
        "a.tif", np.uint8([[0, 1]]), crs="EPSG:4326", transform=Affine(1, 0, -70, 0, -1, 9)
    )
    with pytest.raises(LabelError, match=r"-70 to -68.*EPSG:4326.*EPSG:32633"):
        sample(far)


def test_the_cap_takes_from_the_largest_classes_and_spreads_over_polygons():
    shapes = [block(0, 0, 40, 30), block(0, 32, 4, 34), block(10, 32, 30, 40), block(50, 0, 55, 2)]
    samples = sample(write_vector("a.gpkg", shapes, id=[1, 1, 1, 2]), cap=118)
    assert np.bincount(samples.marks.group).tolist() == [50, 8, 50, 10]
    assert samples.labelled == (1368, 10)
    assert np.ptp(samples.features[samples.marks.group == 0], axis=0).min() > 24


@pytest.mark.parametrize("seed", range(6))
def test_samples_do_not_depend_on_tiles_or_workers(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform((0, 0, 0.2, 0.2), (55, 35, 14, 14), (30, 4))
    shapes = [block(x, y, x + width, y + height) for x, y, width, height in corners]
    labels = write_vector("a.gpkg", shapes, id=random.integers(0, 4, 30))
    cap = int(random.choice([9, 57, 300]))
    whole, tiled = (sample(labels, cap=cap, tile=tile, workers=w) for tile, w in ((100, 1), (7, 3)))
    assert len(whole.features) == cap
    np.testing.assert_array_equal(tiled.features, whole.features)
    assert not np.array_equal(sample(labels, cap=cap, seed=1).features, whole.features)


def test_only_the_windows_that_labels_touch_are_read(monkeypatch):
    windows, read = [], Scene.read
    monkeypatch.setattr(
        Scene, "read", lambda scene, window: windows.append(window) or read(scene, window)
    )
    sample(write_vector("a.gpkg", PATCHES[:2], id=[1, 2]))
    assert sum(window.width * window.height for window in windows) == 200


def test_the_class_column_is_not_guessed_from_part_of_a_word_or_from_row_numbers(caplog):
    caplog.set_level("INFO")
    decoys = {"labeller": list("xxy"), "cloud_cover": [1, 2, 2], "id": [1, 2, 3]}
    assert sample(write_vector("a.gpkg", LC_code=[7, 7, 9], **decoys)).labelled == (200, 100)
    assert "column 'LC_code'" in caplog.text
    assert sample("a.gpkg", field="id", field_is_hint=True).labelled == (200, 100)
    with pytest.raises(LabelError, match="Give --field: id"):
        sample(write_vector("b.gpkg", [centre(i, 0) for i in range(20)], id=range(20)))


def test_a_word_among_codes_does_not_renumber_them():
    assert sample(write_vector("a.gpkg", code=["20", "N/A", "7"])).legend.codes.tolist() == [7, 20]
    points = [centre(column, 0) for column in range(41)]
    with pytest.raises(LabelError, match="holds codes, but also 2O"):
        sample(write_vector("b.gpkg", points, code=["20", "7"] * 20 + ["2O"]))


@pytest.mark.parametrize("crs", ['LOCAL_CS["site",UNIT["metre",1]]', "EPSG:4326"])
def test_a_raster_of_labels_in_an_impossible_crs_gives_both_extents(crs):
    with pytest.raises(LabelError, match=r"labels span x 500000.*image spans"):
        sample(write_raster("a.tif", STRIPE.astype("uint8"), crs=crs))


def test_a_nameless_class_zero_among_named_ones_is_kept_but_pointed_out(caplog):
    samples = sample(write_vector("a.gpkg", label=[0, 1, 2], name=[None, "sea", "town"]))
    assert (samples.labelled, "--ignore 0" in caplog.text) == ((100, 100, 100), True)


def test_polygons_on_both_sides_of_the_antimeridian_label_an_image_across_it():
    image = write_raster(
        "a.tif", striped(), crs="EPSG:4326", transform=Affine(0.01, 0, 179.8, 0, -0.01, -16)
    )
    boxes = [shapely.box(west, -20, west + 10, -10) for west in (170, -180, -5)]
    labels = write_vector("a.gpkg", boxes, "EPSG:4326", id=[1, 2, 3])
    assert sample(labels, image).labelled == (20 * ROWS, 40 * ROWS)


@pytest.mark.parametrize("west", [0, -180])
def test_labels_across_the_seam_of_a_world_map_lie_at_both_its_ends(west):
    world = Affine(6, 0, west, 0, -4, 80)
    image = write_raster("a.tif", striped(), crs="EPSG:4326", transform=world)
    shapes = [
        shapely.box(west - 12, 0, west + 18, 8),
        shapely.box(60, 0, 72, 8),
        shapely.Point(west - 0.5, 51),
    ]
    samples = sample(write_vector("a.gpkg", shapes, "EPSG:4326", id=[1, 2, 3]), image)
    assert samples.labelled == (5 * 2, 2 * 2, 1)
    assert set(samples.marks.column[samples.classes == 0]) == {58, 59, 0, 1, 2}
