"""Empty ground, huge strips and the memory budget, in small."""

import pickle
import shlex
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.windows import Window

import tesela
from tesela import budget
from tesela.budget import Budget
from tesela.errors import ImageError
from tesela.scene import strips
from tesela.scene.files import RasterFile
from tesela.scene.scene import Scene
from tesela.settings import Settings
from tests.files import CRS, TRANSFORM, read, standard_job, striped, write_raster
from tests.mapping.test_resume import watching

pytestmark = pytest.mark.usefixtures("here")
CORNERS = (0, 0), (540, 460)
MIB = 2**20


@pytest.fixture
def model(here):
    return tesela.train(*standard_job(), algorithm="gaussian-nb", cv=0)


def far_apart(nodata):
    return [
        write_raster(
            f"{x}.tif", striped(), transform=TRANSFORM @ Affine.translation(x, y), nodata=nodata
        )
        for x, y in CORNERS
    ]


def sparse(nodata):
    profile = 600, 500, 4, CRS, TRANSFORM, "uint16", nodata
    layout = {"tiled": True, "blockxsize": 32, "blockysize": 32, "sparse_ok": True}
    with rasterio.open("sparse.tif", "w", "GTiff", *profile, **layout) as dataset:
        for corner in CORNERS:
            dataset.write(striped(), window=Window(*corner, 60, 40))
    return "sparse.tif"


def virtual(nodata):
    sources = "".join(
        f"<SimpleSource><SourceFilename>{path}</SourceFilename><SourceBand>{{0}}</SourceBand>"
        '<SrcRect xOff="0" yOff="0" xSize="60" ySize="40"/>'
        f'<DstRect xOff="{x}" yOff="{y}" xSize="60" ySize="40"/></SimpleSource>'
        for path, (x, y) in zip(far_apart(nodata), CORNERS, strict=True)
    )
    declared = "" if nodata is None else f"<NoDataValue>{nodata}</NoDataValue>"
    band = f'<VRTRasterBand dataType="UInt16">{declared}{sources}</VRTRasterBand>'
    bands = "".join(band.format(number) for number in range(1, 5))
    place = "<GeoTransform>0, 10, 0, 0, 0, -10</GeoTransform>"
    Path("a.vrt").write_text(
        f'<VRTDataset rasterXSize="600" rasterYSize="500">{place}{bands}</VRTDataset>'
    )
    return "a.vrt"


@pytest.mark.parametrize("nodata", [9999, None])
@pytest.mark.parametrize("mosaic", [far_apart, sparse, virtual])
def test_empty_ground_is_not_read_and_that_changes_nothing(
    model, monkeypatch, caplog, mosaic, nodata
):
    image, found = mosaic(nodata), []
    job = {"tile_size": 128, "overwrite": True} | (
        {"combine": "mosaic"} if mosaic is far_apart else {}
    )
    for tiles in (2, 20):
        caplog.clear()
        with watching() as areas:
            summary = tesela.classify(image, model, "m.tif", **job)
        assert len(areas) == tiles
        found.append((summary, Path("m.tif").read_bytes(), caplog.messages))
        monkeypatch.setattr(Scene, "occupied", lambda _, windows: windows)
    assert found[0] == found[1]
    assert summary.pixels == (1600, 1600, 1600)


def test_unwritten_blocks_are_classified_where_zero_is_data(model):
    summary = tesela.classify(
        sparse(None), model, "m.tif", nodata="none", range_check=False, tile_size=128
    )
    assert summary.nodata == 0


@pytest.mark.parametrize(("dtype", "rows"), [("uint16", 40), ("uint8", 2400)])
def test_one_huge_strip_is_decoded_once(model, monkeypatch, dtype, rows):
    image = np.tile(striped(dtype=dtype), (1, rows // 40, 1))
    tesela.classify(write_raster("plain.tif", image), model, "expected.tif")
    path = write_raster(
        "strip.tif", image, compress="deflate", blockysize=rows, photometric="minisblack"
    )
    monkeypatch.setattr(strips, "_HUGE_BYTES", image.nbytes)
    decoded, decode = [], RasterFile._decode
    monkeypatch.setattr(RasterFile, "_decode", lambda *given: decoded.append(1) or decode(*given))
    scene = tesela.open_scene(path)
    tesela.classify(scene, model, "map.tif", tile_size=rows // 4, workers=2)
    assert len(decoded) == 1
    np.testing.assert_array_equal(read("map.tif"), read("expected.tif"))
    assert len(pickle.dumps(scene)) < image.nbytes / 4


def test_a_strip_that_does_not_fit_is_refused_with_the_remedy():
    path = write_raster(
        "a b.tif", np.ones((4096, 4096), "uint16"), compress="zstd", blockysize=4096
    )
    with pytest.raises(ImageError, match=r"one strip.*--memory 96MiB") as refusal:
        tesela.open_scene(path, memory="95MiB")
    command = shlex.split(str(refusal.value).rpartition(": ")[2])
    assert [command[0], *command[-2:]] == ["gdal_translate", "a b.tif", "a b_tiled.tif"]
    assert tesela.open_scene(path, memory="96MiB").held_bytes == 32 * MIB


def test_a_strip_of_classes_that_does_not_fit_is_refused_too(cli):
    standard_job()
    write_raster("huge.tif", np.ones((4096, 4096), "uint16"), compress="zstd", blockysize=4096)
    write_raster("map.tif", np.ones((40, 60), "uint8"))
    for line in (
        "train image.tif --labels huge.tif -o m",
        "evaluate map.tif --reference huge.tif",
        "evaluate map.tif --reference labels.gpkg --strata huge.tif",
        "evaluate huge.tif --reference labels.gpkg",
        "compare map.tif huge.tif",
        "sample huge.tif -o s.gpkg",
        "smooth huge.tif -o s.tif",
    ):
        status, _, err = cli(f"{line} --memory 95MiB")
        assert (status, "huge.tif is compressed as one strip" in err) == (2, True), line


def test_the_caches_come_out_of_the_users_memory():
    given = Budget.of(Settings(memory="100MiB"))
    assert given.memory + given.gdal_cache + given.block_cache == 100 * MIB


@pytest.mark.parametrize(
    ("group", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/docker/a", "memory/memory.limit_in_bytes")],
)
def test_defaults_fit_a_container(here, monkeypatch, group, file):
    files = {"proc/self/cgroup": group, f"sys/fs/cgroup/{file}": str(512 * MIB)}
    for name, text in (files | {"sys/fs/cgroup/job/step/memory.max": "max"}).items():
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(f"{text}\n")
    limit = budget._container_memory(here)
    assert limit == 512 * MIB
    monkeypatch.setattr(budget, "_container_memory", lambda: limit)
    assert Budget.of(Settings(workers=16)).total < 256 * MIB


def test_halos_do_not_decode_large_blocks_again(here, monkeypatch):
    model = tesela.train(*standard_job()[:2], features="bands,context", cv=0, set={"trees": 3})
    image = np.tile(striped(), (1, 27, 18))[:, :1060, :1060]
    tesela.classify(write_raster("plain.tif", image), model, "expected.tif")
    blocks = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate"}
    scene = tesela.open_scene(write_raster("packed.tif", image, **blocks))
    windows, decode = [], RasterFile._decode
    monkeypatch.setattr(RasterFile, "_decode", lambda *a: windows.append(a[2]) or decode(*a))
    tesela.classify(scene, model, "map.tif", tile_size=512, workers=2, range_check=False)
    np.testing.assert_array_equal(read("map.tif"), read("expected.tif"))
    assert [w.flatten() for w in windows if w.width * w.height >= 512**2].count(
        (0, 0, 512, 512)
    ) == 1
    assert max(w.width * w.height for w in windows) == 512**2
