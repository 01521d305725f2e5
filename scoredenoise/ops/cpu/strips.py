"""Sums along strips, through a histogram for each chart and direction."""

from typing import Any

import numpy as np
import torch
from numba import prange
from numpy import float32 as f32
from torch import Tensor

from .launch import empty, inline, kernel, launch

TURNS, BINS = 12, 18
"""Directions in half a turn, and strips across a chart."""
_ANGLES = np.arange(TURNS) * np.pi / TURNS
_COSINES, _SINES = np.cos(_ANGLES).astype(f32), np.sin(_ANGLES).astype(f32)
_GROUP = 6


def strip_sums(places: Tensor, heights: Tensor, rows: Tensor, weights: Tensor, charts: int) -> Tensor:
    sums = empty(len(rows), TURNS, 2)
    launch(_strip_sums, places, heights, rows, weights, torch.zeros(charts, TURNS, BINS, 2), sums)
    return sums


@inline
def _bin(places: np.ndarray, i: int, k: int, turn: int) -> Any:
    across = places[i, k, 0] * _COSINES[turn] + places[i, k, 1] * _SINES[turn] + f32((BINS - 1) / 2)
    across = min(across, f32(BINS - 1.001)) if across > 0 else f32(0)
    return np.uint32(across), across - f32(np.uint32(across))


@kernel
def _strip_sums(
    places: np.ndarray, heights: np.ndarray, rows: np.ndarray, weights: np.ndarray, table: np.ndarray, sums: np.ndarray
) -> None:
    for group in prange(TURNS // _GROUP):  # by direction, so that the order of every sum is fixed
        for i in range(len(rows)):
            for k in range(rows.shape[1]):
                chart, weight, height = np.uint32(rows[i, k]), weights[i, k], heights[i, k]
                for turn in range(np.int64(group) * _GROUP, (np.int64(group) + 1) * _GROUP):
                    at, share = _bin(places, i, k, turn)
                    low, high, above = weight - weight * share, weight * share, at + np.uint32(1)
                    table[chart, turn, at, 0] += low * height
                    table[chart, turn, at, 1] += low
                    table[chart, turn, above, 0] += high * height
                    table[chart, turn, above, 1] += high
    for i in prange(len(rows)):
        for turn in range(TURNS):
            total = count = f32(0)
            for k in range(rows.shape[1]):
                chart, (at, share) = np.uint32(rows[i, k]), _bin(places, i, k, turn)
                low, high, above = weights[i, k] - weights[i, k] * share, weights[i, k] * share, at + np.uint32(1)
                total += low * table[chart, turn, at, 0] + high * table[chart, turn, above, 0]
                count += low * table[chart, turn, at, 1] + high * table[chart, turn, above, 1]
            sums[i, turn, 0], sums[i, turn, 1] = total, count
