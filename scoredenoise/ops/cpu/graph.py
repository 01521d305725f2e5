"""Edge features and weights in one pass."""

import numpy as np
from numba import prange
from torch import Tensor

from ..graph import CUTOFF, FADE, SHRINK, WEIGHT_FLOOR, Graph
from ..neighbours import Neighbours
from .launch import empty, kernel, launch


def connect(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int) -> Graph:
    shape = len(targets), found.rows.shape[1] - skip - 1
    graph = Graph(empty(*shape, dtype=np.int32), empty(*shape, 4), empty(*shape))
    launch(_connect, sources, targets, *found, scale, skip, *graph)
    return graph


@kernel
def _connect(
    sources: np.ndarray,
    targets: np.ndarray,
    found: np.ndarray,
    distance: np.ndarray,
    scale: np.ndarray,
    skip: int,
    rows: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
) -> None:
    for i in prange(len(targets)):
        inverse, slope, total = 1.0 / scale[i], FADE / (distance[i, -1] + 1e-30), WEIGHT_FLOOR
        for k in range(rows.shape[1]):
            j, length = np.uint32(found[i, k + skip]), min(distance[i, k + skip] * inverse, 1e30)
            shrunk = np.float32(1) / np.sqrt(np.float32(1 + min(length, 1e15) ** 2 * SHRINK**-2))
            weight = min(1.0, max(0.0, FADE - slope * distance[i, k + skip])) * min(
                1.0, max(0.0, 2 - 2 / CUTOFF * length)
            )
            for axis in range(3):
                edges[i, k, axis] = min(SHRINK, max(-SHRINK, (sources[j, axis] - targets[i, axis]) * inverse * shrunk))
            rows[i, k], edges[i, k, 3], weights[i, k] = j, min(SHRINK, length * shrunk), weight
            total += weight
        for k in range(rows.shape[1]):
            weights[i, k] *= np.float32(1 / total)
