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
from .rowwise import rowwise
from .structures import LINE, ROUNDING, TIED

ENTRIES = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]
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
    return torch.stack([xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z], -1)


def mix_plain(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The (M, C) means of (N, C) values over `rows` (M, K), by (M, K) weights. Zero where there is no weight."""
    sums = embedding_bag(rows, values.contiguous(), per_sample_weights=weights, mode="sum")
    return sums.div_(weights @ weights.new_ones(weights.shape[1], 1) + 1e-12)


def fit_plain(points: Tensor, rows: Tensor, weights: Tensor) -> Fit:
    """The weighted least-squares plane through the neighbours `rows` (N, K) of each of (N, 3) float64 points."""
    offsets = points[rows] - points[:, None]
    weighted = offsets * shares_of(weights.double())[..., None]
    centres, squares = weighted.sum(1), _outer(weighted, offsets).sum(1)
    spread = squares - _outer(centres, centres)
    spread = spread * (1 / (spread[:, :3].sum(1) + ROUNDING * squares[:, :3].sum(1) + 1e-300))[:, None]
    # Eigenvalues by Cardano's formula, and projectors by Sylvester's: batched `eigh` is many times slower.
    a, b, c = _eigenvalues(spread)
    line = (-(b / (LINE * a + 1e-300)).float().square()).exp().double()
    across, along = (1 - line) / ((a - c) * (b - c) + TIED * b * b + 1e-9), line / ((a - b) * (a - c) + 1e-9)
    two, one, zero = across - along, along * (b + c) - across * (a + b), line + (across * a - along * c) * b
    matrix = spread[:, [0, 3, 4, 3, 1, 5, 4, 5, 2]].unflatten(1, (3, 3))
    projector = two[:, None] * _outer(matrix, matrix).sum(1) + one[:, None] * spread
    projector = torch.cat([projector[:, :3] + zero[:, None], projector[:, 3:]], 1)
    planes = torch.cat([apply(projector, centres), projector], 1)
    return Fit(planes.float(), centres.float(), spread.float(), torch.stack([a, b, c], 1).float())


def _outer(a: Tensor, b: Tensor) -> Tensor:
    """The (..., 6) stored entries of the outer product of (..., 3) vectors."""
    return a[..., ENTRIES[0]] * b[..., ENTRIES[1]]


def _eigenvalues(matrices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of symmetric (N, 6) matrices, the largest first."""
    (xx, yy, zz, xy, xz, yz), mean = matrices.unbind(1), matrices[:, :3].sum(1) * (1 / 3)
    p, q, r = xx - mean, yy - mean, zz - mean
    size = ((p * p + q * q + r * r + 2 * (xy * xy + xz * xz + yz * yz)) * (1 / 6)).sqrt()
    volume = p * (q * r - yz * yz) - xy * (xy * r - yz * xz) + xz * (xy * yz - q * xz)
    # cos(acos(x) / 3) is 1/2 + t, where 6t² + 4t³ = 1 + x. Newton's method finds t from a close guess.
    aim = 1 + (volume / (2 * size * size * size + 1e-300)).clamp(-1, 1)
    t = (aim * (1 / 6)).sqrt()
    t = t * (1 - t * (0.3208 - 0.1537 * t))
    for _ in range(2):
        t = t - (t * t * (6 + 4 * t) - aim) / (12 * t * (1 + t) + 1e-300)
    cosine = 0.5 + t
    largest, least = mean + 2 * size * cosine, mean - size * (cosine + (3 - 3 * cosine * cosine).relu().sqrt())
    return largest, 3 * mean - largest - least, least


def follow_plain(planes: Tensor, sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The (M, P, 9) planes of the targets, as means of the (N, P, 9) planes of their sources `rows` (M, K)."""
    near, offsets = planes[rows], (sources[rows] - targets[:, None]).clamp(-1e30, 1e30).float()[:, :, None]
    moves = near[..., :3] + apply(near[..., 3:], offsets)
    return (torch.cat([moves, near[..., 3:]], 3) * shares_of(weights)[..., None, None]).sum(1)


@rowwise
def shares_of(weights: Tensor) -> Tensor:
    """(M, K) weights that add up to 1, or are all zero."""
    return weights * (1 / (weights.sum(1, keepdim=True) + 1e-12))


_fit, _follow = rowwise(fit_plain), rowwise(follow_plain)


def mix(values: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    if backends.triton_inference(values):
        from .cuda import planes as cuda

        return cuda.mix(values, rows, weights)
    return (cpu.mix if backends.on_numba(values) and not values.requires_grad else mix_plain)(values, rows, weights)


def fit(points: Tensor, rows: Tensor, weights: Tensor) -> Fit:
    if backends.triton_inference(points):
        from .cuda import planes as cuda

        return Fit(*cuda.fit(points, rows, weights))
    return _fit(points, rows, weights)


def follow(planes: Tensor, sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    if backends.triton_inference(planes):
        from .cuda import planes as cuda

        return cuda.follow(planes, sources, targets, rows, weights)
    return _follow(planes, sources, targets, rows, weights)
