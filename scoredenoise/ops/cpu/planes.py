"""Means over neighbours, 16 columns at a time."""

import numpy as np
from numpy import float32 as f32
from torch import Tensor

from .launch import empty, kernel, launch, span
from .simd import LANES, ZERO, fma, load_some, splat, store_some


def mix(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    result = empty(len(rows), values.shape[1])
    launch(_mix, len(rows), values, rows, weights, result, least=1024)
    return result


@kernel
def _mix(start: int, stop: int, values: np.ndarray, rows: np.ndarray, weights: np.ndarray, result: np.ndarray) -> None:
    width = values.shape[1]
    if width == 1:
        for i in span(start, stop):
            value, total = ZERO, f32(1e-12)
            for k in range(rows.shape[1]):
                value, total = value + weights[i, k] * values[np.uint32(rows[i, k]), 0], total + weights[i, k]
            result[i, 0] = value / total
        return
    for i in span(start, stop):
        for c in range(0, width, LANES):
            sums, total = splat(ZERO), f32(1e-12)
            for k in range(rows.shape[1]):
                sums = fma(splat(weights[i, k]), load_some(values, rows[i, k] * width + c, width - c), sums)
                total += weights[i, k]
            store_some(result, np.int64(i) * width + c, width - c, sums * splat(f32(1) / total))
