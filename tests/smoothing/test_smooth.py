import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from scipy import ndimage

import tesela
from tesela.errors import LabelError, SettingsError
from tesela.scene.scene import Scene
from tesela.smoothing import patches
from tests.assessment.layouts import EQUAL_AREA, write_map
from tests.files import (
    TRANSFORM,
    block,
    centre,
    read,
    standard_job,
    striped,
    write_raster,
    write_vector,
)

pytestmark = pytest.mark.usefixtures("here")
CODES = np.array([0, 7, 300, 9])


def speckled(shape=(70, 90), blur=1):
    """Probabilities of four classes, and their codes, with 65535 in a hole."""
    random = np.random.default_rng(0)
    chances = ndimage.gaussian_filter(random.random((4, *shape)), (0, blur, blur)) ** 4
    codes = np.sort(CODES)[chances.argmax(axis=0)]
    codes[20:30, :40] = 65535
    return (chances / chances.sum(axis=0)).astype("float32"), codes


def smoothed(codes, **settings):
    path = write_map("map.tif", codes, "uint16", nodata=65535)
    return read(tesela.smooth(path, "out.tif", overwrite=True, **settings).path)


@pytest.mark.parametrize("side", [3, 7])
def test_the_majority_ignores_nodata_and_a_tie_keeps_the_pixel(side):
    def vote(window):
        own, (found, counts) = (
            window[len(window) // 2],
            np.unique(window[window < 65535], return_counts=True),
        )
        return (
            own if own == 65535 or counts[found == own] == counts.max() else found[counts.argmax()]
        )

    _, codes = speckled()
    expected = ndimage.generic_filter(codes, vote, side, mode="constant", cval=65535)
    np.testing.assert_array_equal(smoothed(codes, majority=side, tile_size=16), expected)


def test_probabilities_are_smoothed_as_scipy_would_without_nodata_bleeding_in():
    chances, codes = speckled()
    blurred = ndimage.gaussian_filter(
        chances * (codes < 65535), (0, 1, 1), mode="constant", truncate=2
    )
    expected = np.where(codes < 65535, np.sort(CODES)[blurred.argmax(axis=0)], 65535)
    found = smoothed(
        codes, probabilities=write_map("p.tif", chances * 100, "float32"), tile_size=16
    )
    np.testing.assert_array_equal(found, expected)


def test_the_probabilities_of_many_classes_are_smoothed_within_the_memory():
    """They take 35 MB, in bands that are in the reverse order of the codes."""
    codes = np.random.default_rng(0).permutation(144).reshape(12, 12).repeat(21, 0).repeat(21, 1)
    order = np.arange(144)[::-1]
    chances = (codes == order[:, None, None]).astype("float32")
    names = [f"prob_{code}" for code in order]
    path = write_raster("p.tif", chances, names, **EQUAL_AREA, interleave="band")
    smoothed(codes[:1, :1], probabilities=write_map("1.tif", [[1]], "float32"))  # loads the kernel
    tracemalloc.start()
    found = smoothed(codes, probabilities=path, memory="24MiB", workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, codes)
    assert peak < 24 * 2**20


def patch_sizes(codes):
    sizes = np.zeros(codes.shape, int)
    for code in CODES:
        labels = ndimage.label(codes == code)[0]
        sizes += np.bincount(labels.ravel())[labels] * (labels > 0)
    return sizes


def test_no_patch_is_left_under_the_minimum_and_large_ones_keep_their_pixels():
    _, codes = speckled()
    found = smoothed(codes, min_hectares=20 * 0.09)
    assert patch_sizes(found)[codes < 65535].min() >= 20
    kept = (patch_sizes(codes) >= 20) | (codes == 65535)
    np.testing.assert_array_equal(found[kept], codes[kept])
    assert 0.1 < (~kept).mean() < 0.9
    assert (found != codes)[patch_sizes(codes) == 19].any()


@pytest.mark.parametrize(("min_pixels", "blur"), [(12, 0), (60, 1), (5000, 6)])
def test_the_minimum_mapping_unit_is_the_same_in_any_tiles(min_pixels, blur):
    _, codes = speckled((750, 400), blur)
    codes[100:700, 200] = 9
    whole = smoothed(codes, min_pixels=min_pixels, tile_size=1000)
    np.testing.assert_array_equal(smoothed(codes, min_pixels=min_pixels, tile_size=130), whole)
    assert (whole[100 : 100 + patches.LONGEST, 200] == 9).all()
    assert (whole != codes).mean() > 0.1


def noisy_model():
    labels = standard_job()[1]
    return tesela.train(write_raster("image.tif", striped(noise=60)), labels, set={"trees": 16})


def test_smoothing_while_classifying_equals_smoothing_afterwards_at_any_tile_size():
    model, rules = noisy_model(), {"smooth_probabilities": 3, "majority": 3, "min_pixels": 9}
    tesela.classify("image.tif", model, "raw.tif", probabilities="p.tif")
    tesela.smooth("raw.tif", "after.tif", probabilities="p.tif", **rules)
    versions = set()
    for size in (None, 11):
        extras = {"confidence": "c.tif", "probabilities": "q.tif", "overwrite": True}
        tesela.classify("image.tif", model, "map.tif", tile_size=size, **extras, **rules)
        versions.add(tuple(Path(name).read_bytes() for name in ("map.tif", "c.tif", "q.tif")))
    assert len(versions) == 1
    np.testing.assert_array_equal(read("map.tif"), read("after.tif"))
    np.testing.assert_array_equal(
        read("c.tif"), np.choose(read("map.tif") - 1, read("q.tif", None))
    )
    assert (read("map.tif") != read("raw.tif")).mean() > 0.1
    assert tesela.evaluate("after.tif", "labels.gpkg").training_samples == 300


def test_rules_that_cannot_apply_are_refused():
    with pytest.raises(SettingsError, match="must be odd"):
        smoothed([[1]], majority=4)
    with pytest.raises(SettingsError, match="--probabilities"):
        smoothed([[1]], smooth_probabilities=3)


def test_an_area_of_interest_is_that_part_of_the_whole_map_and_reads_little_else(monkeypatch):
    model, windows, real = noisy_model(), [], Scene.read
    whole = read(tesela.classify("image.tif", model, "whole.tif", majority=3).path)
    shape = shapely.union(block(5, 3, 15, 9), block(40, 30, 50, 36))
    area = write_vector("aoi.geojson", [shape], to_crs=4326)
    monkeypatch.setattr(Scene, "read", lambda s, window: windows.append(window) or real(s, window))
    options = {"majority": 3, "tile_size": 10, "range_check": False, "confidence": "c.tif"}
    summary = tesela.classify("image.tif", model, "map.tif", aoi=area, **options)
    expected = np.full_like(whole, 255)
    for part in (np.s_[3:9, 5:15], np.s_[30:36, 40:50]):
        expected[part] = whole[part]
    with rasterio.open("map.tif") as dataset:
        assert dataset.transform @ (0, 0) == TRANSFORM @ (5, 3)
        np.testing.assert_array_equal(dataset.read(1), expected[3:36, 5:50])
    np.testing.assert_array_equal(np.isnan(read("c.tif")), expected[3:36, 5:50] == 255)
    assert sum(summary.pixels) == 120
    assert sum(window.width * window.height for window in windows) < 600
    world = write_vector("world.gpkg", [shapely.box(-180, -90, 180, 90)], 4326)
    assert tesela.classify("image.tif", model, "all.tif", aoi=world).nodata == 0
    with pytest.raises(LabelError, match="no polygon"):
        tesela.classify("image.tif", model, "b.tif", aoi=write_vector("p.gpkg", [centre(1, 1)]))
