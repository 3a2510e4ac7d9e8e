"""Small synthetic files. The standard scene is three vertical stripes, each of one class."""

import geopandas
import numpy as np
import rasterio
import shapely
from affine import Affine

CRS = "EPSG:32633"
TRANSFORM = Affine(10, 0, 500_000, 0, -10, 5_000_000)
ROWS, COLUMNS = 40, 60
STRIPE = np.tile(np.arange(COLUMNS) // 20, (ROWS, 1))


def striped(bands=4, dtype="uint16", noise=3, seed=0):
    """Bands in which the stripes are easy to tell apart, and no two bands are alike."""
    means = 40 + 50 * ((STRIPE + np.arange(bands)[:, None, None]) % 3)
    values = means + np.random.default_rng(seed).normal(0, noise, means.shape)
    return values.clip(1, 250).astype(dtype)


def write_raster(path, values, names=None, **profile):
    values = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    count, height, width = values.shape
    profile = {"driver": "GTiff", "crs": CRS, "transform": TRANSFORM} | profile
    with rasterio.open(
        path, "w", count=count, height=height, width=width, dtype=values.dtype, **profile
    ) as dataset:
        dataset.write(values)
        if names:
            dataset.descriptions = names
    return str(path)


def read(path, band=1):
    with rasterio.open(path) as dataset:
        return dataset.read(band)


def damage_a_strip(path):
    with rasterio.open(path) as dataset:
        offset = int(dataset.get_tag_item("BLOCK_OFFSET_0_19", "TIFF", bidx=1))
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 50)


def block(left, top, right, bottom):
    """The polygon around these pixel edges."""
    return shapely.box(*TRANSFORM @ (left, bottom), *TRANSFORM @ (right, top))


def centre(column, row):
    return shapely.Point(TRANSFORM @ (column + 0.5, row + 0.5))


PATCHES = [block(2, 2, 12, 12), block(22, 2, 32, 12), block(42, 2, 52, 12)]


def write_vector(path, geometries=PATCHES, crs=CRS, to_crs=None, **columns):
    frame = geopandas.GeoDataFrame(columns, geometry=list(geometries), crs=crs)
    (frame.to_crs(to_crs) if to_crs else frame).to_file(path)
    return str(path)


def standard_job(classes=(1, 2, 3)):
    """Write image.tif and labels.gpkg into the working folder."""
    write_raster("image.tif", striped())
    write_vector("labels.gpkg", **{"class": list(classes)})
    return "image.tif", "labels.gpkg"
