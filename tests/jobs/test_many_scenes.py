import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.warp import transform

import tesela
from tesela.errors import ScenesError
from tesela.paths import gdal_name
from tests.files import (
    CRS,
    STRIPE,
    TRANSFORM,
    block,
    damage_a_strip,
    read,
    standard_job,
    striped,
    write_raster,
    write_vector,
)
from tests.scene.made import write_safe

MOSAIC = "classify a.tif b.tif c.tif --model m --combine mosaic -o map.tif"


def write_scene(name, values=None):
    """a, b and c lie side by side."""
    place = TRANSFORM @ Affine.translation(60 * "abc".index(name), 0)
    values = striped() if values is None else values
    write_raster(f"{name}.tif", values, transform=place, compress="deflate", blockysize=2)


FAULTS = {
    "missing": os.remove,
    "no raster": lambda path: Path(path).write_text("404"),
    "damaged": damage_a_strip,
    "other bands": lambda _: write_scene("b", striped(bands=3)),
    "other scale": lambda _: write_scene("b", striped() * 100),
}


@pytest.fixture(autouse=True)
def job(here):
    tesela.train(*standard_job(), algorithm="gaussian-nb", cv=0, model="m")
    for name in "abc":
        write_scene(name)


def test_each_scene_gets_its_own_layers_and_mask(cli):
    write_scene("b", striped()[:, :, ::-1])
    write_raster("a_mask.tif", (STRIPE == 0).astype("uint8"))
    with rasterio.open("b.tif") as b:
        write_raster("b_mask.tif", np.zeros_like(STRIPE, "uint8"), transform=b.transform)
    for out, masks in {"x": "{name}_mask.tif", "y": "a_mask.tif --mask b_mask.tif"}.items():
        line = f"classify a.tif b.tif --model m -o {out}/ --confidence {out}/ --mask {masks}"
        assert cli(line)[0] == 0
        np.testing.assert_array_equal(read(f"{out}/b.tif"), STRIPE[:, ::-1] + 1)
        np.testing.assert_array_equal(np.isnan(read(f"{out}/a_confidence.tif")), STRIPE == 0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.tif sub/A.jp2 -o out/", "also for a.tif"),
        ("a.tif b.tif -o out/ --confidence c2.tif", "c2.tif would be written for b.tif"),
        ("a.tif b.tif -o {name}.tif --overwrite", "is the image a.tif"),
        ("a.tif b.tif -o map.tif --confidence out/", "map.tif is one map"),
        ("a.tif b.tif -o {name}.map", "b.map exists"),
    ],
)
def test_outputs_that_collide_are_refused_before_any_work(cli, line, message):
    Path("b.map").touch()
    before = sorted(os.listdir())
    status, _, err = cli(f"classify --model m {line}")
    assert (status, message in err, sorted(os.listdir())) == (2, True, before)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_scene_costs_only_its_own_map(cli, fault):
    line = "classify a.tif b.tif c.tif --model m -o out/"
    FAULTS[fault]("b.tif")
    status, _, err = cli(line)
    assert (status, "2 of 3 scenes are mapped. These failed:\n  b.tif: " in err) == (2, True)
    assert sorted(map(str, Path("out").glob("*.tif"))) == ["out/a.tif", "out/c.tif"]
    write_scene("b")
    status, _, err = cli(line)
    assert (status, err.count("is up to date")) == (0, 2)
    np.testing.assert_array_equal(read("out/b.tif"), STRIPE + 1)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_scene_leaves_a_gap_in_a_mosaic_until_it_is_mended(cli, fault):
    FAULTS[fault]("b.tif")
    for _ in range(2):
        status, _, err = cli(MOSAIC)
        assert (status, "only 2 of 3 scenes. These failed:\n  b.tif: " in err) == (2, True)
    assert "is up to date" in err
    gap = np.full_like(STRIPE, 255)
    np.testing.assert_array_equal(read("map.tif"), np.hstack([STRIPE + 1, gap, STRIPE + 1]))
    write_scene("b")
    assert cli(MOSAIC)[0] == 0
    np.testing.assert_array_equal(read("map.tif"), np.tile(STRIPE + 1, 3))


def test_a_mosaic_takes_scenes_in_other_crss(cli):
    (x,), (y,) = transform(CRS, "EPSG:32632", *zip(TRANSFORM @ (130, 0)))
    place = Affine(10, 0, x, 0, -10, y)
    write_raster("c.tif", striped(), crs="EPSG:32632", transform=place)
    assert cli(MOSAIC)[0] == 0
    centres = zip(*(place @ (column, 20) for column in (10, 30, 50)), strict=True)
    with rasterio.open("map.tif") as mapped:
        found = mapped.sample(zip(*transform("EPSG:32632", CRS, *centres), strict=True))
        assert np.ravel(list(found)).tolist() == [1, 2, 3]


def test_a_mosaic_takes_products_of_other_offsets_levels_and_packings(cli):
    made = write_safe("a.SAFE", level="1C"), write_safe("b.SAFE", 0, "2021-06-09", shift=60)
    packed = shutil.make_archive("c", "zip", ".", write_safe("c.SAFE", shift=120))
    tesela.train(made[1], shifted_labels(), algorithm="gaussian-nb", cv=0, model="s")
    status, _, err = cli("classify --model s --combine mosaic -o map.tif", *made, packed)
    assert status == 0, err
    centres = np.s_[:, 10::20]  # coarse bands blur the stripes' edges
    assert (read("map.tif")[centres] == [1, 2, 3] * 3).all()


def shifted_labels():
    patches = [block(left, 2, left + 8, 50) for left in (66, 86, 106)]
    return write_vector("shifted.gpkg", patches, **{"class": [1, 2, 3]})


def test_python_gets_the_maps_and_the_faults():
    with pytest.raises(ScenesError) as caught:
        tesela.classify(["a.tif", "none.tif"], tesela.load_model("m"), "{name}_map.tif")
    assert list(caught.value.faults) == ["none.tif"]
    assert caught.value.maps["a.tif"].pixels == (800, 800, 800)


def test_a_config_maps_each_scene(cli):
    Path("job.yaml").write_text(
        "scenes: [{image: image.tif, labels: labels.gpkg}]\nalgorithm: gaussian-nb\ncv: 0\n"
        "model: out/m\nimage: [b.tif, c.tif]\nmap: out/\n"
    )
    status, out, _ = cli("run job.yaml")
    assert (status, "All 2 scenes are mapped" in out) == (0, True)
    np.testing.assert_array_equal(read("out/c.tif"), STRIPE + 1)
    assert cli("run job.yaml")[2].count("is up to date") == 3


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_mosaic_loses_no_scene_without_overwrite(cli, fault):
    assert cli(MOSAIC)[0] == 0
    for image in ("b.tif", "c.tif"):
        before = Path("map.tif").read_bytes()
        FAULTS[fault](image)
        status, _, err = cli(MOSAIC)
        assert (status, "is kept as it was" in err, f"  {image}: " in err) == (2, True, True)
        assert Path("map.tif").read_bytes() == before
        assert "has only" in cli(f"{MOSAIC} --overwrite")[2]
    np.testing.assert_array_equal(read("map.tif"), STRIPE + 1)


def test_a_mosaic_loses_no_scene_that_is_no_longer_named(cli):
    assert cli(MOSAIC)[0] == 0
    before, fewer = Path("map.tif").read_bytes(), MOSAIC.replace("b.tif ", "")
    status, _, err = cli(fewer)
    assert (status, "is a mosaic with b.tif, which this job lacks" in err) == (2, True)
    assert cli(fewer.replace("c.tif ", ""))[0] == 2
    assert Path("map.tif").read_bytes() == before
    assert cli(f"{fewer} --overwrite")[0] == 0
    assert cli(MOSAIC.replace("a.tif", "./a.tif"))[0] == 0  # it may grow again
    np.testing.assert_array_equal(read("map.tif"), np.tile(STRIPE + 1, 3))


@pytest.mark.parametrize("flag", ["--aoi", "--dem", "--grid"])
@pytest.mark.parametrize("line", [MOSAIC, "classify a.tif b.tif --model m -o out/"])
def test_a_missing_file_that_all_scenes_share_is_no_scenes_fault(cli, line, flag):
    status, _, err = cli(f"{line} {flag} none.gpkg")
    assert (status, err) == (2, f"Error: {flag} none.gpkg does not exist. Check the path.\n")


@pytest.mark.parametrize(
    "line",
    [
        "classify a.tif --model m -o http://127.0.0.1/map.tif?sig=hush",
        "classify a.tif b.tif --model m -o http://127.0.0.1/{name}.tif?sig=hush",
        "classify a.tif --model m -o map.tif --entropy /vsimem/e.tif",
        "train image.tif --labels labels.gpkg -o http://me:hush@127.0.0.1/m",
    ],
)
def test_an_output_that_is_not_on_a_disk_is_refused(cli, line):
    before = sorted(os.listdir())
    status, out, err = cli(line)
    assert (status, err.count("is not on a disk"), "hush" in out + err) == (2, 1, False)
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("name", ["s3://b/m.tif", "/vsicurl/https://b/m.tif?a=1", "maps/m.tif"])
def test_a_map_to_read_keeps_its_url(name):
    assert gdal_name(Path(name)).replace(os.sep, "/") == name


def test_a_fault_of_the_whole_job_stops_it_at_once(cli, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    line = "classify a.tif b.tif --model m -o out/"
    status, _, err = cli(f"{line} --threshold watr=0.3")
    assert (status, err.count("names 'watr'"), "Scene 1" in err) == (2, 1, False)
    monkeypatch.setattr("tesela.mapping.cog.write_cog", fill_the_disk)
    status, _, err = cli(line)
    assert (status, err.count("disk may be full"), "Scene 2" in err) == (2, 1, False)


@pytest.mark.parametrize("layer", ["margin", "entropy", "applicability"])
def test_every_layer_can_go_in_a_folder(cli, layer):
    assert cli(f"classify a.tif b.tif --model m -o out/ --{layer} out/")[0] == 0
    assert read(f"out/b_{layer}.tif").shape == STRIPE.shape
    assert "is one map" in cli(f"classify a.tif --model m -o map.tif --{layer} out/")[2]
