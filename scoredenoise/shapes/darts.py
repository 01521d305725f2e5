"""Dart throwing: even samples with a hard least distance. Lengths are in spacings of the sample."""

import numpy as np

from ..jit import njit

FIRST_RADIUS = 0.8


def throw_darts(points: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows that keep clear of those taken before, by nearly the largest radius that leaves enough."""
    radius = FIRST_RADIUS
    while len(taken := _throw((points - points.min(0)) / (2 * radius), count)) < count and radius > 1e-6:
        radius *= 0.995 * (len(taken) / count) ** 0.6
    return taken if len(taken) == count else np.arange(count)


@njit(nogil=True)
def _bucket(x: int, y: int, z: int, buckets: int) -> int:
    return (x * 73856093 ^ y * 19349663 ^ z * 83492791) % buckets


@njit(nogil=True)
def _throw(points: np.ndarray, count: int) -> np.ndarray:
    """Darts keep half a unit apart, so only the eight unit cells around a point's nearest corner can block it."""
    heads, links, taken = np.full(4 * count + 1, -1, np.int32), np.empty(count, np.int32), np.empty(count, np.int64)
    darts, found = np.empty((count, 3)), 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        dx, dy, dz = (1 if x % 1 > 0.5 else -1), (1 if y % 1 > 0.5 else -1), (1 if z % 1 > 0.5 else -1)
        j = -1
        for cell in range(8):
            j = heads[
                _bucket(int(x) + dx * (cell & 1), int(y) + dy * (cell >> 1 & 1), int(z) + dz * (cell >> 2), len(heads))
            ]
            while j >= 0 and (darts[j, 0] - x) ** 2 + (darts[j, 1] - y) ** 2 + (darts[j, 2] - z) ** 2 >= 0.25:
                j = links[j]
            if j >= 0:
                break
        if j < 0:
            home = _bucket(int(x), int(y), int(z), len(heads))
            darts[found], taken[found], links[found], heads[home] = points[i], i, heads[home], found
            found += 1
            if found == count:
                break
    return taken[:found]
