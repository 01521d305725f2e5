"""Distances between two clouds."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..errors import InputError

MAX_EMD_POINTS = 10_000  # the cost matrix is 800 MB there, and the time cubic
MAX_SIZE_RATIO = 20  # an inch is 25.4 millimetres
QUICK_PAIRS = 10_000**2  # up to here, even a search that looks at every pair takes a second


def as_points(points: ArrayLike) -> np.ndarray:
    """A float64 array (N, 3) with at least one row, all finite."""
    array = np.ascontiguousarray(points, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != 3 or len(array) == 0:
        raise InputError(f"a metric takes points of shape (N, 3) with N of 1 or more, not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("a metric takes finite points, and these have NaN or infinity")
    return array


def check_units(a: np.ndarray, b: np.ndarray) -> None:
    """Refuse two large (N, 3) clouds of which one is a speck, and not a part of the other.

    All of the other is then about equally far from it, so a tree prunes nothing and the search is quadratic.
    """
    if len(a) * len(b) <= QUICK_PAIRS:
        return
    (size, small), (larger, large) = sorted(((_size(cloud), cloud) for cloud in (a, b)), key=lambda pair: pair[0])
    if larger > MAX_SIZE_RATIO * size > 0:
        gaps = [cdist(point[None], large).min() for point in small[:: len(small) // 16 + 1]]
        if np.median(gaps) > size:
            raise InputError(f"the two shapes differ {larger / size:,.0f} times in size; are they in the same unit?")


def _size(points: np.ndarray) -> float:
    """The median distance from the middle, on which strays have no say."""
    sample = points[:: len(points) // 1000 + 1]
    return float(np.median(np.linalg.norm(sample - np.median(sample, axis=0), axis=1)))


def nearest_squared(points: ArrayLike, targets: ArrayLike) -> np.ndarray:
    """The squared distance (N,) from each of `points` to the nearest of `targets`."""
    points, targets = as_points(points), distinct(as_points(targets))
    check_units(points, targets)
    tree = _tree(targets, 16)
    return in_spatial_order(lambda queries: tree.query(queries, workers=-1)[0] ** 2, points)


def in_spatial_order(measure: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """`measure(points)`, (N,), with near points asked for one after another, which keeps a tree in the cache."""
    order, values = _tree(points, 128).indices, np.empty(len(points))
    values[order] = measure(points.take(order, axis=0))
    return values


def distinct(points: np.ndarray) -> np.ndarray:
    """`points` (N, 3) without their repeats. A tree search goes quadratic on many copies of one point."""
    x, y, z = points.view(np.uint64).T
    hashes = x
    for bits in y, z:
        hashes = (hashes ^ hashes >> 29) * np.uint64(0x9E3779B97F4A7C15) + bits
    order = hashes.argsort()
    twins = np.flatnonzero(np.diff(hashes[order]) == 0)
    repeats = order[twins][(points[order[twins]] == points[order[twins + 1]]).all(axis=1)]
    return np.delete(points, repeats, axis=0)


def _tree(points: np.ndarray, leaf: int) -> KDTree:
    return KDTree(points, leaf, balanced_tree=False)


def chamfer(a: ArrayLike, b: ArrayLike) -> float:
    """CD: the mean squared distance from a point of one cloud to the nearest of the other, summed over both ways."""
    return float(nearest_squared(a, b).mean() + nearest_squared(b, a).mean())


def emd(a: ArrayLike, b: ArrayLike) -> float:
    """The earth mover's distance: the mean distance, not squared, under the best one-to-one matching."""
    first, second = as_points(a), as_points(b)
    if len(first) != len(second):
        raise InputError(f"EMD takes two clouds of one size, not {len(first)} and {len(second)} points")
    if len(first) > MAX_EMD_POINTS:
        raise InputError(f"exact EMD takes at most {MAX_EMD_POINTS} points a cloud, not {len(first)}")
    costs = cdist(first, second)
    return float(costs[linear_sum_assignment(costs)].mean())
