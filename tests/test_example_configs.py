"""Each example runs as its comments say, on small files under the names that it gives."""

import json
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
from distributed import LocalCluster

import tesela
from tesela.config import load_settings
from tesela.config.schema import config_schema
from tests.files import STRIPE, block, read, write_raster, write_vector
from tests.scene.made import SIDE, write_safe

CONFIGS = Path(__file__).parents[1] / "configs"
QUICK = "--set trees=5 --no-diagnose --json"
TRUTH = np.tile(np.arange(SIDE) // 20 + 1, (SIDE, 1))


def write_fields(path, column="class", tops=(2, 50), shift=0):
    fields = [block(x + shift, y, x + shift + 8, y + 8) for y in tops for x in (6, 26, 46)]
    write_vector(path, fields, **{column: [1, 2, 3] * len(tops)})


@pytest.fixture
def example(cli):
    def run(name, line, *more):
        shutil.copy(CONFIGS / name, name)
        status, out, err = cli(line.format(name), *more)
        assert status == 0, err
        return json.loads(out)

    return run


def test_the_examples_point_at_a_schema_that_is_up_to_date():
    assert json.loads((CONFIGS / "schema.json").read_text()) == config_schema(), "run: make docs"
    for path in CONFIGS.glob("*.yaml"):
        assert path.read_text().startswith("# yaml-language-server: $schema=schema.json\n"), path


def test_a_sentinel_2_scene(example):
    write_safe("scene.SAFE"), write_fields("polygons.gpkg")
    assert example("sentinel-2.yaml", "inspect --config {} --json")["trouble"] == []
    assert "ndvi" in map(
        str.lower, example("sentinel-2.yaml", "run {} " + QUICK)["model"]["features"]
    )
    np.testing.assert_array_equal(read("out/map.tif"), TRUTH)


def test_a_cloudy_time_series(example):
    for place, (name, month) in enumerate(
        {"april": 4, "june": 6, "july": 7, "september": 9}.items()
    ):
        clouds = np.where(np.arange(SIDE // 2)[:, None] // 8 == place, 9, 4)
        write_safe(f"scenes/{name}.SAFE", day=f"2021-0{month}-10", scl=clouds)
    write_fields("fields.gpkg", "crop"), write_fields("checked.gpkg", "crop", tops=[25])
    found = example("time-series.yaml", "run {} " + QUICK)
    assert (found["map"]["nodata"], found["assessment"]["independent"]) == (0, True)
    np.testing.assert_array_equal(read("out/crops.tif"), TRUTH)


def test_someone_elses_map(example):
    write_raster("landcover.tif", np.vstack([STRIPE + 1, 0 * STRIPE]).astype("uint8"))
    drawn = example("assessment.yaml", "sample --config {} --json")
    points = geopandas.read_file("sample.gpkg", layer="sample")
    points["class"] = np.where(points.geometry.x < 500_400, "Forest", "Water")
    points.to_file("sample.gpkg", layer="sample")
    found = example("assessment.yaml", "evaluate --config {} --json")
    assert drawn["n"] == found["n"] == len(points)
    hectares = {entry["name"]: entry["area_ha"] for entry in found["classes"]}
    assert hectares == pytest.approx({"Forest": 16, "Cropland": 0, "Water": 8}, rel=0.002)


def test_the_gpu_job_on_a_cpu(example):
    assert load_settings(CONFIGS / "gpu.yaml", {}).device == "cuda"
    write_safe("scene.SAFE"), write_fields("polygons.gpkg")
    example("gpu.yaml", "run {} --device cpu --cv 0 " + QUICK)
    assert np.mean(read("out/map.tif") == TRUTH) > 0.9


def test_many_scenes_on_a_cluster(example):
    for name, shift in {"north": 0, "south": 100, "east": 200}.items():
        write_safe(f"scenes/{name}.SAFE", shift=shift), write_fields(f"{name}.gpkg", shift=shift)
    local = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        found = example("cluster.yaml", "run {} --cv 0 " + QUICK, "--scheduler", address)
    assert len(found["map"]) == 3
    assert sum(tesela.load_model("out/model.tesela").provenance.samples) == 2 * 6 * 64
    np.testing.assert_array_equal(read("out/maps/east.tif"), TRUTH)
