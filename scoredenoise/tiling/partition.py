"""Dividing space into boxes that hold about as many points each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Split:
    """A node of a k-d tree. A side that is None is a tile."""

    axis: int
    value: float
    below: Split | None
    above: Split | None


def partition(sample: np.ndarray, capacity: float) -> Split | None:
    """A tree whose leaves hold at most `capacity` of the (S, 3) sample. Equal points always share a leaf."""
    parts = math.ceil(len(sample) / capacity)
    if parts <= 1:
        return None
    low, lower, upper, high = np.quantile(sample, [0, 0.1, 0.9, 1], axis=0, method="nearest")
    # The longest side gives the least margin; quantiles keep stray points from choosing it.
    axis = int(np.argmax(upper - lower if (upper > lower).any() else high - low))
    if high[axis] == low[axis]:
        return None
    values = sample[:, axis]
    value = max(np.quantile(values, parts // 2 / parts, method="nearest"), np.nextafter(low[axis], np.inf))
    below = values < value
    return Split(axis, float(value), partition(sample[below], capacity), partition(sample[~below], capacity))


def route(tree: Split | None, points: np.ndarray, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Yield the ascending row numbers of the (N, 3) points in each leaf, the leaves always in the same order."""
    rows = np.arange(len(points)) if rows is None else rows
    if tree is None:
        yield rows
        return
    below = points[rows, tree.axis] < tree.value
    yield from route(tree.below, points, rows[below])
    yield from route(tree.above, points, rows[~below])
