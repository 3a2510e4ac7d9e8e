"""What a GPU must share with the CPU. Mix it into a `unittest.TestCase` that has a `device`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import product
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import tesela
from tesela.devices import CPU
from tesela.engine import Engine
from tesela.engine.rows import look_up, predict_rows
from tesela.features import scaled_bands
from tests.engine.reference import FromHost, bayes, boosted, convert, forest, need, table

FILE_TO_FILE = ("rasterio", "dask", "pydantic")
CODES = np.array([5, 300, 7], np.uint16)


def write(path, bands):
    """Unlike `tests.files`, these helpers need no vector library."""
    import rasterio

    count, height, width = bands.shape
    place = "EPSG:32633", rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)
    with rasterio.open(path, "w", "GTiff", width, height, count, *place, "uint16", 0) as dataset:
        dataset.write(bands)
    return path


def read(path):
    import rasterio

    with rasterio.open(path) as dataset:
        return dataset.read()


def scene(seed=0):
    """Four bands of 40 x 60 pixels, and their codes."""
    rows, labels = table(2400, 4, 3, seed)
    return (1000 + 20 * rows.T).astype("u2").reshape(4, 40, 60), CODES[labels].reshape(1, 40, 60)


class CpuParity:
    def test_raw_scores_equal_the_cpus_to_the_bit(self):
        for fit, missing in product((forest, boosted, bayes), (0, 0.01)):
            with self.subTest(fit=fit.__name__, missing=missing):
                rows, labels = table(20_000, 6, 5, missing=missing)
                fitted = fit(rows[:2000], labels[:2000])
                estimator = fitted if fit is bayes else convert(fitted)
                gpu, cpu = FromHost(estimator, self.device), FromHost(estimator, CPU)
                for found, expected in zip(gpu.scores(rows), cpu.scores(rows), strict=True):
                    np.testing.assert_array_equal(found, expected)
                np.testing.assert_allclose(gpu.predict(rows)[1], cpu.predict(rows)[1], atol=1e-5)

    def test_threads_go_round_again_when_pixels_outnumber_them(self):
        for features, missing in product((4, 200), (0, 0.1)):
            rows, labels = table(3000, features, 3, missing=missing)
            for estimator in (convert(forest(rows, labels, n_estimators=5)), bayes(rows, labels)):
                with patch("tesela.engine.cuda._MOST_BLOCKS", 3):
                    found = FromHost(estimator, self.device).scores(rows)[1]
                np.testing.assert_array_equal(found, FromHost(estimator, CPU).scores(rows)[1])

    def test_many_streams_share_one_engine(self):
        rows, labels = table(40_000, 4, 3)
        trees = convert(forest(rows[:900], labels[:900]))
        with ThreadPoolExecutor(8) as pool:
            parts = pool.map(FromHost(trees, self.device).scores, np.array_split(rows, 40))
        expected = FromHost(trees, CPU).scores(rows)[1]
        np.testing.assert_array_equal(np.vstack([sums for _, sums in parts]), expected)

    def test_features_equal_the_cpus_to_the_bit(self):
        values = np.random.default_rng(0).uniform(0, 120, (30, 50))
        raw = [values.astype(kind) for kind in ("u1", "i1", "u2", "i2", "i4", "i8", "f4", "f8")]
        for scaling in ([(1, 0)] * len(raw), [(2.75e-5, -0.2)] * len(raw)):
            found = scaled_bands([self.device.xp.asarray(layer) for layer in raw], scaling)
            np.testing.assert_array_equal(found.get(), scaled_bands(raw, scaling))

    def test_every_family_of_features_agrees_with_the_cpu(self):
        need(*FILE_TO_FILE, "pyproj", "numba")
        from rasterio import Affine
        from rasterio.windows import Window

        from tesela.features.plan import plan_features
        from tesela.features.recipe import MEASURES
        from tesela.features.stack import Stack
        from tesela.settings import Settings
        from tests.features.scenes import EVERYTHING, rich_scene

        settings = Settings.of(
            features=EVERYTHING.replace("indices,", ""),
            expression={"own": "-max(nir - red, 0) ** 0.5 / (2 * 3 * red) + log(red)"},
            texture_measures=list(MEASURES),
            texture_levels=6,
        )
        image = rich_scene(crs="EPSG:4326", transform=Affine(1e-4, 0, 15, 0, -1e-4, 60))
        stack, xp = Stack(*plan_features(image, settings)), self.device.xp
        patch = stack.read(Window(17, 5, 31, 23))
        chosen = np.flatnonzero(patch.valid)
        found, expected = stack.compute(patch, xp.asarray(chosen), xp), stack.compute(patch, chosen)
        for name, one, other in zip(stack.recipe.names, found.get(), expected, strict=True):
            rounds_alike = not name.startswith(("own", "slope"))  # those take log and arctan
            np.testing.assert_allclose(one, other, 0, 0 if rounds_alike else 1e-3, err_msg=name)

    def test_rows_of_any_type_and_order_are_classified_in_batches(self):
        rows, labels = table(5000, 4, 3)
        trees = convert(forest(rows, labels, n_estimators=5))
        for variant in (rows.astype(np.int16), np.asfortranarray(rows, np.float64), rows[:0]):
            with patch.dict("tesela.engine.rows._BATCH_VALUES", cuda=6000):
                on_gpu = self.device.xp.asarray(variant)
                found = predict_rows(Engine(trees, self.device), on_gpu, probabilities=True)
            expected = predict_rows(Engine(trees), variant, probabilities=True)
            np.testing.assert_array_equal(found.best.get(), expected.best)
            np.testing.assert_array_equal(look_up(CODES, found.best).get(), CODES[expected.best])
            np.testing.assert_allclose(found.probabilities.get(), expected.probabilities, atol=1e-5)

    def test_a_model_takes_and_returns_cupy_arrays(self):
        model, cupy = self.trained("rf"), self.device.xp
        rows = np.random.default_rng(0).uniform(900, 1100, (700, 4))
        codes, chances = model.predict(cupy.asarray(rows)), model.predict_proba(cupy.asarray(rows))
        assert isinstance(codes, cupy.ndarray)
        np.testing.assert_array_equal(codes.get(), model.predict(rows))
        np.testing.assert_allclose(chances.get(), model.predict_proba(rows), atol=1e-5)

    def test_maps_equal_the_cpus(self):
        for algorithm in ("rf", "xgboost", "gaussian-nb"):
            with self.subTest(algorithm=algorithm):
                model, image = self.trained(algorithm), scene(seed=1)[0]
                image[2, :20, :25] = 0  # one tile is empty, and some are in part
                write("new.tif", image)
                for device in ("cpu", "cuda"):
                    extras = {"confidence": f"{device}-c", "probabilities": f"{device}-p"}
                    extras |= {
                        n: f"{device}-{n[0]}" for n in ("margin", "entropy", "applicability")
                    }
                    options = {"device": device, "tile_size": 16, "workers": 3} | extras
                    assert tesela.classify("new.tif", model, device, **options).device == device
                np.testing.assert_array_equal(read("cuda"), read("cpu"))
                for layer in "cpmea":
                    found, expected = read(f"cuda-{layer}"), read(f"cpu-{layer}")
                    np.testing.assert_allclose(found, expected, atol=1e-5)

    def test_a_map_from_window_features_equals_the_cpus(self):
        need("pyproj", "numba")
        self.trained("rf")
        settings = {"features": "bands,context,texture", "texture_levels": 4, "cv": 0}
        model, image = (
            tesela.train("image.tif", "labels.tif", device="cpu", **settings),
            scene(1)[0],
        )
        image[2, :35, :33] = 0
        for device, tile in (("cpu", 64), ("cuda", 30)):
            tesela.classify(write("new.tif", image), model, device, device=device, tile_size=tile)
        np.testing.assert_array_equal(read("cuda"), read("cpu"))

    def test_a_lazy_map_equals_the_cpus(self):
        need("xarray", "odc")
        model = self.trained("rf")
        found, expected = (model.classify("image.tif", device=name) for name in ("cuda", "cpu"))
        np.testing.assert_array_equal(found, expected)

    def trained(self, algorithm):
        """A model of image.tif, in a working folder of its own."""
        need(*FILE_TO_FILE, *(("xgboost", "treelite") if algorithm == "xgboost" else ()))
        self.enterContext(chdir(self.enterContext(TemporaryDirectory())))
        files = map(write, ("image.tif", "labels.tif"), scene())
        return tesela.train(*files, algorithm=algorithm, device="cpu", cv=0)
