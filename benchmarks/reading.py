"""Reading products tile by tile, beside GDAL's bare decoding of the same files."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

import tesela
from benchmarks.timing import print_row, seconds
from tesela.budget import Budget
from tesela.scene.rasters import gdal_settings
from tesela.tiles import run_tiles

_SENTINEL = {"B02": 10, "B03": 10, "B04": 10, "B08": 10, "B05": 20, "B11": 20, "B12": 20, "B01": 60}
_JP2 = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}  # in blocks of 1024
_COG = {"driver": "GTiff", "tiled": True, "compress": "deflate", "predictor": 2}
_ALL = slice(None)
_BYTES_BESIDE_READING = 128  # for each pixel of a tile, much as in classifying


def time_reading(folder: Path, side: int = 3072) -> None:
    """Tesela also opens the product, puts its bands on one grid and masks them."""
    safe = _write_safe(folder / "S2.SAFE", side)
    landsat = _write_landsat(folder / "LC08", 2 * side)  # much quicker to write and to decode
    for name, product, used in (
        ("Sentinel-2 L2A, 8 bands at 10, 20 and 60 m", safe, _ALL),
        ("Sentinel-2 L2A, 3 of its bands", safe, slice(1, 4)),
        ("Sentinel-2 L2A, zipped", _zipped(safe, zipfile.ZIP_STORED), _ALL),
        ("Sentinel-2 L2A, zipped with compression", _zipped(safe, zipfile.ZIP_DEFLATED), _ALL),
        ("Landsat Level-2, 6 bands", landsat, _ALL),
    ):
        files = _files(product, landsat if product == landsat else safe, used)
        with gdal_settings():
            bare = seconds(partial(_decode, files))
            own = seconds(partial(_read_tiles, product, used))
        rows, columns = tesela.open_scene(product).grid.shape
        print_row(f"Reading {name}, {rows} x {columns}", own, {"GDAL": bare})


def _read_tiles(product: Path, used: slice) -> None:
    scene = tesela.open_scene(product)
    scene, budget = replace(scene, bands=scene.bands[used]), Budget(1, 192 * 2**20)
    pixel_bytes = scene.pixel_bytes + _BYTES_BESIDE_READING
    shape = budget.tile_shape(scene.grid.shape, scene.block, pixel_bytes, 2**22)
    run_tiles(lambda window: scene.read(window).valid.any(), scene.grid.windows(shape), budget)


def _decode(files: list[str]) -> None:
    for file in files:
        with rasterio.open(file) as dataset:
            dataset.read()


def _files(product: Path, folder: Path, used: slice) -> list[str]:
    """Those of the bands in use, and of the cloud mask."""
    names = [band.origin for band in tesela.open_scene(folder).bands[used]]
    names += [file.name for file in folder.iterdir() if "SCL" in file.name or "QA" in file.name]
    top = folder if product == folder else f"/vsizip/{product}/{folder.name}"
    return [f"{top}/{name}" for name in names]


def _write(path: Path, side: int, metres: int, codes: list[int], options: dict) -> None:
    """Fields with sensor noise; or, given codes, patches of them."""
    random = np.random.default_rng(list(path.name.encode()))
    patches = random.choice(codes or np.arange(1500, 5000), (-(-side // 32),) * 2)
    values = patches.repeat(32, 0).repeat(32, 1)[:side, :side]
    values = values if codes else values + random.integers(0, 100, values.shape)
    place = {"crs": "EPSG:32633", "transform": Affine(metres, 0, 3e5, 0, -metres, 5e6)}
    dtype = "uint8" if values.max() < 256 else "uint16"
    with rasterio.open(
        path, "w", width=side, height=side, count=1, dtype=dtype, **place, **options
    ) as file:
        file.write(values.astype(dtype), 1)


def _write_safe(folder: Path, side: int) -> Path:
    folder.mkdir()
    listed = ""
    for band, metres in (_SENTINEL | {"SCL": 20}).items():
        codes = [4, 5, 6, 9] if band == "SCL" else []
        _write(folder / f"T33_{band}_{metres}m.jp2", side * 10 // metres, metres, codes, _JP2)
        listed += f"<IMAGE_FILE>T33_{band}_{metres}m</IMAGE_FILE>"
    (folder / "MTD_MSIL2A.xml").write_text(
        f"<Product><PRODUCT_START_TIME>2021-06-01T10:00:00Z</PRODUCT_START_TIME>{listed}"
        "<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE></Product>"
    )
    return folder


def _zipped(folder: Path, compression: int) -> Path:
    path = folder.with_name(f"S2_{compression}.zip")
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for file in folder.iterdir():
            archive.write(file, file.relative_to(folder.parent))
    return path


def _write_landsat(folder: Path, side: int) -> Path:
    folder.mkdir()
    _write(folder / "QA_PIXEL.TIF", side, 30, [21824, 21824, 21952, 22280], _COG)
    lines = [
        "GROUP = LEVEL2_PARAMETERS\nSPACECRAFT_ID = LANDSAT_8\nSENSOR_ID = OLI_TIRS",
        "DATE_ACQUIRED = 2021-06-01\nSCENE_CENTER_TIME = 10:00:00Z\nSUN_ELEVATION = 60",
        "FILE_NAME_QUALITY_L1_PIXEL = QA_PIXEL.TIF",
    ]
    for n in range(2, 8):
        _write(folder / f"SR_B{n}.TIF", side, 30, [], _COG)
        lines += [f"FILE_NAME_BAND_{n} = SR_B{n}.TIF", f"REFLECTANCE_MULT_BAND_{n} = 2.75e-05"]
        lines += [f"REFLECTANCE_ADD_BAND_{n} = -0.2"]
    (folder / "LC08_MTL.txt").write_text("\n".join(lines))
    return folder
