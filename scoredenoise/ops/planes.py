"""Planes fitted to neighbourhoods, and the score that they give to the points around them.

A plane is 9 numbers: the move that takes its point onto it, and the six entries of the projector across it. Where the
points lie along a line, the projector is across that line; where they fill a ball, it fades to zero.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from . import backends
from .cpu import planes as cpu
from .cpu.planes import LINE, ROUNDING, TIED
from .layout import by_row

ENTRIES = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)
"""The row and the column of each stored entry of a symmetric matrix."""


class Fit(NamedTuple):
    planes: Tensor  # (N, 9)
    centres: Tensor  # (N, 3): the offset from each point to the mean of its neighbours
    spreads: Tensor  # (N, 6): their covariance, with a trace of 1
    shares: Tensor  # (N, 3): its eigenvalues, the largest first


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Over a last axis of 3, where torch's sum is slow."""
    x, y, z = (a * b).unbind(-1)
    return x + y + z


def apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    """Symmetric (..., 6) matrices times (..., 3) vectors."""
    (xx, yy, zz, xy, xz, yz), (x, y, z) = matrices.unbind(-1), vectors.unbind(-1)
    return torch.stack([xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z]).movedim(0, -1)


def mix_plain(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The (M, C) means of (N, C) values over `rows` (M, K), by (M, K) weights. Zero where there is no weight."""
    sums = embedding_bag(rows, by_row(values), per_sample_weights=weights, mode="sum")
    return sums.div_(weights @ weights.new_ones(weights.shape[1], 1) + 1e-12)


def fit_plain(points: Tensor, rows: Tensor, weights: Tensor) -> Fit:
    """The weighted least-squares plane through the neighbours `rows` (N, K) of each of (N, 3) float64 points."""
    offsets, weights = points[rows] - points[:, None], _normalised(weights.double())[..., None]
    centres = (offsets * weights).sum(1)
    floor = ROUNDING * (offsets.square() * weights).sum((1, 2)) + 1e-300
    offsets = offsets - centres[:, None]
    spread = ((offsets * weights)[..., None] * offsets[:, :, None]).sum(1)
    spread = spread / (spread.diagonal(0, 1, 2).sum(1) + floor)[:, None, None]
    # Eigenvalues by Cardano's formula, and projectors by Sylvester's: batched `eigh` is many times slower.
    eye = torch.eye(3, dtype=points.dtype, device=points.device)
    mean = spread.diagonal(0, 1, 2).mean(1)
    shifted = spread - mean[:, None, None] * eye
    size = (shifted.square().sum((1, 2)) / 6).sqrt()
    volume = (shifted[:, 0] * torch.linalg.cross(shifted[:, 1], shifted[:, 2])).sum(1)
    angle = (volume / (2 * size**3 + 1e-300)).clamp(-1, 1).acos() / 3
    shares = torch.stack([mean + 2 * size * (angle + turn * torch.pi * 2 / 3).cos() for turn in (0, 2, 1)], 1)
    a, b, c = shares[..., None, None].unbind(1)
    along = (spread - b * eye) @ (spread - c * eye) / ((a - b) * (a - c) + 1e-9)
    across = (spread - a * eye) @ (spread - b * eye) / ((a - c) * (b - c) + TIED * b * b + 1e-9)
    line = torch.exp(-((b / (LINE * a + 1e-300)) ** 2))
    projector = ((1 - line) * across + line * (eye - along))[:, ENTRIES[0], ENTRIES[1]]
    planes = torch.cat([apply(projector, centres), projector], 1)
    return Fit(planes.float(), centres.float(), spread[:, ENTRIES[0], ENTRIES[1]].float(), shares.float())


def follow_plain(planes: Tensor, sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The (M, P, 9) planes of the targets, as means of the (N, P, 9) planes of their sources `rows` (M, K)."""
    near, offsets = planes[rows], (sources[rows] - targets[:, None]).clamp(-1e30, 1e30).float()[:, :, None]
    moves = near[..., :3] + apply(near[..., 3:], offsets)
    return (torch.cat([moves, near[..., 3:]], 3) * _normalised(weights)[..., None, None]).sum(1)


def _normalised(weights: Tensor) -> Tensor:
    return weights / (weights.sum(1, keepdim=True) + 1e-12)


def mix(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    if backends.triton_inference(values):
        from .cuda import planes as cuda

        return cuda.mix(values, rows, weights)
    return mix_plain(values, rows, weights)


def fit(points: Tensor, rows: Tensor, weights: Tensor) -> Fit:
    if backends.triton_inference(points):
        from .cuda import planes as cuda

        return Fit(*cuda.fit(points, rows, weights))
    return Fit(*(cpu.fit if backends.on_numba(points) else fit_plain)(points, rows, weights))


def follow(planes: Tensor, sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    if backends.triton_inference(planes):
        from .cuda import planes as cuda

        return cuda.follow(planes, sources, targets, rows, weights)
    return (cpu.follow if backends.on_numba(planes) else follow_plain)(planes, sources, targets, rows, weights)
