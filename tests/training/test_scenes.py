"""Several scenes in one training run."""

from pathlib import Path

import numpy as np
import pytest
import shapely.affinity
from affine import Affine

import tesela
from tesela.errors import ImageError, LabelError, SettingsError
from tests.files import PATCHES, STRIPE, TRANSFORM, read, striped, write_raster, write_vector

pytestmark = pytest.mark.usefixtures("here")


def two_scenes(first, second, **columns):
    """The second lies on another continent, with its bands in another order."""
    write_raster("a.tif", striped(), list("wxyz"))
    write_raster("b.tif", striped(seed=1)[::-1], list("zyxw"), crs="EPSG:32719")
    write_vector("a.gpkg", PATCHES[:2], label=first)
    write_vector("b.gpkg", PATCHES[1:], "EPSG:32719", label=second, **columns)
    return ["a.tif", "b.tif"], ["a.gpkg", "b.gpkg"]


def test_scenes_share_one_legend_and_each_knows_where_it_was_trained(cli):
    two_scenes(["water", "Forest"], ["forest", "crop"])
    assert cli("train a.tif b.tif --labels a.gpkg --labels b.gpkg -o m --set trees=9")[0] == 0
    model = tesela.load_model("m")
    assert (model.legend.names, model.provenance.labelled) == (
        ["crop", "Forest", "water"],
        (100, 200, 100),
    )
    for name in "ab":
        path = tesela.classify(f"{name}.tif", model, f"{name}_map.tif").path
        np.testing.assert_array_equal(read(path), 3 - STRIPE)
        assert tesela.evaluate(path, f"{name}.gpkg").training_samples == 200


def test_the_cap_is_shared():
    model = tesela.train(*two_scenes([1, 2], [2, 3]), max_samples=270, algorithm="gaussian-nb")
    assert (model.provenance.samples, model.provenance.labelled) == ((90, 90, 90), (100, 200, 100))


def test_a_config_lists_scenes_with_keys_of_their_own(cli):
    two_scenes([1, 2], [0, 0], kind=[2, 3])
    write_raster("b.tif", striped(seed=1) + 1000, list("wxyz"), crs="EPSG:32719")
    Path("job").mkdir()
    Path("job/job.yaml").write_text("""
        scenes:
          - {image: ../a.tif, labels: ../a.gpkg}
          - {image: ../b.tif, labels: ../b.gpkg, field: kind, offset: -1000}
        image: ../a.tif
        map: map.tif
    """)
    assert cli("run job/job.yaml")[0] == 0
    np.testing.assert_array_equal(read("job/map.tif"), STRIPE + 1)


def test_one_place_in_two_scenes_is_never_on_both_sides_of_a_fold():
    shapes = [*PATCHES, *(shapely.affinity.translate(patch, 0, -200) for patch in PATCHES)]
    labels = write_vector("l.gpkg", shapes, label=[1, 2, 3] * 2)
    shifted = TRANSFORM @ Affine.translation(1, 1)
    images = [
        write_raster("a.tif", striped()),
        write_raster("b.tif", striped(seed=1), transform=shifted),
    ]
    assert (
        tesela.train(images, [labels] * 2, algorithm="gaussian-nb").provenance.validation.units == 6
    )


def test_scenes_that_do_not_fit_together_are_refused():
    images, labels = two_scenes([1, 2], ["forest", "crop"])
    with pytest.raises(LabelError, match="names that lack one: crop, forest"):
        tesela.train(images, labels)
    write_vector("a.gpkg", PATCHES[:2], label=[1, 2], name=["water", "forest"])
    write_vector("b.gpkg", PATCHES[1:], "EPSG:32719", label=[1, 2], name=["forest", "crop"])
    with pytest.raises(LabelError, match=r"water \(1\), and another forest \(1\)"):
        tesela.train(images, labels)
    with pytest.raises(SettingsError, match="2 files of labels"):
        tesela.train(images[0], labels)
    write_raster("b.tif", striped() * 100, list("wxyz"), crs="EPSG:32719")
    with pytest.raises(ImageError, match="another scale"):
        tesela.train(images, labels, field="name")


def test_an_ignored_class_and_a_mask_may_belong_to_one_scene():
    images, labels = two_scenes(["water", "forest"], ["forest", "crop"])
    half = (np.indices(STRIPE.shape)[0] < 7).astype("uint8")
    masks = [write_raster("ma.tif", half), write_raster("mb.tif", 0 * half, crs="EPSG:32719")]
    model = tesela.train(images, labels, ignore=["crop"], mask=masks, algorithm="gaussian-nb")
    assert model.provenance.labelled == (150, 50)


def test_auto_leaves_out_each_date_where_the_scenes_have_other_dates():
    shapes = [*PATCHES, *(shapely.affinity.translate(patch, 0, -200) for patch in PATCHES)]
    labels, images = write_vector("l.gpkg", shapes, label=[1, 2, 3] * 2), []
    for year, day in ((2020, 10), (2021, 14)):
        Path(str(year)).mkdir()
        dates = [f"{year}-0{month}-{day}" for month in (5, 6, 7)]
        images.append(write_raster(f"{year}/ndvi.tif", striped(3, seed=year), dates))
    model = tesela.train(images, [labels] * 2, algorithm="auto", cv=0, max_samples=120)
    tried = [entry.changes["features"] for entry in model.provenance.search.leaderboard]
    assert ["percentiles", "composites"] in tried
    assert ["bands"] not in tried
