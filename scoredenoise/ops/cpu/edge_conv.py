"""Edge convolution, forward and backward, 16 channels at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .launch import empty, inline, kernel, launch
from .simd import LANES, ONE, ZERO, fma, load, maximum, splat, store, where_positive


def forward(sources: Tensor, targets: Tensor, geometry: Tensor, *graph: Tensor) -> Tensor:
    if sources.shape[1] % LANES or sources.dtype != torch.float32:
        raise ValueError(f"the kernel takes float32 and a multiple of {LANES} channels")
    messages = empty(*targets.shape)
    launch(_forward, len(targets), sources, targets, geometry, *graph, messages)
    return messages


def backward(gradient: Tensor, sources: Tensor, targets: Tensor, geometry: Tensor, *graph: Tensor) -> list[Tensor]:
    # Channel groups are separate arrays, so that threads never write to one cache line.
    width = sources.shape[1]
    results = [torch.zeros(width // LANES, len(t), LANES) for t in (sources, targets, geometry)]
    launch(_backward, width // LANES, gradient, sources, targets, geometry, *graph, *results, least=1)
    return [result.transpose(0, 1).reshape(-1, width) for result in results]


@inline
def _edge(edges: np.ndarray, i: int, k: int) -> Any:
    return splat(edges[i, k, 0]), splat(edges[i, k, 1]), splat(edges[i, k, 2]), splat(edges[i, k, 3])


@inline
def _four_rows(matrix: np.ndarray, at: int, width: int) -> Any:
    return load(matrix, at), load(matrix, at + width), load(matrix, at + 2 * width), load(matrix, at + 3 * width)


@inline
def _affine(e: Any, rows: Any, start: Any) -> Any:
    return fma(e[3], rows[3], fma(e[2], rows[2], fma(e[1], rows[1], fma(e[0], rows[0], start))))


@inline
def message(
    sources: np.ndarray,
    target: Any,
    geometry: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    i: int,
    c: int,
) -> Any:
    """Channels c to c + 16 of target i's message."""
    width = sources.shape[1]
    p, q, total = _four_rows(geometry, c, width), _four_rows(geometry, 4 * width + c, width), splat(ZERO)
    for k in range(rows.shape[1]):
        e = _edge(edges, i, k)
        hidden = maximum(_affine(e, p, target) + load(sources, rows[i, k] * width + c), splat(ZERO))
        total = fma(hidden * splat(weights[i, k]), _affine(e, q, splat(ONE)), total)
    return total


@kernel
def _forward(
    start: int,
    stop: int,
    sources: np.ndarray,
    targets: np.ndarray,
    geometry: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    messages: np.ndarray,
) -> None:
    width = sources.shape[1]
    for i in range(start, stop):
        for c in range(0, width, LANES):
            at = i * width + c
            store(messages, at, message(sources, load(targets, at), geometry, rows, edges, weights, i, c))


@inline
def _add_outer(matrix: np.ndarray, at: int, e: Any, value: Any) -> None:
    for row in range(4):
        store(matrix, at + row * LANES, fma(e[row], value, load(matrix, at + row * LANES)))


@kernel
def _backward(
    start: int,
    stop: int,
    gradient: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    geometry: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    to_sources: np.ndarray,
    to_targets: np.ndarray,
    to_geometry: np.ndarray,
) -> None:
    width = sources.shape[1]
    for group in range(start, stop):
        c = group * LANES
        p, q = _four_rows(geometry, c, width), _four_rows(geometry, 4 * width + c, width)
        for i in range(len(targets)):
            target, upstream, total = load(targets, i * width + c), load(gradient, i * width + c), splat(ZERO)
            for k in range(rows.shape[1]):
                e, weighted = _edge(edges, i, k), upstream * splat(weights[i, k])
                hidden = _affine(e, p, target) + load(sources, rows[i, k] * width + c)
                to_hidden = where_positive(hidden, weighted * _affine(e, q, splat(ONE)))
                at = c * len(sources) + rows[i, k] * LANES
                store(to_sources, at, load(to_sources, at) + to_hidden)
                total = total + to_hidden
                _add_outer(to_geometry, 8 * c, e, to_hidden)
                _add_outer(to_geometry, 8 * c + 4 * LANES, e, weighted * maximum(hidden, splat(ZERO)))
            store(to_targets, c * len(targets) + i * LANES, total)
