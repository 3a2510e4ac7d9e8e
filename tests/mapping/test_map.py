import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from odc.geo.geobox import GeoBox
from odc.geo.xr import wrap_xr
from rio_cogeo.cogeo import cog_validate

import tesela
from tesela.errors import ImageError, OutputError
from tesela.scene.scene import Scene
from tesela.scene.stored_legend import _gdal_names
from tests.files import (
    CRS,
    STRIPE,
    TRANSFORM,
    read,
    standard_job,
    striped,
    write_raster,
    write_vector,
)

pytestmark = pytest.mark.usefixtures("here")


def quick(classes=(1, 2, 3), **settings):
    return tesela.train(*standard_job(classes), **{"set": {"trees": 5}} | settings)


def mapped(image, model, **settings):
    return read(tesela.classify(image, model, "map.tif", overwrite=True, **settings).path)


@pytest.mark.parametrize(
    ("codes", "dtype", "nodata"),
    [
        ((0, 1, 2), "uint8", 255),
        ((0, 254, 255), "uint8", 253),
        ((2100, 22531, 65535), "uint16", 65534),
        ((-5, 0, 100_000), "int32", 2**31 - 1),
    ],
)
def test_the_map_holds_the_users_codes_and_a_nodata_that_is_none_of_them(codes, dtype, nodata):
    model, image = quick(codes), striped()
    image[0, :3] = 0
    expected = np.array(codes)[STRIPE]
    expected[:3] = nodata
    np.testing.assert_array_equal(
        mapped(write_raster("holes.tif", image, nodata=0), model), expected
    )
    with rasterio.open("map.tif") as dataset:
        assert (dataset.dtypes[0], dataset.nodata, dataset.crs, dataset.transform) == (
            dtype,
            nodata,
            CRS,
            TRANSFORM,
        )


def test_gdal_finds_the_names_and_colours_and_names_stay_text():
    names = ["<b>&Água", "Forêt", "水"]
    mapped("image.tif", quick(names, colours={"forêt": "#102030"}))
    with rasterio.open("map.tif") as dataset:
        assert dataset.colormap(1)[2] == (16, 32, 48, 255)
        assert len({dataset.colormap(1)[code] for code in (1, 2, 3)}) == 3
        assert _gdal_names(dataset) == dict(enumerate(["", *names]))
    assert [item.text for item in ElementTree.parse("map.tif.aux.xml").iter("Category")][
        1:
    ] == names
    assert sorted(os.listdir()) == ["image.tif", "labels.gpkg", "map.tif", "map.tif.aux.xml"]


def test_outputs_are_valid_cogs_whose_overviews_hold_only_real_classes():
    model = quick((10, 50, 200))
    large = np.random.default_rng(0).permutation(np.tile(striped(), (1, 28, 20)), axis=2)
    mapped(write_raster("large.tif", large), model, confidence="c.tif", probabilities="p.tif")
    for path in ("map.tif", "c.tif", "p.tif"):
        assert cog_validate(path, strict=True, quiet=True) == (True, [], [])
    with rasterio.open("map.tif", overview_level=1) as overview:
        assert np.unique(overview.read()).tolist() == [10, 50, 200]


@pytest.mark.parametrize("algorithm", ["rf", "xgboost", "gaussian-nb"])
def test_files_are_the_same_bytes_at_any_tile_size_and_worker_count(algorithm):
    model = tesela.train(
        write_raster("noisy.tif", striped(noise=50)), standard_job()[1], algorithm=algorithm
    )
    image = striped(dtype="float32", noise=50, seed=1)
    image[1, 10:30, :25] = np.nan
    write_raster("new.tif", image)
    versions = set()
    for tile_size, workers in ((None, 1), (13, 3), (59, 2)):
        mapped(
            "new.tif",
            model,
            confidence="c.tif",
            probabilities="p.tif",
            tile_size=tile_size,
            workers=workers,
        )
        versions.add(tuple(Path(name).read_bytes() for name in ("map.tif", "c.tif", "p.tif")))
    assert len(versions) == 1

    expected = model.predict_proba(image.reshape(4, -1).T).T.reshape(3, 40, 60).copy()
    expected[:, 10:30, :25] = np.nan
    np.testing.assert_array_equal(read("p.tif", None), expected)
    np.testing.assert_array_equal(read("c.tif"), expected.max(axis=0))
    np.testing.assert_array_equal(read("map.tif"), mapped("new.tif", model))


def test_an_empty_scene_gives_an_empty_map_and_says_so(caplog):
    assert (mapped(write_raster("void.tif", striped() * 0), quick()) == 255).all()
    assert "2,400 pixels are 0" in caplog.text
    assert "the map is empty" in caplog.text


def test_named_bands_bind_by_name():
    model = quick(bands="B2,B8,B8A,B12")
    shuffled = write_raster(
        "s.tif", striped(5)[[3, 4, 0, 2, 1]], ["b12", "extra", "B2", "B8A", "B8"]
    )
    np.testing.assert_array_equal(mapped(shuffled, model), STRIPE + 1)
    np.testing.assert_array_equal(mapped("image.tif", model), STRIPE + 1)
    with pytest.raises(ImageError, match=r"missing: B8A "):
        mapped("image.tif", model, bands="B2,B8,B9,B12")
    with pytest.raises(ImageError, match="duplicate bands named b8"):
        mapped(write_raster("d.tif", striped(), ["B2", "B8", "B8", "B12"]), model)


def test_unnamed_files_in_another_order_bind_by_their_file_names():
    def files(scene):
        bands = zip(("B8", "B8A", "B12"), striped(3), strict=True)
        return [write_raster(f"{scene}_{name}_20m.tif", band) for name, band in bands]

    model = tesela.train(files("T33_2020"), standard_job()[1], set={"trees": 5})
    np.testing.assert_array_equal(mapped(sorted(files("T34_2021")), model), STRIPE + 1)


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("names", [None, "a,b,c,d"])
def test_another_count_of_unnamed_bands_is_refused(count, names):
    with pytest.raises(ImageError, match=f"trained on 4 bands, but the image has {count}"):
        mapped(write_raster("other.tif", striped(count)), quick(bands=names))


@pytest.mark.parametrize("factor", [1e-4, 100])
def test_a_scene_on_another_scale_is_refused_until_it_is_converted(factor):
    model = quick()
    other = write_raster("other.tif", striped(dtype="float32") * factor)
    with pytest.raises(ImageError, match=r"another scale.*runs from.*in training.*--scale"):
        mapped(other, model)
    np.testing.assert_array_equal(mapped(other, model, scale=1 / factor), STRIPE + 1)
    assert mapped(other, model, range_check=False).shape == STRIPE.shape


def test_an_existing_file_needs_overwrite_and_an_input_is_never_replaced():
    model = quick()
    Path("old.tif").write_text("precious")
    for outputs in ({"map": "old.tif"}, {"map": "new.tif", "confidence": "old.tif"}):
        with pytest.raises(OutputError, match=r"old\.tif exists.*--overwrite"):
            tesela.classify("image.tif", model, **outputs)
    with pytest.raises(OutputError, match="also an input"):
        tesela.classify("image.tif", model, "./image.tif", overwrite=True)
    with pytest.raises(OutputError, match="both named"):
        tesela.classify("image.tif", model, "new.tif", probabilities="new.tif")
    assert Path("old.tif").read_text() == "precious"
    assert not Path("new.tif").exists()


def test_a_failure_halfway_leaves_the_old_map_and_no_litter():
    model = quick()
    mapped("image.tif", model)
    whole = Path(write_raster("cut.tif", np.tile(striped(), (1, 9, 1)), compress="deflate"))
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size * 9 // 10])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(ImageError, match=r"Cannot read cut\.tif"):
        mapped("cut.tif", model, tile_size=32, confidence="c.tif", range_check=False)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_lazy_map_reads_nothing_until_asked_and_is_georeferenced(monkeypatch):
    model, windows, read_window = quick(), [], Scene.read
    monkeypatch.setattr(
        Scene, "read", lambda s, window: windows.append(window) or read_window(s, window)
    )
    lazy = model.classify(tesela.open_scene("image.tif"), tile_size=20, range_check=False)
    assert not windows
    np.testing.assert_array_equal(lazy[:20, 20:40], 2)
    assert len(windows) == 1
    np.testing.assert_array_equal(lazy, STRIPE + 1)
    assert lazy.odc.geobox == GeoBox(STRIPE.shape, TRANSFORM, CRS)


def test_xarray_objects_train_and_classify():
    box = GeoBox(STRIPE.shape, TRANSFORM, CRS)
    dataset = xr.Dataset(
        {name: wrap_xr(band, box, nodata=0) for name, band in zip("abcd", striped(), strict=True)}
    )
    model = tesela.train(dataset, standard_job()[1], set={"trees": 5})
    dataset["c"][0, 0] = 0
    stacked = dataset.to_dataarray("band").assign_attrs(nodata=0).transpose("y", "x", "band")
    expected = STRIPE + 1
    expected[0, 0] = 255
    for image in (dataset[list("dcba")], stacked, stacked.chunk(x=25)):
        result = model.classify(image)
        np.testing.assert_array_equal(result, expected)
        assert result.odc.geobox == box
    chances = model.classify(dataset, probabilities=True)
    np.testing.assert_array_equal(chances.idxmax("class").fillna(255), expected)


def test_no_part_of_an_input_or_of_another_output_is_replaced():
    model = quick()
    rasterio.shutil.copy("image.tif", "image.vrt", driver="VRT")
    with pytest.raises(OutputError, match="part of one"):
        tesela.classify("image.vrt", model, "image.tif", overwrite=True)
    with pytest.raises(OutputError, match="part of one"):
        labels = write_vector("a.shp", label=list("abc"))
        tesela.train("image.tif", labels, model="a.dbf", overwrite=True)
    with pytest.raises(OutputError, match="side files"):
        tesela.classify("image.tif", model, "q.tif", confidence="q.tif.ovr")
    with pytest.raises(OutputError, match="too long"):
        tesela.classify("image.tif", model, "q" * 300)


def band_files(*names):
    return [write_raster(f"s_{n}.tif", b) for n, b in zip(names, striped(3), strict=True)]


def test_names_and_file_names_vouch_for_each_other():
    labels, expected = standard_job()[1], STRIPE + 1
    by_files = tesela.train(band_files("B2", "B3", "B4"), labels, set={"trees": 5})
    described = write_raster("d.tif", striped(3)[::-1], ["B04", "B03", "B02"])
    np.testing.assert_array_equal(mapped(described, by_files), expected)
    suffixed = band_files("B2_30m", "B3_30m", "B4_120m")[::-1]
    np.testing.assert_array_equal(mapped(suffixed, by_files), expected)
    by_names = tesela.train(described, labels, set={"trees": 5})
    np.testing.assert_array_equal(mapped(band_files("B2", "B3", "B4"), by_names), expected)

    shifted = band_files("B1", "B2", "B3")
    with pytest.raises(ImageError, match=r"another order.*b2, b3, b4.*--bands"):
        mapped(shifted, by_files)
    np.testing.assert_array_equal(mapped(shifted, by_files, bands="b2,b3,b4"), expected)


def test_a_stretch_to_eight_bits_is_another_scale_than_reflectance():
    wide, byte = striped() * 9, striped(dtype="uint8")
    files = write_raster("wide.tif", wide), write_raster("byte.tif", byte)
    for trained, other in (files, files[::-1]):
        with pytest.raises(ImageError, match="another scale"):
            mapped(other, tesela.train(trained, standard_job()[1], set={"trees": 2}))


def test_the_scale_is_checked_even_where_most_of_the_scene_is_nodata():
    image = np.full((4, 900, 900), np.nan, "float32")
    image[:, :40, :60] = striped() / 1e4
    with pytest.raises(ImageError, match="another scale"):
        mapped(write_raster("corner.tif", image), quick())


def test_scaling_given_in_training_is_reused_where_it_must_be_and_asked_for_where_it_may_be():
    model = quick(scale=1e-4)
    np.testing.assert_array_equal(mapped("image.tif", model), STRIPE + 1)
    np.testing.assert_array_equal(mapped(write_raster("r.tif", striped() / 1e4), model), STRIPE + 1)
    model = quick(offset=-30)
    with pytest.raises(ImageError, match="trained with --scale 1 --offset -30"):
        mapped("image.tif", model)
    np.testing.assert_array_equal(mapped("image.tif", model, offset=-30), STRIPE + 1)


def test_a_lazy_map_has_the_coordinates_of_its_xarray_and_names_follow_reordered_bands():
    place = {"lat": 50 - np.arange(40) * 0.001, "lon": 10 + np.arange(60) * 0.001}
    image = xr.DataArray(
        striped(), {"band": [1, 2, 3, 4], **place}, attrs={"long_name": list("abcd")}
    )
    result = quick(bands="a,b,c,d").classify(image.isel(band=[2, 0, 3, 1]))
    xr.align(result, image, join="exact")
    assert result.dims == ("lat", "lon")
    np.testing.assert_array_equal(result, STRIPE + 1)
    for faulty in (image.isel(lon=[0, 1, 5]), image.isel(lon=[])):
        with pytest.raises(ImageError, match="lon is empty or unevenly spaced"):
            tesela.open_scene(faulty)
