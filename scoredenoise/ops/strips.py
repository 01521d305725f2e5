"""Means over narrow strips of a surface, in which a line of relief stands out although each of its points is noisy."""

import torch
from torch import Tensor

from . import backends
from .cpu import strips as cpu
from .cpu.strips import BINS, TURNS


def strip_sums_plain(places: Tensor, heights: Tensor, rows: Tensor, weights: Tensor, charts: int) -> Tensor:
    """For each point and direction, the (N, TURNS, 2) weighted sums of the heights, and of 1, along its strip.

    Each point is on K of the flat `charts`: on chart `rows` (N, K), it has `places` (N, K, 2) in strip widths from the
    middle, and `heights` and `weights` (N, K). Its sums are those of its charts, by the same weights.
    """
    turns = torch.arange(TURNS, device=places.device)
    across = places @ torch.stack([(turns * torch.pi / TURNS).cos(), (turns * torch.pi / TURNS).sin()])
    across = (across + (BINS - 1) / 2).clamp(0, BINS - 1.001)
    lower = (rows[..., None] * TURNS + turns) * BINS + across.long()
    cells, shares = torch.stack([lower, lower + 1], 3), torch.stack([1 - across.frac(), across.frac()], 3)
    shares = (shares * weights[..., None, None])[..., None]
    values = shares * torch.stack([heights, torch.ones_like(heights)], 2)[:, :, None, None]
    table = heights.new_zeros(charts * TURNS * BINS, 2).index_put_((cells,), values, accumulate=True)
    return (table[cells] * shares).sum((1, 3))


def strip_sums(places: Tensor, heights: Tensor, rows: Tensor, weights: Tensor, charts: int) -> Tensor:
    if backends.triton_inference(places):
        from .cuda import strips as cuda

        return cuda.strip_sums(places, heights, rows, weights, charts)
    return (cpu.strip_sums if backends.on_numba(places) else strip_sums_plain)(places, heights, rows, weights, charts)
