import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.windows import Window

import tesela
from tesela.errors import ImageError, SettingsError
from tesela.features import scaled_bands
from tests.files import COLUMNS, ROWS, striped, write_raster

pytestmark = pytest.mark.usefixtures("here")
WHOLE = Window(0, 0, COLUMNS, ROWS)


def gaps(image, **settings):
    """The columns in which row 0 is not valid."""
    return np.flatnonzero(~tesela.open_scene(image, **settings).read(WHOLE).valid[0]).tolist()


def values(image, **settings):
    scene = tesela.open_scene(image, **settings)
    return scaled_bands(scene.read(WHOLE).raw, scene.scaling)


@pytest.mark.parametrize(
    "dtype",
    [
        "uint8",
        "int8",
        "uint16",
        "int16",
        "uint32",
        "int32",
        "int64",
        "float32",
        "float64",
        "complex64",
    ],
)
def test_every_type_reads_as_its_values(dtype):
    bands = striped() // 2
    np.testing.assert_array_equal(values(write_raster("a.tif", bands.astype(dtype))), bands)


@pytest.mark.parametrize(
    ("name", "driver"), [("a.img", "HFA"), ("a.dat", "ENVI"), ("a.png", "PNG")]
)
def test_other_formats(name, driver):
    np.testing.assert_array_equal(values(write_raster(name, striped(3), driver=driver)), striped(3))


def test_a_pixel_is_valid_where_all_bands_are_whatever_their_types_and_nodata():
    one, two = striped(1, "float32"), striped(1, "int16")
    one[0, 0, 1], two[0, 0, 2], one[0, 0, 3] = -99999, -32768, -32768
    files = [write_raster("1.tif", one, nodata=-99999), write_raster("2.tif", two, nodata=-32768)]
    assert gaps(files) == [1, 2]


@pytest.mark.parametrize(
    ("dtype", "stored", "declared"),
    [
        ("float32", np.nan, None),
        ("float32", np.nan, np.nan),
        ("float32", np.inf, None),
        ("float32", -np.inf, -9999),
        ("float32", -9999.9, -9999.9),
        ("float32", -3.4028235e38, -3.40282306074e38),
        ("float64", -1.7976931348623157e308, -1.7976931348623157e308),
        ("float64", 1e300, None),
    ],
)
def test_what_is_no_number_is_no_data(dtype, stored, declared):
    bands = striped(dtype=dtype)
    bands[2, 0, 5] = stored
    assert gaps(write_raster("a.tif", bands, nodata=declared)) == [5]


def test_a_mask_band_and_nodata_both_count():
    bands, mask = striped(), np.ones((ROWS, COLUMNS), bool)
    bands[0, 0, 1], mask[0, 2] = 0, False
    with rasterio.open(write_raster("a.tif", bands, nodata=0), "r+") as dataset:
        dataset.write_mask(mask)
    assert gaps("a.tif") == [1, 2]


def test_a_fourth_byte_band_is_alpha_only_if_it_is_on_or_off_and_unnamed():
    bands = striped(dtype="uint8")
    bands[3, 0, 7] = 0
    with rasterio.open(write_raster("nir.tif", bands)) as dataset:
        assert dataset.colorinterp[3].name == "alpha"
    assert (len(values("nir.tif")), gaps("nir.tif")) == (4, [])

    bands[3] = np.where(bands[3] > 0, 255, 0)
    write_raster("alpha.tif", bands)
    assert (len(values("alpha.tif")), gaps("alpha.tif")) == (3, [7])
    assert gaps("alpha.tif", bands="red,green,blue") == [7]
    assert gaps("alpha.tif", bands="red,green,blue,nir") == []


def test_undeclared_fill_is_nodata_unless_the_user_or_the_file_says_otherwise():
    bands = striped(3, "uint8")
    bands[:, 0, 1], bands[:, 0, 2], bands[0, 0, 3], bands[1, 0, 4] = 0, 255, 0, 255
    assert gaps(write_raster("a.tif", bands)) == [1, 2]
    assert gaps("a.tif", nodata="None") == []
    assert gaps("a.tif", nodata=0) == [1, 3]
    assert gaps(write_raster("declared.tif", bands, nodata=255)) == [2, 4]
    assert gaps("declared.tif", nodata="none") == []
    assert gaps(write_raster("two.tif", bands[:2])) == []


def test_scale_and_offset_come_from_the_file_or_the_user():
    with rasterio.open(write_raster("a.tif", striped(2)), "r+") as dataset:
        dataset.scales, dataset.offsets = (0.5, 2), (-10, 0)
    np.testing.assert_array_equal(values("a.tif"), [striped(2)[0] / 2 - 10, striped(2)[1] * 2])
    np.testing.assert_array_equal(values("a.tif", scale=1, offset="0,1")[1], striped(2)[1] + 1)


@pytest.mark.parametrize(
    ("names", "fault"), [("a,b,c", "lists 3 bands.*has 4"), ("a,b,c,A", "duplicate name: 'a'")]
)
def test_band_names_must_fit(names, fault):
    with pytest.raises(SettingsError, match=fault):
        tesela.open_scene(write_raster("a.tif", striped()), bands=names)


@pytest.mark.parametrize("nodata", [None, -9999])
def test_an_elevation_layer_does_not_hide_the_fill_of_the_image_beside_it(nodata):
    bands = striped(3)
    bands[:, 0, 1] = 0
    elevation = write_raster("dem.tif", striped(1, "float32"), nodata=nodata)
    assert gaps([write_raster("a.tif", bands), elevation]) == [1]


def test_an_image_placed_only_by_control_points_is_refused():
    points = [GroundControlPoint(y, x, x, -y) for x, y in ((0, 0), (9, 0), (0, 9))]
    with pytest.raises(ImageError, match="control points"):
        tesela.open_scene(write_raster("a.tif", striped(), transform=None, gcps=points))
