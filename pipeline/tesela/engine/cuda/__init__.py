"""The CUDA engine: the kernels of `kernels.cu`, launched through CuPy on the current stream."""

from functools import cache
from importlib.resources import files
from typing import Any

import cupy
import numpy as np

from tesela.engine.columns import Columns, Ruler
from tesela.engine.cuda.layout import ABREAST, lay_out_bins, lay_out_nodes
from tesela.engine.rule import Rule
from tesela.model.quadratic import Quadratic
from tesela.model.trees import Trees

_THREADS = 128
_MOST_BLOCKS = 2**20  # threads go round again for the rest
_SHARED_BYTES = 48 * 2**10  # what every GPU gives a block
_WORKSPACE_BYTES = 64 * 2**20


class TreeScorer:
    def __init__(self, trees: Trees, rule: Rule) -> None:
        columns = Columns.of(trees)
        nodes = lay_out_nodes(trees, columns)
        self._columns, self._classes = len(columns.edges), trees.n_classes
        self._sizes = tuple(
            map(np.int32, (self._columns, self._classes, nodes.roots, nodes.field_bits))
        )
        self._binning = _upload(*lay_out_bins(columns, Ruler.of(trees, columns)))
        self._model = _upload(
            nodes.table, trees.value_start, trees.value_class, trees.value, trees.base, *rule
        )

    def __call__(self, features: Any, best: Any, scores: Any) -> None:
        pixels, blocks = np.int64(len(best)), _blocks(len(best))
        copies = np.int32(1 if cupy.isfinite(features).all() else 2)  # of each bin: see `walk`
        bins = cupy.empty((len(best), self._columns), np.int32)
        keys = cupy.empty(len(best), np.uint32)
        _launch(
            "bin_pixels", blocks, (features, pixels, self._sizes[0], *self._binning, bins, keys)
        )
        order = cupy.argsort(keys)  # a warp of alike pixels reads the same nodes
        walk = bins, order, pixels, copies, *self._sizes, *self._model, best, scores, _keeps(scores)
        block_bytes = 4 * _THREADS * (self._classes + int(copies) * self._columns)
        if block_bytes <= _SHARED_BYTES:
            _launch("walk_in_shared", blocks, walk, shared_bytes=block_bytes)
        else:
            blocks = min(blocks, _WORKSPACE_BYTES // block_bytes)
            workspace = cupy.empty(blocks * block_bytes // 4, np.int32)
            _launch("walk_in_global", blocks, (workspace, *walk))


class QuadraticScorer:
    def __init__(self, model: Quadratic, rule: Rule) -> None:
        self._model = (
            np.int32(model.n_features),
            np.int32(model.n_classes),
            np.int32(model.steps),
            *_upload(model.terms, model.base, *rule),
        )

    def __call__(self, features: Any, best: Any, scores: Any) -> None:
        arguments = features, np.int64(len(best)), *self._model, best, scores, _keeps(scores)
        _launch("score_quadratic", _blocks(len(best)), arguments)


def _upload(*arrays: np.ndarray) -> tuple[Any, ...]:
    """Wait for the copies, since other threads' streams will read them."""
    return tuple(cupy.asarray(array, blocking=True) for array in arrays)


def _blocks(pixels: int) -> int:
    return min(-(-pixels // _THREADS), _MOST_BLOCKS)


def _keeps(scores: Any) -> np.int32:
    return np.int32(len(scores) > 0)


def _launch(name: str, blocks: int, arguments: tuple[Any, ...], shared_bytes: int = 0) -> None:
    _kernel(name)((blocks,), (_THREADS,), arguments, shared_mem=shared_bytes)


@cache
def _kernel(name: str) -> Any:
    """Without fused multiply-adds, floating-point sums round as they do on the CPU."""
    return cupy.RawKernel(source(), name, ("--fmad=false",))


def source() -> str:
    constants = f"constexpr int THREADS = {_THREADS}, ABREAST = {ABREAST};"
    return f"{constants}\n#line 1\n{(files(__name__) / 'kernels.cu').read_text()}"
