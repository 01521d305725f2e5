"""The whole residual block, on a few rows at a time so that nothing but its input and output leaves the cache."""

from typing import Any

import numpy as np
import torch
from numba.core.codegen import get_host_cpu_features
from torch import Tensor
from torch.nn.functional import pad

from ..structures import EPSILON, BlockWeights, Graph
from .edge_conv import message
from .launch import aligned, empty, inline, kernel, launch, routine
from .simd import LANES, ZERO, fma, load, load_some, maximum, splat, store, store_some, total

TILE = 48
"""Rows in the cache at once: a multiple of the 6 that `_multiply` holds in registers."""
ROOMY = "+avx512f" in get_host_cpu_features()
"""Whether the registers hold the sums of two panels, which then share their loads."""
_NO_MATRIX, _NO_BIAS = np.empty((0, 0), np.float32), np.empty(0, np.float32)


def linear(left: Tensor, right: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return _through(False, left, right, _NO_MATRIX, _NO_BIAS, matrix, bias)


def project(features: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return perceptron(features, _NO_MATRIX, _NO_BIAS, matrix, bias)


def perceptron(features: Tensor, *layers: Any) -> Tensor:
    return _through(True, features, _NO_MATRIX, *layers)


def _through(normalised: bool, left: Tensor, right: Any, *layers: Any) -> Tensor:
    """Two layers, of which the first is left out if it has no outputs. One kernel is quicker to compile than three."""
    result = empty(len(left), len(layers[-1]))
    padded = (pad(part, (0, spare)) if (spare := -part.shape[-1] % LANES) else part for part in layers)
    launch(_layers, len(left), normalised, left, right, *padded, result)
    return result


def block(sources: Tensor, targets: Tensor, graph: Graph, w: BlockWeights) -> Tensor:
    targets, sent = targets.contiguous(), project(sources, w.source, torch.zeros_like(w.target_bias))
    launch(_update, len(targets), sent, targets, *graph, *w[1:], least=2 * TILE)
    return targets


def inherit(sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    targets = targets.contiguous()
    launch(_inherit, len(targets), sources, targets, rows, weights)
    return targets


@routine
def _panels(matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A linear layer as (outputs / 16, inputs + 1, 16), with the bias last, in the order that `_multiply` reads it."""
    inputs, outputs = matrix.shape
    size = (inputs + 1) * outputs
    panels = aligned(np.empty(size + LANES, np.float32))[:size].reshape(outputs // LANES, inputs + 1, LANES)
    for c in range(0, outputs, LANES):
        for k in range(inputs):
            store(panels, c * (inputs + 1) + k * LANES, load(matrix, k * outputs + c))
        store(panels, c * (inputs + 1) + inputs * LANES, load(bias, c))
    return panels


@inline
def _six(value: Any) -> Any:
    return value, value, value, value, value, value


@inline
def _add_column(x: np.ndarray, r: int, k: int, w: Any, sums: Any) -> Any:
    a, b, c, d, e, f = sums
    a, b, c = fma(splat(x[r, k]), w, a), fma(splat(x[r + 1, k]), w, b), fma(splat(x[r + 2, k]), w, c)
    return a, b, c, fma(splat(x[r + 3, k]), w, d), fma(splat(x[r + 4, k]), w, e), fma(splat(x[r + 5, k]), w, f)


@inline
def _store_six(result: np.ndarray, at: int, sums: Any) -> None:
    for row in range(6):
        store(result, at + row * result.shape[1], sums[row])


@routine
def _multiply(x: np.ndarray, panels: np.ndarray, result: np.ndarray, count: int) -> None:
    """Apply a linear layer to the first columns of the first `count` rows of x, rounded up to 6 rows."""
    inputs, width = panels.shape[1] - 1, result.shape[1]
    size, pairs = (inputs + 1) * LANES, len(panels) // 2 if ROOMY else 0
    for panel in range(0, 2 * pairs, 2):
        first = panel * size
        for r in range(0, count, 6):
            left = _six(load(panels, first + inputs * LANES))
            right = _six(load(panels, first + size + inputs * LANES))
            for k in range(inputs):
                left = _add_column(x, r, k, load(panels, first + k * LANES), left)
                right = _add_column(x, r, k, load(panels, first + size + k * LANES), right)
            _store_six(result, r * width + panel * LANES, left)
            _store_six(result, r * width + (panel + 1) * LANES, right)
    for panel in range(2 * pairs, len(panels)):
        first = panel * size
        for r in range(0, count, 6):
            left = _six(load(panels, first + inputs * LANES))
            for k in range(inputs):
                left = _add_column(x, r, k, load(panels, first + k * LANES), left)
            _store_six(result, r * width + panel * LANES, left)


@inline
def _normaliser(features: np.ndarray, row: int) -> np.float32:
    width, squares = features.shape[1], splat(ZERO)
    for c in range(0, width, LANES):
        value = load(features, row * width + c)
        squares = fma(value, value, squares)
    return np.float32(1) / np.sqrt(total(squares) / np.float32(width) + np.float32(EPSILON))


@inline
def _normalise(features: np.ndarray, first: int, count: int, result: np.ndarray) -> None:
    width = features.shape[1]
    for r in range(count):
        factor = splat(_normaliser(features, first + r))
        for c in range(0, width, LANES):
            store(result, r * result.shape[1] + c, load(features, (first + r) * width + c) * factor)


@routine
def _scratch(width: int) -> Any:
    return aligned(np.zeros(TILE * width + LANES, np.float32))[: TILE * width].reshape(TILE, width)


@kernel
def _inherit(
    start: int, stop: int, sources: np.ndarray, targets: np.ndarray, rows: np.ndarray, weights: np.ndarray
) -> None:
    width = targets.shape[1]
    for i in range(start, stop):
        factor = splat(_normaliser(targets, i))
        for at in range(i * width, (i + 1) * width, LANES):
            store(targets, at, load(targets, at) * factor)
        for k in range(rows.shape[1]):
            factor = splat(weights[i, k] * _normaliser(sources, rows[i, k]))
            for c in range(0, width, LANES):
                at = i * width + c
                store(targets, at, fma(load(sources, rows[i, k] * width + c), factor, load(targets, at)))


@inline
def _copy_rows(table: np.ndarray, first: int, count: int, result: np.ndarray, column: int) -> None:
    """It overwrites up to LANES columns after them."""
    width = table.shape[1]
    for r in range(count):
        for c in range(0, width, LANES):
            store(result, r * result.shape[1] + column + c, load_some(table, (first + r) * width + c, width - c))


@kernel
def _layers(start: int, stop: int, normalised: bool, *arrays: np.ndarray) -> None:
    left, right, hiding, hiding_bias, matrix, bias, result = arrays
    width, hiding, panels = result.shape[1], _panels(hiding, hiding_bias), _panels(matrix, bias)
    own, out = _scratch(left.shape[1] + right.shape[1] + LANES), _scratch(len(bias))
    hidden = _scratch(len(hiding_bias)) if len(hiding_bias) else own
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        if normalised:
            _normalise(left, first, count, own)
        else:
            _copy_rows(left, first, count, own, 0)
            _copy_rows(right, first, count, own, left.shape[1])
        _multiply(own, hiding, hidden, count)
        for at in range(0, count * len(hiding_bias), LANES):
            store(hidden, at, maximum(load(hidden, at), splat(ZERO)))
        _multiply(hidden, panels, out, count)
        for r in range(count):
            for c in range(0, width, LANES):
                if c + LANES <= width:
                    store(result, (first + r) * width + c, load(out, r * len(bias) + c))
                else:
                    store_some(result, (first + r) * width + c, width - c, load(out, r * len(bias) + c))


@kernel
def _update(start: int, stop: int, *arrays: np.ndarray) -> None:
    sent, features, rows, edges, weights, target, target_bias, geometry, expand, expand_bias, reduce = arrays
    target, expand = _panels(target, target_bias), _panels(expand, expand_bias)
    reduce = _panels(reduce, _scratch(len(target_bias))[0])
    width = features.shape[1]
    joined, wide, narrow = _scratch(2 * width), _scratch(2 * width), _scratch(width)
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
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
