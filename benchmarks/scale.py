"""Large jobs: their memory, empty ground, and what a kill costs."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks.data import Data
from benchmarks.timing import print_row, run_tesela, seconds
from tesela.fingerprint import fingerprint
from tesela.mapping.blocks import BLOCK

_BANDS, _PATCH = 6, 1024
_TILED = {"tiled": True, "blockxsize": BLOCK, "blockysize": BLOCK}
_CHEAP = "--algorithm", "gaussian-nb", "--cv", 0, "--overwrite"


def time_scale(data: Data, folder: Path, side: int = 13_000) -> None:
    """The model is cheap, so that reading and writing count for as much as they can."""
    import tesela

    bands = np.resize(data.enlarged(_PATCH).bands, (_BANDS, _PATCH, _PATCH)).astype(np.uint16)
    edges = np.quantile(bands[0], np.arange(1, 8) / 8)
    classes = np.searchsorted(edges, bands[:1]).astype(np.uint8) + 1
    image, labels, model = folder / "scale.tif", folder / "labels.tif", folder / "scale.tesela"
    classify = "classify", image, "--model", model, "-o", folder / "map.tif", "--overwrite"
    chances = *classify, "--probabilities", folder / "chances.tif"

    def measure(side: int) -> dict[str, tuple[float, float]]:
        _repeated(labels, classes, side, **_TILED)
        _repeated(image, bands, side, **_TILED)
        found = {
            "Train on a label raster": _run(
                "train", image, "--labels", labels, "-o", model, *_CHEAP
            )
        }
        found |= {"Classify": _run(*classify), "With 8 probabilities": _run(*chances)}
        _repeated(image, bands, side)
        return found | {"Classify a striped file": _run(*classify)}

    measure(_PATCH)  # compiles the kernels
    tenth, whole = measure(round(side / 10**0.5)), measure(side)
    for work, (elapsed, peak) in whole.items():
        time_ratio, peak_ratio = np.divide(whole[work], tenth[work])
        note = f", {peak:.0f} MB; {time_ratio:.1f}x and {peak_ratio:.2f}x those of a tenth"
        print_row(f"{work}, {side:,} x {side:,} x {_BANDS}", elapsed, {}, note)

    expected, undisturbed = (folder / "map.tif").read_bytes(), whole["Classify a striped file"][0]
    identity = seconds(
        lambda: fingerprint([], (tesela.open_scene(image), tesela.load_model(model)))
    )
    print_row("Fingerprint that job", identity, {}, f", {identity / undisturbed:.1%} of it")
    _kill_after(undisturbed * 0.7, *classify)
    resumed = _run(*classify)[0]
    assert (folder / "map.tif").read_bytes() == expected
    print_row("Resume it after a kill at 70 %", resumed, {"afresh": undisturbed})

    _repeated(image, bands, 4 * _PATCH, **_TILED)
    dense = _run(*classify)[0]
    _repeated(image, bands, 100_000, step=100_000 // 4, **_TILED)
    elapsed, peak = _run(*classify)
    work = "Classify 16 patches in a sparse 100,000 x 100,000"
    print_row(work, elapsed, {"side by side": dense}, f", {peak:.0f} MB")


def _run(*arguments: object) -> tuple[float, float]:
    return run_tesela(*arguments, repeats=1)


def _kill_after(delay: float, *arguments: object) -> None:
    command = [sys.executable, "-m", "tesela", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        time.sleep(delay)
        job.kill()


def _repeated(path: Path, patch: np.ndarray, side: int, step: int = _PATCH, **layout: int) -> None:
    """Uncompressed, since it is quicker to make."""
    place = "EPSG:32612", rasterio.Affine(10, 0, 300_000, 0, -10, 4_200_000)
    profile = side, side, len(patch), *place, patch.dtype, 0
    with rasterio.open(path, "w", "GTiff", *profile, sparse_ok=True, **layout) as dataset:
        for top in range(0, side, step):
            for left in range(0, side, step):
                part = patch[:, : side - top, : side - left]
                dataset.write(part, window=Window(left, top, part.shape[2], part.shape[1]))
