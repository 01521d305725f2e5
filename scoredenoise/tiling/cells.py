"""Cutting a tile into small cells, each with its own spacing, from which other tiles pick their margins."""

import numpy as np

from ..jit import njit

CELL_POINTS = 256
_PROBES = 5
BOX = [("low", "f8", 3), ("high", "f8", 3), ("spacing", "f8")]
CELL = np.dtype([("start", "i8"), ("count", "i8"), ("probes", "f8", (_PROBES, 3)), *BOX])
"""A run of a tile's rows. The probes are a few of its points, which stand for it."""
_QUARTILE = 0.33
"""The lower quartile of the distances between the points of a unit square."""


def cut(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order of the (N, 3) points, N > 0, in which each cell is one run of rows, and the table of those cells."""
    points, order = np.array(points, order="C"), np.arange(len(points))
    bounds = np.array([0, len(points)])
    while np.diff(bounds).max() > CELL_POINTS:
        _halve(points, order, bounds)
        bounds = np.union1d(bounds, (bounds[:-1] + bounds[1:]) // 2)
    cells = np.empty(len(bounds) - 1, CELL)
    cells["start"], cells["count"] = bounds[:-1], np.diff(bounds)
    cells["low"] = np.minimum.reduceat(points, bounds[:-1])
    cells["high"] = np.maximum.reduceat(points, bounds[:-1])
    cells["probes"] = points[bounds[:-1, None] + np.outer(cells["count"], 2 * np.arange(_PROBES) + 1) // (2 * _PROBES)]
    cells["spacing"] = np.concatenate([_spacings(points, part) for part in np.array_split(cells, len(cells) // 64 + 1)])
    return order, cells


def _spacings(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Each cell's sqrt(area / n), from the nearest quarter of its points to its probes. Copies count once.

    So many neighbours make it larger along a scan line, where the network's coarse levels also reach further.
    """
    size = cells["count"].max()
    rows = cells["start"][:, None] + np.arange(size) % cells["count"][:, None]
    squared = np.zeros((len(cells), _PROBES, size))
    with np.errstate(over="ignore"):
        for axis, values in enumerate(np.moveaxis(points.take(rows, axis=0), 2, 0).copy()):
            squared += (values[:, None] - cells["probes"][..., axis, None]) ** 2
    squared.sort()
    copies = np.count_nonzero(squared == 0, axis=2, keepdims=True)
    quartile = np.take_along_axis(squared, np.minimum(copies + (size - copies) // 4, size - 1), axis=2)
    return np.median(np.sqrt(quartile * copies / size), axis=(1, 2)) / _QUARTILE


@njit(nogil=True)
def _halve(points: np.ndarray, order: np.ndarray, bounds: np.ndarray) -> None:
    """Reorder each run in place about the median of its widest axis (Hoare's selection)."""
    for run in range(len(bounds) - 1):
        first, last = bounds[run], bounds[run + 1] - 1
        middle = (first + last + 1) // 2
        axis = _widest_axis(points, first, last)
        while first < last:
            pivot, i, j = points[middle, axis], first, last
            while i <= j:
                while points[i, axis] < pivot:
                    i += 1
                while points[j, axis] > pivot:
                    j -= 1
                if i <= j:
                    order[i], order[j] = order[j], order[i]
                    for k in range(3):
                        points[i, k], points[j, k] = points[j, k], points[i, k]
                    i, j = i + 1, j - 1
            if j < middle:
                first = i
            if middle < i:
                last = j


@njit(nogil=True)
def _widest_axis(points: np.ndarray, first: int, last: int) -> int:
    """The axis on which most of a few pairs of points differ most. A vote, so that stray points count little."""
    half, x, y, z = (last - first) // 2, 0, 0, 0
    for i in range(first, first + half, max(1, half // 24)):
        a, b = points[i], points[i + half]
        dx, dy, dz = abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2])
        x += dx > dy and dx > dz
        y += dy >= dx and dy > dz
        z += dz >= dx and dz >= dy and dz > 0
    return 0 if x >= y and x >= z else 1 if y >= z else 2
