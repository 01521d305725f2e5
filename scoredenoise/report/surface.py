"""What can be told about a surface from its points alone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

_NEIGHBOURS = (24, 48, 96, 192, 384)
_PROBES = 1500
_THIN = 0.22
"""Noise over radius above which a neighbourhood is a ball of noise, and no longer a piece of surface."""
_TERMS = 6


@dataclass(frozen=True)
class Noise:
    """Standard deviations across the surface, in the points' units."""

    before: float
    after: float
    neighbours: int


def frames(offsets: np.ndarray) -> np.ndarray:
    """(..., 3, 3) principal axes of (..., k, 3) points, as columns: the normal first, the longest last."""
    centred = offsets - offsets.mean(axis=-2, keepdims=True)
    return np.linalg.eigh(centred.swapaxes(-1, -2) @ centred)[1]


def normals(points: np.ndarray, neighbours: int = 10) -> np.ndarray:
    """(N, 3) unoriented normals from few neighbours, so that they show the noise."""
    nearest = KDTree(points).query(points, range(1, min(neighbours, len(points)) + 1))[1]
    return frames(points[nearest])[..., 0]


def estimate_noise(before: np.ndarray, after: np.ndarray) -> Noise | None:
    """The scatter of (N, 3) distinct points about local quadrics, with the same probes and neighbour count for both.

    Few neighbours understate heavy noise, and many take shape for noise. So the count is the least at which the
    flattest tenth of the neighbourhoods of `before` are sheets. None if there are too few points.
    """
    counts = [count for count in _NEIGHBOURS if count * 2 <= len(before)]
    if not counts:
        return None
    probes = np.random.default_rng(0).choice(len(before), min(_PROBES, len(before)), replace=False)
    tree = KDTree(before)
    for count in counts:
        scatter, radius = _scatter(tree, before[probes], count)
        if np.quantile(scatter / radius, 0.1) < _THIN:
            break
    return Noise(float(np.median(scatter)), float(np.median(_scatter(KDTree(after), after[probes], count)[0])), count)


def _scatter(tree: KDTree, probes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each probe, the deviation of its neighbours' heights from the best quadric, and their radius."""
    distances, nearest = tree.query(probes, count)
    radius = np.maximum(distances[:, -1], np.finfo(float).tiny)
    offsets = (tree.data[nearest] - probes[:, None]) / radius[:, None, None]
    height, u, v = np.moveaxis(offsets @ frames(offsets), -1, 0)
    basis = np.linalg.qr(np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=-1))[0]
    residual = height[..., None] - basis @ (basis.swapaxes(1, 2) @ height[..., None])
    return radius * np.sqrt((residual**2).sum(axis=(1, 2)) / (count - _TERMS)), radius
