"""Normals from the plane that fits each point's neighbours."""

import torch
from torch import Tensor

from .graph import gather
from .neighbours import nearest

ROWS_AT_ONCE = 1 << 18


def fit_normals(points: Tensor, rows: Tensor) -> Tensor:
    """The (M, 3) float32 unoriented normals of the planes through the points `rows` (M, K)."""
    return torch.cat([_least_axis(_covariance(points, part)) for part in rows.split(_rows_at_once(points))])


def estimate_normals(points: Tensor, k: int = 16) -> Tensor:
    return fit_normals(points, nearest(points, min(k, len(points))))


def _rows_at_once(points: Tensor) -> int:
    return 4096 if points.is_cpu else ROWS_AT_ONCE


def _covariance(points: Tensor, rows: Tensor) -> Tensor:
    """(3, 3, M), with a trace of 1."""
    near = gather(points, rows.T).permute(2, 0, 1)
    offsets = (near - near[:, :1]).float().contiguous()
    offsets = offsets - offsets.mean(1, keepdim=True)
    covariance = (offsets[:, None] * offsets[None]).sum(2)
    return covariance / (covariance[0, 0] + covariance[1, 1] + covariance[2, 2] + 1e-37)


def _least_axis(covariance: Tensor) -> Tensor:
    """By powers of the adjugate, whose greatest axis it is: batched `eigh` is many times slower."""
    # Unequal, so that a line or a single point still gets a direction.
    nudge = torch.diag(torch.linspace(1e-6, 2e-6, 3, device=covariance.device))[..., None]
    matrix = covariance + nudge
    power = torch.linalg.cross(matrix.roll(-1, 0), matrix.roll(-2, 0), dim=1)
    for _ in range(5):
        power = power / power.abs().amax((0, 1)).clamp_min(1e-37)
        power = (power[:, :, None] * power[None]).sum(1)
    longest = power.square().sum(1).max(0).indices
    return torch.nn.functional.normalize(power.take_along_dim(longest[None, None], 0)[0].T, eps=1e-37)
