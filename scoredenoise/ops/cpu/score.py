"""The ensemble score in one pass."""

import numpy as np
from numba import prange
from torch import Tensor

from ..score import Field
from .launch import empty, inline, kernel, launch
from .simd import LANES, ZERO, clip, fma, load, maximum, splat, total


def ensemble(field: Field, positions: Tensor, rows: Tensor, prior: Tensor, spacing: Tensor) -> Tensor:
    result = empty(len(positions), 3)
    launch(_ensemble, *field, positions, rows, prior, spacing, result)
    return result


@inline
def _local(code: np.ndarray, j: int, first: np.ndarray, second: np.ndarray, dx: float, dy: float, dz: float) -> tuple:
    """An anchor's vector, with the lanes of each component not yet added up, and its confidence."""
    width = code.shape[1]
    x = y = z = confidence = splat(ZERO)
    for c in range(0, width, LANES):
        hidden = fma(splat(_bounded(dx)), load(first, c), load(code, j * width + c))
        hidden = fma(splat(_bounded(dy)), load(first, width + c), hidden)
        hidden = maximum(fma(splat(_bounded(dz)), load(first, 2 * width + c), hidden), splat(ZERO))
        x, y = fma(hidden, load(second, c), x), fma(hidden, load(second, width + c), y)
        z, confidence = (
            fma(hidden, load(second, 2 * width + c), z),
            fma(hidden, load(second, 3 * width + c), confidence),
        )
    return x, y, z, total(confidence)


@inline
def _bounded(offset: float) -> np.float32:
    return np.float32(clip(offset, -1e3, 1e3))


@kernel
def _ensemble(
    anchors: np.ndarray,
    codes: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    prior: np.ndarray,
    spacing: np.ndarray,
    result: np.ndarray,
) -> None:
    for i in prange(len(positions)):
        inverse = 1.0 / spacing[i]
        sum_x = sum_y = sum_z = splat(ZERO)
        weights = ZERO
        for k in range(rows.shape[1]):
            j = np.uint32(rows[i, k])
            dx, dy, dz = (
                positions[i, 0] - anchors[j, 0],
                positions[i, 1] - anchors[j, 1],
                positions[i, 2] - anchors[j, 2],
            )
            x, y, z, confidence = _local(codes, j, first, second, dx * inverse, dy * inverse, dz * inverse)
            weight = prior[i, k] * np.exp(clip(confidence, np.float32(-20), np.float32(20)))
            share, weights = splat(weight), weights + weight
            sum_x, sum_y, sum_z = fma(share, x, sum_x), fma(share, y, sum_y), fma(share, z, sum_z)
        factor = spacing[i] / weights
        result[i, 0], result[i, 1], result[i, 2] = total(sum_x) * factor, total(sum_y) * factor, total(sum_z) * factor
