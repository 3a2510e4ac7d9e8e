"""Replace each value by its bin: the count of its feature's thresholds that lie below it."""

from typing import NamedTuple

import numpy as np

from tesela.engine.cpu.jit import at, kernel, step
from tesela.engine.cpu.masks import LANES, PACKET, aligned_zeros
from tesela.engine.cpu.order import Keys
from tesela.engine.cpu.vectors import count_below

RUN = 8 * PACKET  # pixels binned a column at a time, while its thresholds are in cache
_SPARE_BUCKETS = 512  # beyond one for each edge
_PEEK = 8  # edges that `count_below` compares at once


class Pixels(NamedTuple):
    """A (features, pixels) array in either order, as one type that is compiled for once."""

    flat: np.ndarray
    feature_step: int
    pixel_step: int
    values: np.ndarray  # (RUN,) working memory for one column
    run: np.ndarray  # (columns, RUN) the latest bins, padded to spread the rows over the cache

    @classmethod
    def of(cls, features: np.ndarray, bins: "Bins") -> "Pixels":
        feature_step, pixel_step = (stride // features.itemsize for stride in features.strides)
        flat = features.ravel("K").view()
        flat.flags.writeable = False
        run = aligned_zeros(len(bins.feature), RUN + LANES)
        return cls(flat, feature_step, pixel_step, np.empty(RUN, np.float32), run)


class Bins(NamedTuple):
    """Every column's thresholds, with evenly spaced buckets that say where to start looking."""

    feature: np.ndarray  # (columns,)
    edge_start: np.ndarray  # (columns + 1,)
    edges: np.ndarray  # each column's thresholds, then _PEEK + 1 infinities
    origin: np.ndarray  # (columns,) where bucket 0 begins
    density: np.ndarray  # (columns,) buckets per unit of the feature
    bucket_start: np.ndarray  # (columns + 1,) each column's buckets end with one for NaN
    edges_before: np.ndarray  # for each bucket, the count of edges in earlier buckets

    @classmethod
    def from_edges(cls, edges_by_feature: dict[int, np.ndarray]) -> "Bins":
        padded, before = [np.empty(0, np.float32)], [np.empty(0, np.uint32)]
        origin, density = np.zeros((2, len(edges_by_feature)))
        for column, edges in enumerate(edges_by_feature.values()):
            count = len(edges) + _SPARE_BUCKETS
            finite = edges[np.isfinite(edges)].astype(np.float64)
            low, high = (finite[0], finite[-1]) if len(finite) > 1 else (0.0, 1.0)
            origin[column], density[column] = low, count / (high - low)
            bucket = np.clip((edges.astype(np.float64) - low) * density[column], 0, count - 1)
            filled = np.bincount(bucket.astype(np.intp), minlength=count)
            before.append(np.append(np.cumsum(filled) - filled, len(edges) + 1).astype(np.uint32))
            padded.append(np.append(edges, np.full(_PEEK + 1, np.inf, np.float32)))
        return cls(
            feature=np.array(list(edges_by_feature), np.int64),
            edge_start=np.cumsum([len(part) for part in padded]),
            edges=np.concatenate(padded),
            origin=origin,
            density=density,
            bucket_start=np.cumsum([len(part) for part in before]),
            edges_before=np.concatenate(before),
        )


@kernel
def bin_pixels(
    bins: Bins, keys: Keys, pixels: Pixels, out: np.ndarray, out_keys: np.ndarray
) -> None:
    """Bin all pixels into (pixels, columns), and give them (columns, pixels) keys to sort by."""
    run = pixels.run
    for start in range(0, len(out), RUN):
        count = min(RUN, len(out) - start)
        bin_run(bins, pixels, start, count)
        for column in range(len(run)):
            key, column_keys = keys.key[keys.start[column] :], out_keys[column, start:]
            for i in range(count):
                column_keys[at(i)] = key[np.uint32(run[at(column), at(i)])]
        for i in range(count):
            for column in range(len(run)):
                out[at(start + i), at(column)] = run[at(column), at(i)]


@step
def bin_run(bins: Bins, pixels: Pixels, start: int, count: int) -> None:
    """Bin `count` pixels into `pixels.run`. NaN and infinity get the top bin."""
    values = pixels.values
    for column in range(len(bins.feature)):
        first = bins.feature[column] * pixels.feature_step + start * pixels.pixel_step
        for i in range(count):
            values[at(i)] = pixels.flat[at(first + i * pixels.pixel_step)]
        edges = bins.edges[bins.edge_start[column] : bins.edge_start[column + 1]]
        before = bins.edges_before[bins.bucket_start[column] : bins.bucket_start[column + 1]]
        origin, density, found = bins.origin[column], bins.density[column], pixels.run[column]
        for i in range(count):  # a loop of its own, which runs as vector code
            bucket = min(max((values[at(i)] - origin) * density, 0.0), len(before) - 2.0)
            found[at(i)] = np.int32(bucket if abs(values[at(i)]) < np.inf else len(before) - 1.0)
        for i in range(count):
            found[at(i)] = _search(edges, np.int64(before[np.uint32(found[at(i)])]), values[at(i)])


@step
def _search(edges: np.ndarray, low: int, value: float) -> int:
    """The count of edges below `value`, which is known to be at least `low`."""
    near = count_below(edges, low, value)
    if near < _PEEK:
        return low + near
    stride = _PEEK
    while low + stride < len(edges) and edges[at(low + stride)] < value:
        low, stride = low + stride, 2 * stride
    while stride > _PEEK:
        stride //= 2
        low += stride * (edges[at(min(low + stride, len(edges) - 1))] < value)
    return low + count_below(edges, low + 1, value) + 1
