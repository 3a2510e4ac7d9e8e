"""The pixels that benchmarks train on and classify."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from benchmarks.models import SAMPLES

_NOISE = 0.03  # of each band's deviation


@dataclass(frozen=True)
class Data:
    bands: np.ndarray  # (bands, rows, columns), as stored
    valid: np.ndarray
    sample: tuple[np.ndarray, np.ndarray]  # the rows and columns of the training pixels
    classes: np.ndarray  # and their classes, from 0

    @classmethod
    def read(
        cls, image: list[str], labels: str, field: str | None, samples: int | None = SAMPLES
    ) -> "Data":
        """Training pixels are a plain random draw, so classes keep their natural shares."""
        import tesela
        from tesela.labels.opening import open_labels

        scene = tesela.open_scene(image)
        (whole,) = scene.grid.windows(scene.grid.shape)
        pixels = scene.read(whole)
        marks = open_labels(labels, scene.grid, field).marks(whole)
        usable = np.flatnonzero(pixels.valid[marks.row, marks.column])
        drawn = np.random.default_rng(0).permutation(usable)[:samples]
        classes = np.unique(marks.code[drawn], return_inverse=True)[1]
        return cls(
            np.stack(pixels.raw), pixels.valid, (marks.row[drawn], marks.column[drawn]), classes
        )

    @classmethod
    def synthetic(cls, side: int = 1024) -> "Data":
        """Four correlated 16-bit bands, and eight noisy classes of unequal size."""
        random = np.random.default_rng(0)
        fields = uniform_filter(random.standard_normal((3, side, side)), (1, 9, 9)) * 9
        bands = (
            np.tensordot(random.uniform((0.7, -0.3, -0.3), (2, 1, 1), (4, 3)), fields, 1) * 900
            + 12_000
        )
        sample = tuple(random.integers(0, side, (2, SAMPLES)))
        signal = (fields[0] + fields[1] ** 2 / 2)[sample] + random.normal(0, 0.4, SAMPLES)
        edges = np.quantile(signal, [0.005, 0.02, 0.09, 0.59, 0.98, 0.99, 0.995])
        valid = np.ones((side, side), bool)
        return cls(bands.astype(np.uint16), valid, sample, np.searchsorted(edges, signal))

    def features(self, windows: tuple[int, ...] = ()) -> np.ndarray:
        """The bands and, as context, their means and deviations in these windows."""
        bands = np.where(self.valid, self.bands, 0).astype(np.float64)
        layers = [bands]
        for side in windows:
            mean, square = (uniform_filter(x, (1, side, side)) for x in (bands, bands**2))
            layers += [mean, np.sqrt(np.maximum(square - mean**2, 0))]
        return np.concatenate(layers, dtype=np.float32)

    def stored_as(self, dtype: type) -> "Data":
        """Stretched to bytes, or as floats with noise, so that no two values are alike."""
        low, high = np.percentile(self.bands[:, self.valid], (0.1, 99.9), axis=1)[..., None, None]
        noise = np.random.default_rng(0).normal(0, 1e-3, self.bands.shape)
        shares = ((self.bands - low) / (high - low)).clip(0, 1)
        return replace(
            self, bands=(shares * 255 if dtype is np.uint8 else shares + noise).astype(dtype)
        )

    def with_classes(self, count: int) -> "Data":
        """The commonest classes and the rest, or the largest class split in two again and again."""
        by_size = np.argsort(np.argsort(-np.bincount(self.classes)))
        classes, random = by_size[self.classes].clip(max=count - 1), np.random.default_rng(0)
        for new in range(classes.max() + 1, count):
            own = np.flatnonzero(classes == np.bincount(classes).argmax())
            values = self.bands[new % len(self.bands), *self.sample][own].astype(float)
            values += random.normal(0, 0.3 * values.std(), len(own))
            classes[own[values > np.median(values)]] = new
        return replace(self, classes=classes)

    def with_ratios(self) -> "Data":
        bands = np.where(self.valid, self.bands, 1).astype(np.float32)
        others = np.roll(bands, 1, axis=0)
        return replace(self, bands=np.concatenate([bands, (bands - others) / (bands + others)]))

    def clear(self) -> np.ndarray:
        """Where there is no cloud, of many small ones that hide 40 % of the image."""
        height, width = self.valid.shape
        noise = uniform_filter(
            np.random.default_rng(0).random((height // 8 + 1, width // 8 + 1)), 5
        )
        return (noise > np.quantile(noise, 0.4)).repeat(8, 0).repeat(8, 1)[:height, :width]

    def training(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ascontiguousarray(features[:, *self.sample].T), self.classes

    def enlarged(self, side: int) -> "Data":
        """The image mirrored out to side x side pixels, with noise so that no pixel repeats."""
        random = np.random.default_rng(0)
        rows, columns = (np.flatnonzero(self.valid.any(axis=axis)) for axis in (1, 0))
        core = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        large = np.empty((len(self.bands), side, side), self.bands.dtype)
        for out, band in zip(large, self.bands, strict=True):
            known = band[self.valid]
            filled = np.where(self.valid, band, np.median(known))[core].astype(np.float32)
            padding = [(0, max(side - length, 0)) for length in filled.shape]
            values = np.pad(filled, padding, "symmetric")[:side, :side]
            values += random.standard_normal(values.shape, np.float32) * (_NOISE * known.std())
            values = values if band.dtype.kind == "f" else values.round()
            out[:] = values.clip(known.min(), known.max())
        return replace(self, bands=large, valid=np.ones((side, side), bool))

    def write(self, path: Path, nodata: int | None = None) -> Path:
        import rasterio

        count, height, width = self.bands.shape
        place = "EPSG:32612", rasterio.Affine(30, 0, 300_000, 0, -30, 4_200_000)
        layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "photometric": "minisblack"}
        profile = width, height, count, *place, self.bands.dtype, nodata
        with rasterio.open(path, "w", "GTiff", *profile, compress="deflate", **layout) as dataset:
            dataset.write(self.bands)
        return path
