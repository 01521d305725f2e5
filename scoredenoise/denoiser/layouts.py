"""What an array holds, by its shape and its data: a cloud, a grid, a batch of clouds, or pixels."""

import numpy as np

from ..cloud import is_point
from ..columns import Array, on_host
from ..model.engine import MIN_POINTS
from .directions import lengths

_LINES = 24
_NEAR = 0.6
"""In a grid, the next cell is nearer than this share of the distance to one that is half a line away."""


def is_batch(array: Array) -> bool:
    """Whether (A, B, 3) is A clouds. It is one grid if cells that are adjacent on either axis are near in space."""
    if len(array) < 2 or array.shape[1] < MIN_POINTS:
        return False
    return any(_scattered(on_host(lines[:: len(lines) // _LINES + 1])) for lines in (array.swapaxes(0, 1), array))


def _scattered(lines: np.ndarray) -> bool:
    """Whether, in most of (L, M, 3) lines, a point's successor is hardly nearer to it than any other point."""
    votes = []
    for line in lines.astype(np.float64) if lines.dtype.kind in "fiu" else ():
        if len(points := line[is_point(line)]) > 1:
            near, far = (np.median(lengths(points[lag:] - points[:-lag])) for lag in (1, len(points) // 2))
            votes.append(near >= _NEAR * far)
    return 2 * sum(votes) > len(votes)
