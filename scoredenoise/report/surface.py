"""What can be told about a surface from its points alone."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

_NEIGHBOURS = (24, 48, 96, 192, 384)
_PROBES = 1500
_THIN = 0.22
"""Noise over radius above which a neighbourhood is a ball of noise, and no longer a piece of surface."""
_TERMS = 6
_SHEET, _VOLUME = 0.18, 0.25
"""Scatter over radius in a wide neighbourhood. A full ball has 0.4, and a corner under 0.15."""
_TIMES_NOISE = 3
_THINNED = 0.7
_EDGE_POINTS, _EDGE_NORMALS = 150, 25
_EDGE = 0.03
"""The variance of unit normals across the bluntest edge, where two planes meet at about 20 degrees."""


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
    probes, tree = _probes(before), KDTree(before)
    for count in counts:
        scatter, radius = _scatter(tree, before[probes], count)
        if np.quantile(scatter / radius, 0.1) < _THIN:
            break
    return Noise(float(np.median(scatter)), float(np.median(_scatter(KDTree(after), after[probes], count)[0])), count)


def flattened_share(before: np.ndarray, after: np.ndarray, neighbours: int) -> float:
    """The share of (N, 3) distinct points that filled a volume, as leaves do, and were pressed into thinner sheets.

    Heavy noise is a volume too, but only in a small neighbourhood, and it is not many times thicker than on the
    cloud's flattest surfaces. `neighbours` is the count of the noise estimate.
    """
    probes, tree = _probes(before), KDTree(before)
    thick = _scatter(tree, before[probes], _NEIGHBOURS[0])[0]
    thinned = _scatter(KDTree(after), after[probes], _NEIGHBOURS[0])[0] < _THINNED * thick
    wide, wide_radius = _scatter(tree, before[probes], min(4 * neighbours, _NEIGHBOURS[-1], len(before) // 2))
    flatness = wide / wide_radius
    sheets = flatness <= min(np.quantile(flatness, 0.1), _SHEET)
    noise = np.median(thick[sheets]) if sheets.any() else 0
    return float(np.mean(thinned & (flatness > _VOLUME) & (thick > _TIMES_NOISE * noise)))


def sharpest_edge(points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A point on a clear edge of (N, 3) distinct points, and the edge's direction. None if none is found.

    Around an edge the normals spread in one direction only. In foliage they spread in two, and on a plane in none.
    """
    if len(points) < 2 * _EDGE_POINTS:
        return None
    tree, probes = KDTree(points), points[_probes(points)]
    around = tree.query(probes, _EDGE_POINTS)[1][:, :: _EDGE_POINTS // _EDGE_NORMALS]
    needed, places = np.unique(around, return_inverse=True)
    offsets = points[tree.query(points[needed], 16)[1]] - points[needed, None]
    axes = frames(offsets)
    thin, middle, long = (offsets @ axes).std(axis=1).T
    # A scan line, or a clump, has no normal to speak of.
    facing = (axes[..., 0] * ((middle > 3 * thin) & (middle > 0.4 * long))[:, None])[places.reshape(around.shape)]
    # The nearest third must show the edge too, or it is two surfaces with a gap between them.
    parts = facing, facing[:, : _EDGE_NORMALS // 3]
    (spreads, directions), (inner, _) = (np.linalg.eigh(part.swapaxes(1, 2) @ part / part.shape[1]) for part in parts)
    sharpness = np.minimum(spreads[:, 1], inner[:, 1]) - 5 * spreads[:, 0]
    best = sharpness.argmax()
    return (probes[best], directions[best, :, 0]) if sharpness[best] > _EDGE else None


def _probes(points: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(len(points), min(_PROBES, len(points)), replace=False)


def _scatter(tree: KDTree, probes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each probe, the deviation of its neighbours' heights from the best quadric, and their radius."""
    distances, nearest = tree.query(probes, count)
    radius = np.maximum(distances[:, -1], np.finfo(float).tiny)
    offsets = (tree.data[nearest] - probes[:, None]) / radius[:, None, None]
    height, u, v = np.moveaxis(offsets @ frames(offsets), -1, 0)
    basis = np.linalg.qr(np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=-1))[0]
    residual = height[..., None] - basis @ (basis.swapaxes(1, 2) @ height[..., None])
    return radius * np.sqrt((residual**2).sum(axis=(1, 2)) / (count - _TERMS)), radius
