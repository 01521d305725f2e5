"""Means over narrow strips of a surface, in which a line of relief stands out although each of its points is noisy."""

import torch
from torch import Tensor

from . import backends
from .cpu import strips as cpu
from .cpu.strips import BINS, FAVOUR, TURNS
from .structures import Charts


def strip_sums_plain(places: Tensor, heights: Tensor, rows: Tensor, weights: Tensor, charts: int) -> Tensor:
    """For each point and direction, the (N, TURNS, 2) weighted sums of the heights, and of 1, along its strip.

    Each point is on K of the flat `charts`: on chart `rows` (N, K), it has `places` (N, K, 2) in strip widths from the
    middle, and `heights` and `weights` (N, K). Its sums are those of its charts, by the same weights.
    """
    turns = torch.arange(TURNS, device=places.device)
    cosines, sines = (turns * torch.pi / TURNS).cos(), (turns * torch.pi / TURNS).sin()
    across = (places[..., :1] * cosines + places[..., 1:] * sines + (BINS - 1) / 2).clamp(0, BINS - 1.001)
    lower = (rows[..., None].long() * TURNS + turns) * BINS + across.long()
    cells, shares = torch.stack([lower, lower + 1], 3), torch.stack([1 - across.frac(), across.frac()], 3)
    shares = (shares * weights[..., None, None])[..., None]
    values = shares * torch.stack([heights, torch.ones_like(heights)], 2)[:, :, None, None]
    table = heights.new_zeros(charts * TURNS * BINS, 2).index_put_((cells,), values, accumulate=True)
    return (table[cells] * shares).sum((1, 3))


def strip_sums(places: Tensor, heights: Tensor, rows: Tensor, weights: Tensor, charts: int) -> Tensor:
    if backends.triton_inference(places):
        from .cuda import strips as cuda

        return cuda.strip_sums(places, heights, rows, weights, charts)
    return strip_sums_plain(places, heights, rows, weights, charts)


def best_strips_plain(points: Tensor, moves: Tensor, noise: Tensor, charts: Charts) -> Tensor:
    """(N, 4) figures of the strip through each point along which the (N, 3) `moves` across the charts agree best.

    They are its mean move; that in standard errors, given the (N,) `noise` of one move; the RMS of that over all
    directions; and its points over those of an average strip.
    """
    axes, offsets = charts.axes[charts.rows], (points[:, None] - charts.centres[charts.rows]).float()
    places, heights = (axes[:, :, :2] * offsets[:, :, None]).sum(3), (axes[:, :, 2] * moves[:, None]).sum(2)
    totals, counts = strip_sums(places, heights, charts.rows, charts.weights, len(charts.centres)).unbind(2)
    counts = counts + 1e-3
    strengths = totals / (counts.sqrt() * noise[:, None])
    best = (1 + FAVOUR * strengths.square().clamp_max(50)) ** 16
    best = best / best.sum(1, keepdim=True)
    mean, strength, count = ((best * values).sum(1) for values in (totals / counts, strengths.abs(), counts))
    return torch.stack([mean, strength, strengths.square().mean(1).sqrt(), count / counts.mean(1)], 1)


def best_strips(points: Tensor, moves: Tensor, noise: Tensor, charts: Charts) -> Tensor:
    return (cpu.best_strips if backends.on_numba(points) else best_strips_plain)(points, moves, noise, charts)
