"""Raster files as bands."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window

from tesela.fingerprint import fingerprint
from tesela.paths import file_name
from tesela.scene.bands import Band, Layers
from tesela.scene.cells import Cells
from tesela.scene.gaps import unwritten
from tesela.scene.grid import Grid
from tesela.scene.members import stored_in
from tesela.scene.rasters import dtypes_of, open_raster
from tesela.scene.remote import is_remote
from tesela.scene.strips import Decoded, WholeFile

_SCAN_PIXELS = 2**20


@dataclass(frozen=True)
class RasterFile:
    """Opened anew for every read, so threads share nothing and GDAL's cache is freed."""

    path: str
    block: tuple[int, int]
    masked_layers: tuple[int, ...] = ()  # layers whose GDAL mask band must be read
    alpha: int | None = None
    is_slow: bool = False  # to decode or to fetch
    unpack: Callable[[], str] | None = None  # gives a plain copy of a compressed archive's member
    whole: WholeFile | None = field(default=None, compare=False)
    cells: Cells | None = field(default=None, compare=False)  # if it is compressed
    step: int = 1  # reads give one pixel in so many each way, from overviews if there are any

    def fingerprint(self) -> str | None:
        files = stored_in(self.path)
        return fingerprint(files, (self.path, self.masked_layers, self.alpha)) if files else None

    def unwritten(self, windows: Sequence[Window]) -> np.ndarray:
        with open_raster(self.path) as dataset:
            return unwritten(dataset, windows) & (not self.masked_layers)

    def read(self, layers: Sequence[int], window: Window) -> Layers:
        if self.cells and self.step == 1 and self.cells.straddled_by(window):
            return replace(self.cells, source=self).read(layers, window)
        if not self.whole:
            return self._decode(layers, window)
        raw, mask = self.whole.decoded(lambda: self._decode(None, None))
        here = window.round_offsets().round_lengths().toslices()
        return raw[list(layers), *here], None if mask is None else mask[here].copy()

    def _decode(self, layers: Sequence[int] | None, window: Window | None) -> Decoded:
        part: dict[str, object] = {"window": window}
        if window and self.step > 1:
            part["out_shape"] = -(-window.height // self.step), -(-window.width // self.step)
        with open_raster(self.unpack() if self.unpack else self.path) as dataset:
            layers = range(dataset.count) if layers is None else layers
            indexes = [layer + 1 for layer in layers]
            if len({dataset.dtypes[layer] for layer in layers}) == 1:
                raw = dataset.read(indexes, **part)
            else:
                raw = [dataset.read(index, **part) for index in indexes]
            masks = [dataset.read_masks(layer + 1, **part) for layer in self.masked_layers]
            if self.alpha is not None:
                masks.append(dataset.read(self.alpha + 1, **part))
        return raw, np.all(masks, axis=0) if masks else None


def open_files(paths: Sequence[str], named_bands: int | None) -> tuple[Grid, list[Band]]:
    """The first file's grid, and the bands of all, each of which knows its own.

    A layer tagged as alpha is a band if the user has named as many bands as there are layers.
    """
    files = [open_file(path) for path in paths]
    if named_bands and named_bands > sum(map(len, files)):
        with_alpha = [open_file(path, may_have_alpha=False) for path in paths]
        files = with_alpha if named_bands == sum(map(len, with_alpha)) else files
    bands = [
        replace(band, file_tag=tag if len(found) == 1 else f"{tag}:{band.layer + 1}")
        for found, tag in zip(files, file_tags(paths), strict=True)
        for band in found
    ]
    assert bands[0].native
    return bands[0].native, bands


def open_file(path: str, may_have_alpha: bool = True) -> list[Band]:
    with open_raster(path) as dataset:
        return _bands(_source(path, dataset, may_have_alpha), dataset)


def _source(path: str, dataset: DatasetReader, may_have_alpha: bool) -> RasterFile:
    flags = [set(layer_flags) for layer_flags in dataset.mask_flag_enums]
    own = tuple(layer for layer, found in enumerate(flags) if not found)
    shared = (0,) if flags[0] == {MaskFlags.per_dataset} else ()
    tagged = dataset.count > 1 and dataset.colorinterp[-1] == ColorInterp.alpha
    is_alpha = may_have_alpha and tagged and _is_on_or_off(dataset, dataset.count)
    alpha = dataset.count - 1 if is_alpha else None
    whole = WholeFile.if_needed(path, dataset)
    file = RasterFile(
        path,
        (1, 1) if whole else dataset.block_shapes[0],
        own + shared,
        alpha,
        "JP2" in dataset.driver or is_remote(path),
        whole=whole,
    )
    cells = Cells(file, Grid.of(dataset)) if dataset.compression and not whole else None
    return replace(file, cells=cells)


def _is_on_or_off(dataset: DatasetReader, index: int) -> bool:
    """GDAL tags the fourth band of any 8-bit file as alpha, even when it holds near infrared."""
    dtype = np.dtype(dataset.dtypes[index - 1])
    opaque = np.iinfo(dtype).max if dtype.kind == "u" else 255
    rows = max(_SCAN_PIXELS // dataset.width, dataset.block_shapes[0][0])
    for window in Grid.of(dataset).windows((rows, dataset.width)):
        values = dataset.read(index, window=window)
        if not ((values == 0) | (values == opaque)).all():
            return False
    return True


def _bands(source: RasterFile, dataset: DatasetReader) -> list[Band]:
    name, grid = file_name(source.path), Grid.of(dataset)
    masked = bool(source.masked_layers) or source.alpha is not None
    # rasterio builds each of these anew whenever it is asked.
    dtypes, nodata, names = dtypes_of(dataset), dataset.nodatavals, dataset.descriptions
    scales, offsets, kinds = dataset.scales, dataset.offsets, dataset.colorinterp
    return [
        Band(
            source=source,
            layer=layer,
            origin=f"band {layer + 1} of {name}" if dataset.count > 1 else name,
            dtype=dtypes[layer],
            name=names[layer] or None,
            nodata=nodata[layer],
            may_have_fill=not masked and nodata[layer] is None,
            scale=scales[layer],
            offset=offsets[layer],
            categorical=kinds[layer] == ColorInterp.palette and not _is_grey(dataset, layer),
            native=grid,
        )
        for layer in range(dataset.count)
        if layer != source.alpha
    ]


def _is_grey(dataset: DatasetReader, layer: int) -> bool:
    """Some software saves a plain 8-bit band with a ramp of greys, which is no sign of codes."""
    return dataset.dtypes[layer] == "uint8" and all(
        colour[:3] == (value,) * 3 for value, colour in dataset.colormap(layer + 1).items()
    )


def file_tags(paths: Sequence[str]) -> list[str]:
    """The files' names less the words that all start or end with: 'b2' from 'scene_B2.tif'."""
    names = [re.findall(r"[^\W_]+", file_name(path).casefold()) for path in paths]
    before, after = _shared_start(names), _shared_start([words[::-1] for words in names])
    return ["_".join(words[before : len(words) - after]) for words in names]


def _shared_start(names: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))
