"""The layers that say where not to trust a map."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
from scipy.stats import entropy

import tesela
from tesela.errors import ModelError, SettingsError
from tesela.layers import LAYERS, derived
from tests.files import block, read, standard_job, striped, write_raster, write_vector

FILES = {name: f"{name}.tif" for name in LAYERS}
CLOUD = np.s_[25:35, 5:15]


@pytest.fixture
def model(here):
    labels, image = standard_job()[1], striped(dtype="float32", noise=25)
    image[:, *CLOUD], image[:, 38:] = 900, np.nan
    write_raster("image.tif", image, nodata=np.nan)
    tesela.train("image.tif", labels, set={"trees": 9}, cv=0, model="m")
    return tesela.load_model("m")


def test_layers_are_of_the_mapped_class_even_if_it_is_not_the_likeliest():
    chances = np.array([[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0, 0, 1], [1 / 3] * 3], "float32").T
    found = derived(LAYERS, np, chances, np.array([0, 1, 2, 0], "uint16"))
    np.testing.assert_allclose(found["confidence"], [0.5, 0.3, 1, 1 / 3], atol=1e-6)
    np.testing.assert_allclose(found["margin"], [0.2, -0.2, 1, 0], atol=1e-6)
    np.testing.assert_allclose(found["entropy"], entropy(chances, base=3), atol=1e-6)


@pytest.mark.parametrize(
    "finish", [{}, {"smooth_probabilities": 3}, {"majority": 3, "aoi": "aoi.gpkg"}]
)
def test_files_agree_with_the_probabilities_at_any_tile_size_and_lazily(model, finish):
    write_vector("aoi.gpkg", [block(3, 3, 50, 40) - block(20, 20, 30, 30)])
    summary = tesela.classify("image.tif", model, "map.tif", **FILES, **finish)
    found = {name: read(path, None) for name, path in FILES.items()}
    valid = read("map.tif") != model.legend.nodata
    chances, is_mapped = found["probabilities"][:, valid], read("map.tif")[valid] == [[1], [2], [3]]
    own, rival = (np.where(which, chances, 0).max(0) for which in (is_mapped, ~is_mapped))
    expected = {"confidence": own, "margin": own - rival, "entropy": entropy(chances, base=3)}
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][0, valid], values, atol=1e-5)
    assert summary.outside == np.nansum(found["applicability"][1]) >= 100
    for name, values in found.items():
        assert (np.isnan(values) == ~valid).all()
        lazy = model.classify("image.tif", tile_size=19, **{name: True}, **finish)
        np.testing.assert_array_equal(lazy, values.squeeze())


def test_a_cloud_is_outside_and_the_summary_says_so(model, cli):
    Path("job.yaml").write_text("entropy: e.tif\n")
    _, out, _ = cli(
        "classify image.tif --model m -o map.tif --applicability a.tif --config job.yaml"
    )
    with rasterio.open("a.tif") as dataset:
        assert dataset.descriptions == ("dissimilarity", "outside")
        outside = dataset.read(2)
    assert outside[CLOUD].all()
    assert outside[:25].mean() < 0.15
    assert f"{np.nanmean(outside):.1%} of the map is outside" in out
    assert "Entropy: " in out


def test_what_cannot_be_given_is_refused(model):
    for settings in ({"entropy": True, "margin": True}, {"entropy": "e.tif"}):
        with pytest.raises(SettingsError, match="one layer"):
            model.classify("image.tif", **settings)
    with pytest.raises(ModelError, match="no area of applicability"):
        tesela.classify("image.tif", replace(model, applicability=None), "map.tif", **FILES)
    assert not Path("map.tif").exists()


def test_water_is_outside_for_a_model_that_never_saw_any(shared, here):
    folder = shared / "data" / "amazon-landsat5"
    image, labels = sorted(folder.glob("*_B[1-7].TIF")), folder / "training_polygons.gpkg"
    full, dry = (
        tesela.train(image, labels, cv=0, set={"trees": 20}, ignore=i) for i in ([], "water")
    )
    is_water = full.classify(image).values == full.legend.find("water")
    outside = dry.classify(image, applicability=True).sel(band="outside").values
    assert outside[is_water].mean() > 0.9
    assert outside[~is_water].mean() < 0.1
