"""Denoising a tensor without taking it off its device."""

import torch
from torch import Tensor

from ..model.engine import Engine
from .arrays import check_shape


@torch.no_grad()
def denoise_resident(engine: Engine, points: Tensor, tile_points: int) -> Tensor | None:
    """What the default controls give, or None if the tensor is elsewhere, needs tiles or has too few points."""
    check_shape(tuple(points.shape))
    here = points.device == engine.network.start.device
    if not (here and points.is_floating_point() and points.shape[:-1].numel() <= tile_points):
        return None
    try:
        result = points.clone(memory_format=torch.contiguous_format)
        xyz = result.view(-1, result.shape[-1])[:, :3]
        size = xyz.abs().sum(1, dtype=torch.promote_types(xyz.dtype, torch.float32))
        rows = ((size > 0) & size.isfinite()).nonzero()[:, 0]  # as in `Scene.valid`
        found = engine.estimate(xyz[rows].double(), torch.arange(len(rows), device=rows.device))
        if found is None:
            return None
        xyz[rows] = found[0].to(xyz.dtype)
    except torch.OutOfMemoryError:
        return None
    return result
