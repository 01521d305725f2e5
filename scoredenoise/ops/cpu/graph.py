"""Edge features, weights and neighbour means, each in one pass."""

import numpy as np
import torch
from numba import prange
from numpy import float32 as f32
from torch import Tensor

from ..graph import CUTOFF, FADE, SHRINK, WEIGHT_FLOOR, Graph
from ..neighbours import Neighbours
from .launch import empty, inline, kernel, launch
from .simd import ONE, ZERO, clip


def connect(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int) -> Graph:
    shape = len(targets), found.rows.shape[1] - skip - 1
    graph = Graph(empty(*shape, dtype=torch.int32), empty(*shape, 4), empty(*shape))
    launch(_connect, sources, targets, *found, scale, skip, *graph)
    return graph


def neighbour_mean(values: Tensor, rows: Tensor) -> Tensor:
    means = empty(len(rows))
    launch(_neighbour_mean, values, rows, means)
    return means


@kernel
def _neighbour_mean(values: np.ndarray, rows: np.ndarray, means: np.ndarray) -> None:
    for i in prange(len(rows)):
        total = ZERO
        for k in range(1, rows.shape[1]):
            total += values[np.uint32(rows[i, k])]
        means[i] = total / f32(rows.shape[1] - 1)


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
        inverse, slope, total = ONE / scale[i], f32(FADE) / (distance[i, -1] + f32(1e-30)), f32(WEIGHT_FLOOR)
        x, y, z = targets[i, 0], targets[i, 1], targets[i, 2]
        for k in range(rows.shape[1]):
            j, apart = np.uint32(found[i, k + skip]), distance[i, k + skip]
            length = _bounded(apart * inverse)
            shrunk = ONE / np.sqrt(ONE + length * length * f32(SHRINK**-2))
            edges[i, k, 0] = _bounded(f32(sources[j, 0] - x) * inverse) * shrunk
            edges[i, k, 1] = _bounded(f32(sources[j, 1] - y) * inverse) * shrunk
            edges[i, k, 2] = _bounded(f32(sources[j, 2] - z) * inverse) * shrunk
            weight = _share(f32(FADE) - slope * apart) * _share(f32(2) - f32(2 / CUTOFF) * length)
            rows[i, k], edges[i, k, 3], weights[i, k] = j, length * shrunk, weight
            total += weight
        inverse = ONE / total
        for k in range(rows.shape[1]):
            weights[i, k] *= inverse


@inline
def _bounded(value: f32) -> f32:
    return clip(value, f32(-1e6), f32(1e6))


@inline
def _share(value: f32) -> f32:
    return clip(value, ZERO, ONE)
