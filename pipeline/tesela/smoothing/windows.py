"""Filters over a square window. Nodata, and what lies beyond the edge, has no say."""

import numpy as np

from tesela.engine.cpu.jit import at, kernel


def majority(index: np.ndarray, n_classes: int, radius: int) -> np.ndarray:
    """Of equally common classes, the pixel's own wins, and else the first."""
    result = np.empty_like(index)
    padded = np.pad(index, radius, constant_values=n_classes)
    _majority(padded, 2 * radius + 1, np.empty(n_classes + 1, np.int32), result)
    return result


def blurred(chances: np.ndarray, radius: int, out: np.ndarray | None = None) -> np.ndarray:
    """Gaussian weights have a deviation of half the radius. `out` may be `chances` itself."""
    weights = np.exp(-2 * np.linspace(-1, 1, 2 * radius + 1) ** 2).astype(np.float32)
    result = np.empty_like(chances) if out is None else out
    total = chances[0] * np.float32(0)  # NaN stays
    line = np.zeros(chances.shape[2] + 2 * radius, np.float32)
    # Each class goes to the place of the one before, which is free by then, and is divided back.
    spares = [np.empty_like(total), *result[:-1]]
    for layer, spare in zip(chances, spares, strict=True):
        _blur(np.ascontiguousarray(layer), weights, line, spare)
        total += spare
    for spare, layer in zip(spares[::-1], result[::-1], strict=True):
        np.divide(spare, total, out=layer)
    return result


@kernel
def _majority(padded: np.ndarray, side: int, counts: np.ndarray, result: np.ndarray) -> None:
    """Slide a histogram along each row."""
    nodata = len(counts) - 1
    for y in range(result.shape[0]):
        for k in range(len(counts)):
            counts[k] = 0
        for x in range(padded.shape[1]):
            for dy in range(side):
                counts[padded[at(y + dy), at(x)]] += 1
            left = x + 1 - side
            if left < 0:
                continue
            winner = padded[at(y + side // 2), at(left + side // 2)]
            most = counts[winner]
            if winner != nodata and 2 * most < side * side:
                for k in range(nodata):
                    winner, most = (k, counts[k]) if counts[k] > most else (winner, most)
            result[at(y), at(left)] = winner
            for dy in range(side):
                counts[padded[at(y + dy), at(left)]] -= 1


@kernel
def _blur(layer: np.ndarray, weights: np.ndarray, line: np.ndarray, result: np.ndarray) -> None:
    """Down, then across. Each sum adds its terms in one order, wherever the tile starts."""
    (height, width), radius, zero = layer.shape, len(weights) // 2, np.float32(0)
    for y in range(height):
        for x in range(width):
            line[at(x + radius)] = result[at(y), at(x)] = zero
        for row in range(max(y - radius, 0), min(y + radius + 1, height)):
            weight = weights[row - y + radius]
            for x in range(width):
                value = layer[at(row), at(x)]
                line[at(x + radius)] += weight * (value if value == value else zero)
        for dx in range(len(weights)):
            weight = weights[dx]
            for x in range(width):
                result[at(y), at(x)] += weight * line[at(x + dx)]
