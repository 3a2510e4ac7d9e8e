"""Extras on real imagery. The expected counts are the data's own documentation."""

import numpy as np
import pytest

import tesela

pytestmark = pytest.mark.usefixtures("here")


def files(shared, pattern):
    return sorted((shared / "data").glob(pattern))


@pytest.mark.parametrize(
    ("image", "labels", "expected"),
    [
        (
            "amazon*/*_B?.TIF",
            "amazon*/*.gpkg",
            {"cleared": 1124, "fallen_dry": 220, "forest": 2271, "water": 795},
        ),
        (
            "leipzig*/*.tif",
            "leipzig*/*.gpkg",
            {"forest": 28, "pasture": 20, "urban": 36, "water": 13},
        ),
        (
            "nc*/lsat7*.tif",
            "nc*/*polygons.shp",
            {
                "developed": 343,
                "herbaceous": 411,
                "shrubland": 202,
                "forest": 749,
                "water": 149,
                "sediment": 57,
            },
        ),
        (
            "slovenia*/ndvi.tif",
            "slovenia*/lulc.tif",
            {"1": 11, "2": 7601, "3": 1777, "4": 358, "8": 198},
        ),
    ],
)
def test_labelled_pixels_are_as_documented(shared, image, labels, expected):
    model = tesela.train(files(shared, image), *files(shared, labels), algorithm="gaussian-nb")
    assert dict(zip(model.legend.names, model.provenance.labelled, strict=True)) == expected


def test_undeclared_fill_wide_codes_and_a_geographic_crs(shared):
    image = files(shared, "carolina*/*.tiff")
    model = tesela.train(image, *files(shared, "carolina*/*.shp"), algorithm="gaussian-nb")
    assert model.classes.tolist() == [2100, 2253, 2260, 2360, 6201, 22531]
    assert model.provenance.labelled == (144, 124, 82, 155, 54, 39)
    assert tesela.classify(image, model, "map.tif").nodata == 1_821_490


def test_a_label_raster_on_another_grid_brings_its_names(shared):
    image, (labels,) = files(shared, "zion*/landsat*"), files(shared, "zion*/nlcd.tif")
    model = tesela.train(image, labels, algorithm="gaussian-nb", max_samples=20_000)
    assert model.legend.names[:3] == ["Water", "Developed", "Barren"]
    assert sum(model.provenance.samples) == 20_000
    np.testing.assert_allclose(sum(model.provenance.labelled), 1428 * 1128, rtol=0.002)


@pytest.mark.parametrize(
    ("image", "labels", "flags"),
    [
        ("amazon-landsat5", "amazon*/*.gpkg", {"--dem": "amazon*/srtm.tif"}),
        ("leipzig*/*.tif", "leipzig*/*.gpkg", {}),
        ("slovenia*/ndvi.tif", "slovenia*/LULC.gpkg", {"--mask": "slovenia*/cloud_mask.tif"}),
        ("nc*/lsat7*.tif", "nc*/*polygons.shp", {"--reference": "nc*/*points.shp"}),
        ("zion*/landsat*", "zion*/nlcd.tif", {}),
        ("carolina*/*.tiff", "carolina*/*.shp", {}),
    ],
)
def test_every_set_runs_from_init_to_a_map(shared, cli, image, labels, flags):
    more = [word for flag, name in flags.items() for word in (flag, *files(shared, name))]
    assert cli("init", *files(shared, image), "--labels", *files(shared, labels), *more)[0] == 0
    results = tesela.run("tesela.yaml", max_samples=600, cv=2, diagnose=False)
    scores = results.model.provenance.validation.spatial
    assert scores.overall_accuracy > 0.6
    assert sum(results.map.pixels) > results.map.nodata
