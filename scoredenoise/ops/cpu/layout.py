"""Transposing, a block at a time."""

import numpy as np
from numba import prange
from torch import Tensor

from .launch import empty, kernel, launch

BLOCK = 128
LEAST = 1 << 14
"""Fewer numbers are not worth a launch."""


def join(parts: list[Tensor]) -> Tensor:
    widths = [part.shape[1] for part in parts]
    columns = empty(sum(widths), len(parts[0]))
    for part, place in zip(parts, columns.split(widths), strict=True):
        if part.is_contiguous() and part.shape[1] > 1 and part.numel() > LEAST:
            launch(_transpose, part.float(), place)
        else:
            place.copy_(part.T)
    return columns.T


@kernel
def _transpose(values: np.ndarray, result: np.ndarray) -> None:
    tall = values.shape[0] > values.shape[1]
    length, width = max(values.shape), min(values.shape)
    for block in prange((length + BLOCK - 1) // BLOCK):
        start = np.uint64(block * BLOCK)
        stop = min(start + np.uint64(BLOCK), np.uint64(length))
        for j in range(width):
            if tall:
                for i in range(start, stop):
                    result[j, i] = values[i, j]
            else:
                for i in range(start, stop):
                    result[i, j] = values[j, i]
