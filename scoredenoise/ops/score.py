"""Local score functions and their ensemble."""

import torch
from torch import Tensor

from . import backends
from .graph import gather
from .structures import Field


def local_scores(field: Field, positions: Tensor, rows: Tensor, spacing: Tensor) -> Tensor:
    """The (M, K, 4) outputs, in spacings, of the anchors `rows` (M, K) at `positions` (M, 3) with `spacing` (M,)."""
    offsets = ((positions[:, None] - gather(field.anchors, rows)) / spacing[:, None, None]).clamp(-1e3, 1e3).float()
    return (gather(field.codes, rows) + offsets @ field.first).relu() @ field.second.T


def ensemble_plain(field: Field, positions: Tensor, rows: Tensor, prior: Tensor, spacing: Tensor) -> Tensor:
    """The (M, 3) mean of the local scores, weighted by `prior` (M, K) and their confidence, in the points' units."""
    outputs = local_scores(field, positions, rows, spacing)
    weights = prior * torch.exp(outputs[..., 3].clamp(-20, 20))
    return (outputs[..., :3] * weights[..., None]).sum(1) * (spacing / weights.sum(1))[:, None]


def ensemble(field: Field, positions: Tensor, rows: Tensor, prior: Tensor, spacing: Tensor) -> Tensor:
    if backends.numba_inference(positions):
        from .cpu import score as cpu

        return cpu.ensemble(field, positions, rows, prior, spacing)
    if backends.triton_inference(positions):
        from .cuda import score as cuda

        return cuda.ensemble(field, positions, rows, prior, spacing)
    return ensemble_plain(field, positions, rows, prior, spacing)
