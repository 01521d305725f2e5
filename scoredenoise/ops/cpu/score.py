"""The ensemble score, a few rows at a time. Each step is a short loop of its own, so that rows overlap in the CPU."""

import numpy as np
from numpy import float32 as f32
from torch import Tensor

from ..structures import Field
from .launch import empty, inline, kernel, launch
from .simd import LANES, ZERO, clip, fma, load, maximum, splat, store, total

TILE = 32


def ensemble(field: Field, positions: Tensor, rows: Tensor, prior: Tensor, spacing: Tensor) -> Tensor:
    result = empty(len(positions), 3)
    launch(_ensemble, len(positions), *field, positions, rows, prior, spacing, result)
    return result


@kernel
def _ensemble(begin: int, end: int, *arrays: np.ndarray) -> None:
    anchors, codes, first, second, positions, rows, prior, spacing, result = arrays
    size, width = rows.shape[1], codes.shape[1]
    offsets, hidden = np.empty((TILE * size, 3), f32), np.empty((TILE * size, width), f32)
    weights, rows, prior = np.empty(TILE * size, f32), rows.ravel(), prior.ravel()
    for start in range(begin, end, TILE):
        count, base = min(TILE, end - start), start * size
        for r in range(count):
            i = np.uint64(start + r)
            inverse, x, y, z = 1.0 / spacing[i], positions[i, 0], positions[i, 1], positions[i, 2]
            for pair in range(r * size, (r + 1) * size):
                j, at = np.uint32(rows[np.uint64(base + pair)]), np.uint64(pair)
                offsets[at, 0] = _bounded((x - anchors[j, 0]) * inverse)
                offsets[at, 1] = _bounded((y - anchors[j, 1]) * inverse)
                offsets[at, 2] = _bounded((z - anchors[j, 2]) * inverse)
        for pair in range(count * size):
            weights[pair] = _hide(codes, rows[np.uint64(base + pair)], first, second, offsets, hidden, pair)
        for pair in range(count * size):
            weights[pair] = prior[np.uint64(base + pair)] * np.exp(clip(weights[pair], f32(-20), f32(20)))
        for r in range(count):
            i = np.uint64(start + r)
            x, y, z = _mean_vector(hidden, weights, second, r * size, (r + 1) * size)
            result[i, 0], result[i, 1], result[i, 2] = x * spacing[i], y * spacing[i], z * spacing[i]


@inline
def _bounded(offset: float) -> f32:
    return f32(clip(offset, -1e3, 1e3))


@inline
def _hide(
    codes: np.ndarray, j: int, first: np.ndarray, second: np.ndarray, offsets: np.ndarray, hidden: np.ndarray, pair: int
) -> f32:
    """Store anchor j's hidden layer at one offset, and return its confidence."""
    width, confidence = codes.shape[1], splat(ZERO)
    x, y, z = splat(offsets[pair, 0]), splat(offsets[pair, 1]), splat(offsets[pair, 2])
    for c in range(0, width, LANES):
        value = fma(y, load(first, width + c), fma(x, load(first, c), load(codes, j * width + c)))
        value = maximum(fma(z, load(first, 2 * width + c), value), splat(ZERO))
        store(hidden, pair * width + c, value)
        confidence = fma(value, load(second, 3 * width + c), confidence)
    return total(confidence)


@inline
def _mean_vector(hidden: np.ndarray, weights: np.ndarray, second: np.ndarray, start: int, stop: int) -> tuple:
    """The second layer is linear, so it is applied once, to the weighted mean of the hidden layers."""
    width, whole = hidden.shape[1], ZERO
    x = y = z = splat(ZERO)
    for c in range(0, width, LANES):
        value, whole = splat(ZERO), ZERO
        for pair in range(start, stop):
            weight = weights[np.uint64(pair)]
            value, whole = fma(splat(weight), load(hidden, pair * width + c), value), whole + weight
        x, y = fma(value, load(second, c), x), fma(value, load(second, width + c), y)
        z = fma(value, load(second, 2 * width + c), z)
    return total(x) / whole, total(y) / whole, total(z) / whole
