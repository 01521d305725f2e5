"""Sums along strips, through a histogram for each chart, with one direction a lane."""

from typing import Any

import numpy as np
from numpy import float32 as f32
from torch import Tensor

from ..structures import Charts
from .launch import empty, inline, kernel, launch
from .simd import LANES, ONE, ZERO, clip, fma, load, magnitude, maximum, minimum, root, splat, store, total

TURNS, BINS = LANES, 18
"""Directions in half a turn, and strips across a chart."""
FAVOUR = 0.45
"""How strongly the best direction outweighs the others."""
_MIDDLE, _LAST = f32((BINS - 1) / 2), f32(BINS - 1.001)
_ANGLES = np.arange(TURNS) * np.pi / TURNS
_WAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(f32)


def best_strips(points: Tensor, moves: Tensor, noise: Tensor, charts: Charts) -> Tensor:
    table, figures = empty(len(charts.centres), BINS, 2, TURNS).zero_(), empty(len(points), 4)
    launch(_fill, len(table), points, moves, _WAYS, table, *charts, least=32)
    launch(_choose, len(points), points, noise, _WAYS, table, figures, *charts)
    return figures


@inline
def _place(points: np.ndarray, centres: np.ndarray, axes: np.ndarray, ways: np.ndarray, i: int, chart: int) -> Any:
    """The bins that can hold a point, after how far it is past the first of them in each direction."""
    x, y = f32(points[i, 0] - centres[chart, 0]), f32(points[i, 1] - centres[chart, 1])
    z = f32(points[i, 2] - centres[chart, 2])
    u = x * axes[chart, 0, 0] + y * axes[chart, 0, 1] + z * axes[chart, 0, 2]
    v = x * axes[chart, 1, 0] + y * axes[chart, 1, 1] + z * axes[chart, 1, 2]
    across = fma(splat(u), load(ways, 0), fma(splat(v), load(ways, TURNS), splat(_MIDDLE)))
    first = np.int64(clip(_MIDDLE - np.sqrt(u * u + v * v), ZERO, _MIDDLE))
    return minimum(maximum(across, splat(ZERO)), splat(_LAST)) - splat(f32(first)), first, BINS - first


@inline
def _share(apart: Any, weight: Any) -> Any:
    """Of a bin that is `apart` from the point, in widths times the weight."""
    return maximum(weight - magnitude(apart), splat(ZERO))


@kernel
def _fill(low: int, high: int, *arrays: np.ndarray) -> None:
    """The histograms of some charts, so that the order of every sum is fixed."""
    points, moves, ways, table, centres, axes, rows, weights = arrays
    for i in range(len(rows)):
        for k in range(rows.shape[1]):
            chart = np.int64(rows[i, k])
            if low <= chart < high:
                across, first, stop = _place(points, centres, axes, ways, i, chart)
                normal = axes[chart, 2, 0], axes[chart, 2, 1], axes[chart, 2, 2]
                height = splat(moves[i, 0] * normal[0] + moves[i, 1] * normal[1] + moves[i, 2] * normal[2])
                weight = splat(weights[i, k])
                apart = across * weight
                for at in range(2 * TURNS * (chart * BINS + first), 2 * TURNS * (chart * BINS + stop), 2 * TURNS):
                    share, apart = _share(apart, weight), apart - weight
                    store(table, at, fma(share, height, load(table, at)))
                    store(table, at + TURNS, share + load(table, at + TURNS))


@kernel
def _choose(start: int, end: int, *arrays: np.ndarray) -> None:
    points, noise, ways, table, figures, centres, axes, rows, weights = arrays
    for i in range(start, end):
        totals, counts = splat(ZERO), splat(f32(1e-3))
        for k in range(rows.shape[1]):
            chart = np.int64(rows[i, k])
            across, first, stop = _place(points, centres, axes, ways, i, chart)
            weight = splat(weights[i, k])
            apart = across * weight
            for at in range(2 * TURNS * (chart * BINS + first), 2 * TURNS * (chart * BINS + stop), 2 * TURNS):
                share, apart = _share(apart, weight), apart - weight
                totals, counts = fma(share, load(table, at), totals), fma(share, load(table, at + TURNS), counts)
        means = totals / counts
        squares = means * totals * splat(ONE / (noise[i] * noise[i]))
        best = fma(splat(f32(FAVOUR)), minimum(squares, splat(f32(50))), splat(ONE))
        for _ in range(4):
            best = best * best
        best = best * splat(ONE / total(best))
        figures[i, 0], figures[i, 1] = total(best * means), total(best * root(squares))
        figures[i, 2], figures[i, 3] = np.sqrt(total(squares) / TURNS), TURNS * total(best * counts) / total(counts)
