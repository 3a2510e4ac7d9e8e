"""The exact distance from each pixel to the nearest of a few thousand points.

The points are turned to their principal axes and cut into small boxes. A pixel is measured against
all the boxes at once, and then only against the points of those that could hold a nearer one.
"""

import numpy as np

from tesela.engine.cpu.jit import at, kernel, step

_LEAF = 64  # points in a box
_STRIDE = 4  # axes that are added at a time
_BOXED_AXES = 8  # the later ones hardly tell boxes apart


class Nearest:
    """Takes (axes, points), as float32. No pixel's result depends on another's."""

    def __init__(self, points: np.ndarray) -> None:
        axes = np.linalg.eigh(np.atleast_2d(np.cov(points)))[1].T[::-1]
        self._turn = np.pad(axes, [(0, -len(axes) % _STRIDE), (0, 0)]).astype(np.float32, order="C")
        self._leaves = np.array(_boxes(self._turned(points)), order="C")
        boxed = self._leaves[:, :_BOXED_AXES]
        self._low, self._high = boxed.min(axis=2).T.copy(), boxed.max(axis=2).T.copy()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        squares = np.empty(pixels.shape[1], np.float32)
        bounds, sums = np.empty(len(self._leaves), np.float32), np.empty(_LEAF, np.float32)
        _search(self._turned(pixels), self._leaves, self._low, self._high, bounds, sums, squares)
        return np.sqrt(squares)

    def _turned(self, points: np.ndarray) -> np.ndarray:
        """As (points, axes). BLAS would round by the size of the batch."""
        turned = np.zeros((len(self._turn), points.shape[1]), np.float32)
        _multiply(self._turn, np.ascontiguousarray(points, np.float32), turned)
        return np.ascontiguousarray(turned.T)


def _boxes(points: np.ndarray) -> list[np.ndarray]:
    """Halve along the widest axis, down to (axes, points) that repeat a point if they are short."""
    if len(points) <= _LEAF:
        return [np.resize(points, (_LEAF, points.shape[1])).T]
    order = np.argsort(points[:, points[:, :_BOXED_AXES].var(axis=0).argmax()], kind="stable")
    half = -(-len(points) // (2 * _LEAF)) * _LEAF
    return _boxes(points[order[:half]]) + _boxes(points[order[half:]])


@kernel
def _multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(left)):
        for j in range(len(right)):
            factor = left[i, j]
            for pixel in range(right.shape[1]):
                out[i, pixel] += factor * right[j, pixel]


@kernel
def _search(
    pixels: np.ndarray,
    leaves: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Squares are compared by their bits, which rise as they do and take integer instructions."""
    bound_bits, square_bits = bounds.view(np.int32), squares.view(np.int32)
    for index in range(len(pixels)):
        pixel = pixels[index]
        bounds[:] = 0
        for axis in range(len(low)):
            value = pixel[axis]
            for box in range(len(bounds)):
                gap = value - min(max(value, low[axis, box]), high[axis, box])
                bounds[box] += gap * gap
        closest = np.int64(2**62)
        for box in range(len(bounds)):
            closest = min(closest, np.int64(bound_bits[box]) << 32 | box)
        first = closest & 0xFFFFFFFF
        best = _improved(np.int32(2**31 - 1), pixel, leaves[at(first)], sums)
        for box in range(len(bounds)):
            if bound_bits[box] < best and box != first:
                best = _improved(best, pixel, leaves[box], sums)
        square_bits[index] = best


@step
def _improved(best: np.int32, pixel: np.ndarray, leaf: np.ndarray, sums: np.ndarray) -> np.int32:
    """Gives up on a box as soon as all its points are farther than the best so far."""
    bits, least = sums.view(np.int32), best
    sums[:] = 0
    for group in range(len(pixel) // _STRIDE):
        i, j, k, m = 4 * group, 4 * group + 1, 4 * group + 2, 4 * group + 3
        w, x, y, z = pixel[i], pixel[j], pixel[k], pixel[m]
        for p in range(len(sums)):
            a, b, c, d = leaf[i, p] - w, leaf[j, p] - x, leaf[k, p] - y, leaf[m, p] - z
            sums[p] += (a * a + b * b) + (c * c + d * d)
        least = best
        for p in range(len(sums)):
            least = min(least, bits[p])
        if least == best:
            break
    return least
