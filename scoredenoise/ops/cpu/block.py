"""The whole residual block, on a few rows at a time so that nothing but its input and output leaves the cache."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from ..block import EPSILON, BlockWeights
from ..graph import Graph
from .edge_conv import message
from .launch import empty, inline, kernel, launch, routine
from .simd import LANES, ZERO, fma, load, maximum, splat, store, total

TILE = 48
"""Rows in the cache at once: a multiple of the 6 that `_multiply` holds in registers."""
TASK = 8 * TILE


def project(features: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    result = empty(len(features), len(bias))
    launch(_project, features, _panels(matrix, bias), result)
    return result


def block(sources: Tensor, targets: Tensor, graph: Graph, w: BlockWeights) -> Tensor:
    no_bias, targets = torch.zeros_like(w.target_bias), targets.contiguous()
    layers = _panels(w.target, w.target_bias), _panels(w.expand, w.expand_bias), _panels(w.reduce, no_bias)
    launch(_update, project(sources, w.source, no_bias), targets, w.geometry, *graph, *layers)
    return targets


def _panels(matrix: Tensor, bias: Tensor) -> np.ndarray:
    """A linear layer as (outputs / 16, inputs + 1, 16), with the bias last, in the order that `_multiply` reads it."""
    panels = empty(len(bias) // LANES, len(matrix) + 1, LANES).numpy()
    panels[:, :-1] = matrix.detach().numpy().reshape(len(matrix), -1, LANES).swapaxes(0, 1)
    panels[:, -1] = bias.detach().numpy().reshape(-1, LANES)
    return panels


@inline
def _multiply(x: np.ndarray, panels: np.ndarray, result: np.ndarray, count: int) -> None:
    """Apply a linear layer to the first columns of the first `count` rows of x, rounded up to 6 rows."""
    inputs, width = panels.shape[1] - 1, result.shape[1]
    for panel in range(len(panels)):
        first = panel * (inputs + 1) * LANES
        for r in range(0, count, 6):
            a = b = c = d = e = f = load(panels, first + inputs * LANES)
            for k in range(inputs):
                w = load(panels, first + k * LANES)
                a, b, c = fma(splat(x[r, k]), w, a), fma(splat(x[r + 1, k]), w, b), fma(splat(x[r + 2, k]), w, c)
                d, e, f = fma(splat(x[r + 3, k]), w, d), fma(splat(x[r + 4, k]), w, e), fma(splat(x[r + 5, k]), w, f)
            for row, value in enumerate((a, b, c, d, e, f)):
                store(result, (r + row) * width + panel * LANES, value)


@inline
def _normalise(features: np.ndarray, first: int, count: int, result: np.ndarray) -> None:
    width = features.shape[1]
    for r in range(count):
        squares = splat(ZERO)
        for c in range(0, width, LANES):
            value = load(features, (first + r) * width + c)
            squares = fma(value, value, squares)
        factor = splat(np.float32(1) / np.sqrt(np.float32(total(squares) / np.float32(width) + EPSILON)))
        for c in range(0, width, LANES):
            store(result, r * result.shape[1] + c, load(features, (first + r) * width + c) * factor)


@inline
def _scratch(width: int) -> Any:
    return np.zeros((TILE, width), np.float32)


@kernel
def _project(features: np.ndarray, panels: np.ndarray, result: np.ndarray) -> None:
    for task in prange((len(features) + TASK - 1) // TASK):
        _project_rows(features, panels, result, np.int64(task) * TASK)


@routine
def _project_rows(features: np.ndarray, panels: np.ndarray, result: np.ndarray, start: int) -> None:
    width = result.shape[1]
    own, out = _scratch(features.shape[1]), _scratch(width)
    for first in range(start, min(start + TASK, len(features)), TILE):
        count = min(TILE, len(features) - first)
        _normalise(features, first, count, own)
        _multiply(own, panels, out, count)
        for at in range(0, count * width, LANES):
            store(result, first * width + at, load(out, at))


@kernel
def _update(
    sent: np.ndarray,
    features: np.ndarray,
    geometry: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    target: np.ndarray,
    expand: np.ndarray,
    reduce: np.ndarray,
) -> None:
    for task in prange((len(features) + TASK - 1) // TASK):
        _update_rows(sent, features, geometry, rows, edges, weights, target, expand, reduce, np.int64(task) * TASK)


@routine
def _update_rows(
    sent: np.ndarray,
    features: np.ndarray,
    geometry: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    target: np.ndarray,
    expand: np.ndarray,
    reduce: np.ndarray,
    start: int,
) -> None:
    width = features.shape[1]
    joined, wide, narrow = _scratch(2 * width), _scratch(2 * width), _scratch(width)
    for first in range(start, min(start + TASK, len(features)), TILE):
        count = min(TILE, len(features) - first)
        _normalise(features, first, count, joined)
        _multiply(joined, target, narrow, count)
        for r in range(count):
            for c in range(0, width, LANES):
                heard = message(sent, load(narrow, r * width + c), geometry, rows, edges, weights, first + r, c)
                store(joined, (2 * r + 1) * width + c, heard)
        _multiply(joined, expand, wide, count)
        for r in range(count):
            for at in range(2 * r * width, (2 * r + 1) * width, LANES):
                store(wide, at, maximum(load(wide, at), splat(ZERO)) * load(wide, at + width))
        _multiply(wide, reduce, narrow, count)
        for at in range(0, count * width, LANES):
            store(features, first * width + at, load(features, first * width + at) + load(narrow, at))
