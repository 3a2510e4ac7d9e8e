"""Each family of features on one thread, beside the usual way to compute it."""

import shutil
import subprocess
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from rasterio.crs import CRS
from scipy.ndimage import uniform_filter

from benchmarks.data import Data
from benchmarks.timing import print_row, seconds
from tesela.budget import Budget
from tesela.features.plan import plan_features
from tesela.features.stack import Stack
from tesela.scene.bands import Band
from tesela.scene.grid import Grid
from tesela.scene.opening import open_scene
from tesela.scene.scene import Scene
from tesela.settings import Settings

_SIDE = 3072
_SERIES_SIDE, _DATES, _CLOUDY = 512, 36, 0.4
_LOOPED_SIDE = 48  # a peer that loops over pixels in Python is timed on this corner, and scaled up
_ROLES = ("blue", "green", "red", "nir")


@dataclass(frozen=True, eq=False)
class _Memory:
    values: np.ndarray

    @property
    def block(self) -> tuple[int, int]:
        return 1, self.values.shape[-1]

    def read(self, layers: list[int], window) -> tuple[list[np.ndarray], None]:
        return [self.values[layer][window.toslices()] for layer in layers], None


def time_features(data: Data, folder: Path) -> None:
    bands = data.enlarged(_SIDE).bands
    bands = bands[np.arange(len(_ROLES)) % len(bands)]
    scene = _scene(bands, [{"name": role, "role": role} for role in _ROLES])
    _time_indices(scene, bands)
    _time_context(scene, bands[-1])
    _time_texture(scene, bands[-1])
    _time_terrain(data, bands[-1], folder)
    _time_series(bands[-1])


def _scene(values: np.ndarray, traits: list[dict]) -> Scene:
    grid = Grid(CRS.from_epsg(32612), rasterio.Affine(30, 0, 3e5, 0, -30, 4.2e6), *values.shape[1:])
    band = partial(Band, _Memory(values), origin="memory", dtype=values.dtype, may_have_fill=False)
    return Scene(grid, tuple(band(layer, **each) for layer, each in enumerate(traits)))


def _own(scene: Scene, write=lambda values, window: None, **settings: object) -> float:
    """Tile by tile with halos and masks, as in classifying."""
    stack = Stack(*plan_features(scene, Settings.of(**settings)))
    shape = stack.tile_shape(Budget.of(Settings.of(workers=1)), 0, 2**22)

    def work() -> None:
        for window in scene.grid.windows(shape):
            write(stack.compute(stack.read(window)), window)

    return seconds(work)


def _time_indices(scene: Scene, bands: np.ndarray) -> None:
    def usual(bands):
        blue, green, red, nir = bands.astype(np.float32)
        return [
            (nir - red) / (nir + red),
            (green - nir) / (green + nir),
            (green - red) / (green + red),
            (nir - (green - (blue - red))) / (nir + (green - (blue - red))),
        ]

    def with_numpy():
        return np.stack([np.where(np.isfinite(index), index, np.nan) for index in usual(bands)])

    def with_xarray():
        indices = (index.drop_vars("band", errors="ignore") for index in usual(xr.DataArray(bands)))
        return xr.concat([index.where(np.isfinite(index)) for index in indices], "index")

    peers = {"NumPy": seconds(with_numpy), "xarray": seconds(with_xarray)}
    own = _own(scene, features="ndvi,ndwi,ngrdi,gari")
    print_row(f"Features, 4 indices of {_SIDE} x {_SIDE} pixels", own, peers)


def _time_context(scene: Scene, band: np.ndarray) -> None:
    def with_scipy(sizes):
        values = band.astype(np.float64)
        squares = values**2
        for size in sizes:
            mean = uniform_filter(values, size)
            np.sqrt(np.maximum(uniform_filter(squares, size) - mean**2, 0))

    for sizes in ([3, 9, 27], [101]):
        own = _own(scene, features="context", context_of="nir", windows=sizes)
        work = f"Features, mean and deviation of one band in windows of {str(sizes)[1:-1]}"
        print_row(work, own, {"SciPy": seconds(partial(with_scipy, sizes))})


def _time_texture(scene: Scene, band: np.ndarray) -> None:
    from skimage.feature import graycomatrix, graycoprops

    settings = Settings.of()
    (size,), levels = settings.texture_windows, settings.texture_levels
    grey = np.digitize(band, np.linspace(*np.quantile(band, [0.01, 0.99]), levels + 1)[1:-1])

    def with_skimage():
        for y, x in np.ndindex(_LOOPED_SIDE, _LOOPED_SIDE):
            window = grey[y : y + size, x : x + size]
            matrix = graycomatrix(window, [1], np.arange(4) * np.pi / 4, levels, symmetric=True)
            for measure in settings.texture_measures:
                graycoprops(matrix.sum(axis=3, keepdims=True), measure)

    side = _SIDE // 3
    own = _own(
        replace(scene, grid=replace(scene.grid, height=side, width=side)), features="texture"
    )
    peers = {"scikit-image, scaled up": seconds(with_skimage) * (side / _LOOPED_SIDE) ** 2}
    print_row(f"Features, 4 GLCM measures of {side} x {side} pixels", own, peers)


def _time_terrain(data: Data, band: np.ndarray, folder: Path) -> None:
    """Both sides read and write uncompressed GeoTIFFs."""
    heights = uniform_filter(band.astype(np.float32), 9) / 10
    grid = _scene(heights[None], [{}]).grid
    profile = {"crs": grid.crs, "transform": grid.transform, "dtype": "float32"}
    create = partial(rasterio.open, mode="w", width=_SIDE, height=_SIDE, **profile)
    with create(dem := folder / "dem.tif", count=1) as dataset:
        dataset.write(heights, 1)
    scene = open_scene(Settings.of(image=dem))
    scene = replace(scene, bands=(replace(scene.bands[0], role="elevation"),))

    def write(values, window):
        with rasterio.open(folder / "terrain.tif", "r+") as dataset:
            dataset.write(values[1:].reshape(-1, window.height, window.width), window=window)

    def with_gdaldem():
        for mode in ("slope", "aspect", "TPI"):
            command = ["gdaldem", mode, "-q", "-compute_edges", dem, folder / f"{mode}.tif"]
            subprocess.run(command, check=True)

    create(folder / "terrain.tif", count=4, interleave="band").close()
    own = _own(scene, write, features="terrain", windows=3)
    peers = {"gdaldem": seconds(with_gdaldem)} if shutil.which("gdaldem") else {}
    print_row("Features, slope, aspect and position index, file to file", own, peers)


def _time_series(band: np.ndarray) -> None:
    random = np.random.default_rng(0)
    days = np.sort(random.choice(365, _DATES, replace=False))
    dates = [datetime(2021, 1, 1) + timedelta(int(day)) for day in days]
    season = np.sin(days * np.pi / 365)[:, None, None]
    values = (band[:_SERIES_SIDE, :_SERIES_SIDE] * season).astype(np.float32)
    values += random.normal(0, values.std() / 10, values.shape)
    clouds = uniform_filter(random.random(values.shape), (1, 41, 41))
    values[clouds < np.quantile(clouds, _CLOUDY)] = np.nan
    scene = _scene(values, [{"name": "ndvi", "date": date} for date in dates])
    cube = xr.DataArray(values, {"time": dates}, ("time", "y", "x"))
    corner, scale = cube[:, :_LOOPED_SIDE, :_LOOPED_SIDE], (_SERIES_SIDE / _LOOPED_SIDE) ** 2

    def with_batched_solve():
        angles = np.outer(days, [1, 2]) * 2 * np.pi / 365.25
        waves = np.column_stack([np.ones(_DATES), np.cos(angles), np.sin(angles)])
        by_pixel = values.reshape(_DATES, -1).T
        normal = np.isfinite(by_pixel) @ (waves[:, :, None] * waves[:, None]).reshape(_DATES, -1)
        np.linalg.solve(normal.reshape(-1, 5, 5), (np.nan_to_num(by_pixel) @ waves)[..., None])

    def filled():
        return corner.interpolate_na("time").interp(
            time=xr.date_range(dates[0], dates[-1], freq="30D")
        )

    shares = [0.1, 0.25, 0.5, 0.75, 0.9]
    families = {
        "percentiles": {
            "xarray, scaled up": scale * seconds(lambda: corner.quantile(shares, "time"))
        },
        "composites": {"xarray": seconds(lambda: cube.groupby("time.quarter").median())},
        "gapfill": {"xarray, scaled up": scale * seconds(filled)},
        "harmonics": {"NumPy": seconds(with_batched_solve)},
    }
    for family, peers in families.items():
        work = f"Features, {family} of {_DATES} dates of {_SERIES_SIDE} x {_SERIES_SIDE} pixels"
        print_row(work, _own(scene, features=family), peers)
