"""Cutting a tile into small cells, each with its own spacing, from which other tiles pick their margins."""

import numpy as np
from numba import njit

CELL = np.dtype([("start", "i8"), ("count", "i8"), ("low", "f8", 3), ("high", "f8", 3), ("spacing", "f8")])
CELL_POINTS = 256
_PROBES = 5
_NEIGHBOURS = 16
_MEAN_DISTANCE = 1.55
"""To that many neighbours on a surface, in spacings of sqrt(area / n)."""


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
    cells["spacing"] = np.sort(_probe_spacings(points, bounds))[:, _PROBES // 2] / _MEAN_DISTANCE
    return order, cells


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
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


@njit(cache=True, nogil=True)
def _probe_spacings(points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(cells, probes) mean distances to the nearest points of the same cell. Copies of a point count once."""
    spacings = np.zeros((len(bounds) - 1, _PROBES))
    nearest = np.zeros(_NEIGHBOURS + 2)  # Squared and ascending, after the probe's own zero.
    for cell in range(len(bounds) - 1):
        start, stop = bounds[cell], bounds[cell + 1]
        for probe in range(_PROBES):
            p, found = points[start + (stop - start) * (2 * probe + 1) // (2 * _PROBES)], 0
            for i in range(start, stop):
                squared = (points[i, 0] - p[0]) ** 2 + (points[i, 1] - p[1]) ** 2 + (points[i, 2] - p[2]) ** 2
                slot = found
                while nearest[slot] > squared:
                    slot -= 1
                if nearest[slot] < squared:
                    for k in range(found, slot, -1):
                        nearest[k + 1] = nearest[k]
                    nearest[slot + 1], found = squared, min(found + 1, _NEIGHBOURS)
            for k in range(1, found + 1):
                spacings[cell, probe] += nearest[k] ** 0.5 / found
    return spacings
