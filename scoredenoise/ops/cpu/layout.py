"""Transposing, a block at a time."""

import numpy as np
from torch import Tensor

from .launch import empty, kernel, launch, span

BLOCK = 128
LEAST = 1 << 14
"""Fewer numbers are not worth a launch."""


def join(parts: list[Tensor]) -> Tensor:
    widths = [part.shape[1] for part in parts]
    columns = empty(sum(widths), len(parts[0]))
    for part, place in zip(parts, columns.split(widths), strict=True):
        if part.is_contiguous() and part.shape[1] > 1 and part.numel() > LEAST:
            launch(_transpose, max(part.shape), part.float(), place, least=2048)
        else:
            place.copy_(part.T)
    return columns.T


@kernel
def _transpose(begin: int, end: int, values: np.ndarray, result: np.ndarray) -> None:
    """A part of the longer axis."""
    tall = values.shape[0] > values.shape[1]
    for start in range(begin, end, BLOCK):
        for j in span(0, values.shape[1] if tall else values.shape[0]):
            if tall:
                for i in span(start, min(start + BLOCK, end)):
                    result[j, i] = values[i, j]
            else:
                for i in span(start, min(start + BLOCK, end)):
                    result[i, j] = values[j, i]
