from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from rasterio.crs import CRS
from rio_cogeo.cogeo import cog_validate

from tesela.legend import LandClass, Legend
from tesela.mapping import tiff
from tesela.mapping.cog import Cog
from tesela.scene.grid import Grid
from tests.files import TRANSFORM, read

GRID = Grid(CRS.from_epsg(32633), TRANSFORM, 1101, 1030)
CLASSES = Cog(GRID, legend=Legend(()).of_codes([1, 2, 3]))


def written(path, cog, values, tile=(2048, 2048)):
    with cog.writer(path) as writer:
        for window in reversed(cog.grid.windows(tile)):
            writer.write(values[..., *window.toslices()], window)
        writer.finish(2)
    assert cog_validate(path, strict=True, quiet=True) == (True, [], [])
    return path


def overview(path, level):
    with rasterio.open(path, overview_level=level) as dataset:
        return dataset.read()


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_floats_and_their_means_are_the_same_bytes_however_they_are_cut(here, caplog):
    random = np.random.default_rng(0)
    values = random.integers(0, 16, (2, *GRID.shape)).astype("float32")
    values[0, :300][random.random((300, GRID.width)) < 0.5] = np.nan
    values[:, 500:, :600] = np.nan
    cog = Cog(GRID, ["entropy", "<é>"])
    tiles = (2048, 2048), (512, 512), (700, 333), (97, 2048)
    paths = [written(here / f"{n}.tif", cog, values, tile) for n, tile in enumerate(tiles)]
    assert len({path.read_bytes() for path in paths}) == 1
    np.testing.assert_array_equal(read(paths[0], None), values)
    with rasterio.open(paths[0]) as dataset:
        assert Grid.of(dataset) == GRID
        assert dataset.descriptions == ("entropy", "<é>")
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert dataset.overviews(1) == [2, 4]
    assert not caplog.messages
    padded = np.pad(values, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    means = np.nanmean(padded.reshape(2, 551, 2, 515, 2), axis=(2, 4))
    np.testing.assert_allclose(overview(paths[0], 0), means, rtol=1e-6)


def test_overviews_sample_the_codes_and_a_large_file_is_a_bigtiff(here, monkeypatch):
    codes = np.random.default_rng(0).integers(1, 4, GRID.shape, np.uint8)
    for limit, is_big in ((2**32, False), (2**20, True)):
        monkeypatch.setattr(tiff, "_CLASSIC_BYTES", limit)
        path = written(here / f"{limit}.tif", CLASSES, codes, (300, 700))
        with tifffile.TiffFile(path) as file:
            assert file.is_bigtiff == (file.pages[0].tags["TileOffsets"].dtype == 16) == is_big
        np.testing.assert_array_equal(read(path), codes)
        np.testing.assert_array_equal(overview(path, 1)[0], codes[::4, ::4])


def test_gdal_finds_an_attribute_table_of_just_the_classes(here):
    """QGIS makes its legend from the columns with these of GDAL's usage codes."""
    legend = Legend((LandClass(-5, "<é>", "#010203"), LandClass(70_000, "b", "#040506")))
    path = written(here / "map.tif", Cog(GRID, legend=legend), np.full(GRID.shape, -5, np.int32))
    rasterio.shutil.copy(path, here / "map.vrt", driver="VRT")
    table = ElementTree.parse(here / "map.vrt").find(".//GDALRasterAttributeTable")
    assert table.get("tableType") == "thematic"
    assert [usage.text for usage in table.iter("Usage")] == ["5", "2", "6", "7", "8"]
    rows = [[cell.text for cell in row] for row in table.iter("Row")]
    assert rows == [["-5", "<é>", "1", "2", "3"], ["70000", "b", "4", "5", "6"]]


def test_nodata_takes_no_room(here):
    path = written(here / "void.tif", CLASSES, np.full(GRID.shape, 255, np.uint8))
    assert (read(path) == 255).all()
    with tifffile.TiffFile(path) as file:
        assert not any(sum(page.databytecounts) for page in file.pages)
