"""Edge features, weights and neighbour means."""

import numpy as np
import torch
from numpy import float32 as f32
from torch import Tensor

from ..structures import CUTOFF, FADE, SHRINK, WEIGHT_FLOOR, Graph, Neighbours
from .launch import empty, inline, kernel, launch, routine, span
from .simd import LANES, ONE, ZERO, clip, splat, store

TILE = 128


def connect(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int) -> Graph:
    shape = len(targets), found.rows.shape[1] - skip - 1
    graph = Graph(empty(*shape, dtype=torch.int32), empty(*shape, 4), empty(*shape))
    launch(_connect, len(targets), skip, sources, targets, *found, scale, *graph)
    return graph


def neighbour_mean(values: Tensor, rows: Tensor) -> Tensor:
    means = empty(len(rows))
    launch(_neighbour_mean, len(rows), values, rows, means, least=2048)
    return means


@kernel
def _neighbour_mean(start: int, stop: int, values: np.ndarray, rows: np.ndarray, means: np.ndarray) -> None:
    for i in span(start, stop):
        total = ZERO
        for k in range(1, rows.shape[1]):
            total += values[np.uint32(rows[i, k])]
        means[i] = total / f32(rows.shape[1] - 1)


@kernel
def _connect(begin: int, end: int, skip: int, sources: np.ndarray, *arrays: np.ndarray) -> None:
    targets, found, distance, scale, rows, edges, weights = arrays
    for start in range(begin, end, TILE):
        stop = min(start + TILE, end)
        lengths, shrinks, shares = _by_distance(distance[start:stop], scale[start:stop])
        for i in range(start, stop):
            inverse, total, first = ONE / scale[i], f32(WEIGHT_FLOOR), (i - start) * found.shape[1] + skip
            x, y, z = targets[i, 0], targets[i, 1], targets[i, 2]
            for k in range(rows.shape[1]):
                j, at = np.uint32(found[i, np.uint64(k + skip)]), np.uint64(first + k)
                shrunk = shrinks[at]
                edges[i, k, 0] = _bounded(f32(sources[j, 0] - x) * inverse) * shrunk
                edges[i, k, 1] = _bounded(f32(sources[j, 1] - y) * inverse) * shrunk
                edges[i, k, 2] = _bounded(f32(sources[j, 2] - z) * inverse) * shrunk
                rows[i, k], edges[i, k, 3] = j, lengths[at]
                total += shares[at]
            inverse = ONE / total
            for k in range(rows.shape[1]):
                weights[i, k] = shares[np.uint64(first + k)] * inverse


@routine
def _by_distance(distance: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's shrunk length, shrinking factor and weight. They are flat, so that the loop is vectorised."""
    apart, size = distance.ravel(), distance.shape[1]
    inverses, slopes = np.empty(len(apart) + LANES, f32), np.empty(len(apart) + LANES, f32)
    for i in range(len(scale)):
        for at in range(i * size, (i + 1) * size, LANES):
            store(inverses, at, splat(ONE / scale[i]))
            store(slopes, at, splat(f32(FADE) / (distance[i, -1] + f32(1e-30))))
    lengths, shrinks, shares = np.empty_like(apart), np.empty_like(apart), np.empty_like(apart)
    for at in range(len(apart)):
        length = _bounded(apart[at] * inverses[at])
        shrunk = ONE / np.sqrt(ONE + length * length * f32(SHRINK**-2))
        shares[at] = _share(f32(FADE) - slopes[at] * apart[at]) * _share(f32(2) - f32(2 / CUTOFF) * length)
        lengths[at], shrinks[at] = length * shrunk, shrunk
    return lengths, shrinks, shares


@inline
def _bounded(value: f32) -> f32:
    return clip(value, f32(-1e6), f32(1e6))


@inline
def _share(value: f32) -> f32:
    return clip(value, ZERO, ONE)
