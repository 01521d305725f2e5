"""Sample elimination: an evenly spread subset of random surface points. Lengths are in spacings of the subset."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..jit import njit

PACKED = np.sqrt(2 / np.sqrt(3))  # the distance between neighbours in a hexagonal packing

BLOCK = 2**19
"""Points that are thinned at once. Their graph takes 200 bytes each."""
MARGIN = 9.0
"""Beyond this distance, a point has next to no say in which others stay."""
SIDE = 2**20  # cells along each axis of the grid
COLUMNS = tuple((x * SIDE + y) * SIDE for x in (-1, 0, 1) for y in (-1, 0, 1))

Graph = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Point i's edges are starts[i]:starts[i + 1] of (neighbours, weights). Indices are unsigned, which Numba does not
check for wrapping round."""


def eliminate(points: np.ndarray, count: int) -> np.ndarray:
    """The `count` rows left by removing the most crowded point again and again (Yuksel, 2015)."""
    floor = PACKED * 0.65 * (1 - (count / len(points)) ** 1.5)  # the paper's weight limiting
    cores, margins = zip(*_blocks(points, np.arange(len(points)), np.arange(0)), strict=True)
    shares = np.diff(np.cumsum([0, *map(len, cores)]) * count // len(points))

    def thin(core: np.ndarray, margin: np.ndarray, share: int) -> np.ndarray:
        rows = np.concatenate([core, margin])
        order, graph = _graph(points.take(rows, axis=0), floor, 4 * len(points) // count)
        crowding = _crowding_at_removal(*graph, len(rows) * count // len(points))
        crowding[order >= len(core)] = np.inf
        return rows[order[np.argpartition(crowding, share - 1)[:share]]]

    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return np.concatenate(list(pool.map(thin, cores, margins, shares)))


def _blocks(points: np.ndarray, core: np.ndarray, margin: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows `core` in boxes of at most BLOCK, each with the rows within MARGIN around it."""
    few = points[core[:: len(core) // 1000 + 1]]
    axis = np.ptp(few, axis=0).argmax()
    if len(core) <= BLOCK or np.ptp(few[:, axis]) < MARGIN:
        yield core, margin
        return
    along, cut = points[:, axis], (few[:, axis].min() + few[:, axis].max()) / 2
    low = along[core] < cut
    halves = core[low], core[~low]
    yield from _blocks(points, halves[0], np.concatenate([r[along[r] < cut + MARGIN] for r in (halves[1], margin)]))
    yield from _blocks(points, halves[1], np.concatenate([r[along[r] > cut - MARGIN] for r in (halves[0], margin)]))


def _graph(points: np.ndarray, floor: float, degree: int) -> tuple[np.ndarray, Graph]:
    """An order that sorts `points` by grid cell, and all pairs within PACKED in it: about `degree` a point."""
    low, keys = points.min(), np.empty(len(points), np.int64)
    if (points.max() - low) / PACKED < SIDE - 2:
        _number_cells(points, low, PACKED, keys)
    else:  # Parts lie far apart, so number only the layers that are in use.
        layers = [np.unique(axis, return_inverse=True)[1] for axis in ((points - low) / PACKED).astype(np.int64).T]
        _number_cells(np.column_stack(layers).astype(float), 0.0, float(np.max(layers) // (SIDE - 2) + 1), keys)
    order = np.argsort(keys)
    points, keys = points.take(order, axis=0), keys.take(order)
    points -= low
    starts = np.zeros(len(points) + 1, np.uint64)  # Made here, as NumPy's arrays get huge pages and Numba's do not.
    neighbours, weights, done = np.empty(degree * len(points), np.uint32), np.empty(degree * len(points), np.float32), 0
    while (done := _pairs(points, keys, np.float32(floor), done, starts, neighbours, weights)) < len(points):
        neighbours, weights = np.tile(neighbours, 2), np.tile(weights, 2)
    return order, (starts, neighbours, weights)


@njit(nogil=True, error_model="numpy")
def _number_cells(points: np.ndarray, low: float, size: float, keys: np.ndarray) -> None:
    for i in range(len(points)):
        keys[i] = 0
        for axis in range(3):
            keys[i] = keys[i] * SIDE + int((points[i, axis] - low) / size) + 1


@njit(nogil=True, error_model="numpy")
def _pairs(
    points: np.ndarray,
    keys: np.ndarray,
    floor: np.float32,
    done: int,
    starts: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Add the edges of one cell after another, from point `done` on. Returns the first point that found no room.

    Each of the nine COLUMNS of three cells around a cell is one run of the sorted keys, and only moves on.
    """
    n, used = len(points), starts[done]
    first, last = np.zeros(9, np.int64), np.zeros(9, np.int64)
    rows, near = np.empty(n + 64, np.uint32), np.empty((4, n + 64))
    xs, ys, zs, squares = near[0], near[1], near[2], near[3]
    while done < n:
        key, size, begin = keys[done], np.uint64(0), used
        for c in range(9):
            while first[c] < n and keys[first[c]] < key + COLUMNS[c] - 1:
                first[c] += 1
            while last[c] < n and keys[last[c]] <= key + COLUMNS[c] + 1:
                last[c] += 1
            for j in range(np.uint64(first[c]), np.uint64(last[c])):
                rows[size], xs[size], ys[size], zs[size] = j, points[j, 0], points[j, 1], points[j, 2]
                size += np.uint64(1)
        xs[size : size + np.uint64(32)] = np.inf
        while done < n and keys[done] == key:
            if used + size > len(weights):
                _weigh(weights[begin:used], floor)
                return done
            x, y, z = points[done, 0], points[done, 1], points[done, 2]
            for block in range(0, size, 32):
                within = 0
                for bit in range(32):
                    at = np.uint64(block + bit)
                    square = (xs[at] - x) ** 2 + (ys[at] - y) ** 2 + (zs[at] - z) ** 2
                    squares[at] = square
                    within |= ((square < PACKED * PACKED) & (rows[at] != done)) << bit
                while within:
                    at = np.uint64(block + trailing_zeros(within))  # type: ignore[call-arg]
                    neighbours[used], weights[used] = rows[at], squares[at]
                    used, within = used + np.uint64(1), within & (within - 1)
            done += 1
            starts[done] = used
        _weigh(weights[begin:used], floor)
    return done


@njit(nogil=True, error_model="numpy", inline="always")
def _weigh(squares: np.ndarray, floor: np.float32) -> None:
    """Turn squared lengths into (1 - length / PACKED)^8."""
    for i in range(len(squares)):
        weight = np.float32(1) - max(np.sqrt(squares[i]), floor) / np.float32(PACKED)
        weight *= weight
        weight *= weight
        squares[i] = weight * weight


@njit(nogil=True)
def _crowding_at_removal(starts: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Remove points until at most `count` are left, and give each one's summed weight when it went (0 if it stayed).

    Sums only fall, so a point more crowded than its neighbours goes before them whatever happens elsewhere. Removing
    such local peaks, down to a falling threshold, gives the result of the paper's heap with far fewer cache misses.
    """
    ends = starts[1:]
    crowding, at_removal = np.empty(len(ends)), np.zeros(len(ends))
    ranks = crowding.view(np.int64)  # Positive floats are in the order of their bits, which compare faster.
    for i in range(len(ends)):
        total = np.float32(0)
        for edge in range(starts[i], ends[i]):
            total += weights[edge]
        crowding[i] = total
    left, threshold = len(ends), crowding.mean()
    while left > count and threshold > 1e-12:
        for i in range(len(ends)):
            while crowding[i] > threshold:
                peak = np.uint32(i)
                while True:
                    previous, highest = peak, ranks[peak]
                    for edge in range(starts[previous], ends[previous]):
                        j = neighbours[edge]
                        peak, highest = (j if ranks[j] > highest else peak), max(ranks[j], highest)
                    if peak == previous:
                        break
                at_removal[peak], crowding[peak] = crowding[peak], -1.0
                for edge in range(starts[peak], ends[peak]):
                    crowding[neighbours[edge]] -= weights[edge]
                left -= 1
        threshold *= 0.5
    return at_removal
