"""Sample elimination: an evenly spread subset of random surface points. Lengths are in spacings of the subset."""

import numpy as np

from ..jit import njit

PACKED = np.sqrt(2 / np.sqrt(3))  # the distance between neighbours in a hexagonal packing

Graph = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Point i's edges are starts[i]:starts[i + 1] of (neighbours, lengths)."""


def eliminate(points: np.ndarray, count: int) -> np.ndarray:
    """The `count` rows left by removing the most crowded point again and again (Yuksel, 2015)."""
    order, (starts, neighbours, weights) = _graph(points, PACKED)
    floor = PACKED * 0.65 * (1 - (count / len(points)) ** 1.5)  # the paper's weight limiting
    np.maximum(weights, np.float32(floor), out=weights)  # from lengths, in place: there are 120 for each point kept
    weights /= np.float32(PACKED)
    np.subtract(1, weights, out=weights)
    for _ in range(3):  # the eighth power
        weights *= weights
    crowding = _crowding_at_removal(starts, neighbours, weights, count)
    return order[np.argpartition(crowding, count - 1)[:count]]


def _graph(points: np.ndarray, radius: float) -> tuple[np.ndarray, Graph]:
    """An order that sorts `points` by grid cell, and all pairs within `radius` in that order."""
    points = points - points.min()
    side = 2**20
    cells = (points / radius).astype(np.int64)
    if cells.max() > side - 3:  # parts that lie far apart: number only the layers that are in use
        cells = np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in cells.T])
    cells = cells // (cells.max() // (side - 2) + 1) + 1
    keys = (cells[:, 0] * side + cells[:, 1]) * side + cells[:, 2]
    order = np.argsort(keys)
    columns = np.array([(x * side + y) * side for x in (-1, 0, 1) for y in (-1, 0, 1)])
    return order, _pairs(points.take(order, axis=0), keys[order], columns, radius)


@njit(nogil=True)
def _pairs(points: np.ndarray, keys: np.ndarray, columns: np.ndarray, radius: float) -> Graph:
    """Each of the nine `columns` of three cells around a point is one run of the sorted keys, and only moves on."""
    n = len(points)
    starts = np.zeros(n + 1, np.int64)
    neighbours, squares = np.empty(24 * n, np.int32), np.empty(24 * n, np.float32)
    first, last = np.zeros(9, np.int64), np.zeros(9, np.int64)
    used = 0
    for i in range(n):
        if i == 0 or keys[i] != keys[i - 1]:
            for c in range(9):
                while first[c] < n and keys[first[c]] < keys[i] + columns[c] - 1:
                    first[c] += 1
                while last[c] < n and keys[last[c]] <= keys[i] + columns[c] + 1:
                    last[c] += 1
        if used + n > len(squares):
            neighbours, squares = np.concatenate((neighbours, neighbours)), np.concatenate((squares, squares))
        x, y, z = points[i]
        for c in range(9):
            for j in range(first[c], last[c]):
                square = (points[j, 0] - x) ** 2 + (points[j, 1] - y) ** 2 + (points[j, 2] - z) ** 2
                neighbours[used], squares[used] = j, square
                used += (square < radius * radius) & (j != i)  # no branch to mispredict
        starts[i + 1] = used
    return starts, neighbours[:used], np.sqrt(squares[:used], squares[:used])


@njit(nogil=True)
def _crowding_at_removal(starts: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Remove points until at most `count` are left, and give each one's summed weight when it went (0 if it stayed).

    Sums only fall, so a point more crowded than its neighbours goes before them whatever happens elsewhere. Removing
    such local peaks, down to a falling threshold, gives the result of the paper's heap with far fewer cache misses.
    """
    n = len(starts) - 1
    crowding, at_removal = np.zeros(n), np.zeros(n)
    for i in range(n):
        crowding[i] = weights[starts[i] : starts[i + 1]].sum()
    left, threshold = n, crowding.mean()
    while left > count and threshold > 1e-12:
        for i in range(n):
            while crowding[i] > threshold:
                peak, previous = i, -1
                while peak != previous:
                    previous, highest = peak, crowding[peak]
                    for edge in range(starts[previous], starts[previous + 1]):
                        if crowding[neighbours[edge]] > highest:
                            peak, highest = neighbours[edge], crowding[neighbours[edge]]
                at_removal[peak], crowding[peak] = crowding[peak], -1.0
                for edge in range(starts[peak], starts[peak + 1]):
                    crowding[neighbours[edge]] -= weights[edge]
                left -= 1
        threshold *= 0.5
    return at_removal
