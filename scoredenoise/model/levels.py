"""Choosing the points of the coarse levels."""

import torch
from torch import Tensor

from ..ops.neighbours import spatial_order
from .config import COARSENING

LEAST = 3
"""Points that a level keeps even in the smallest cloud."""


def hash_ids(ids: Tensor) -> Tensor:
    """Scatter int64 ids evenly over 0 to 2^31."""
    mask = (1 << 31) - 1
    mixed = (ids ^ (ids >> 31)) & mask
    for multiplier in 0x2C1B3C6D, 0x297A2D39, 0x45D9F3B:
        mixed = mixed * multiplier & mask
        mixed = mixed ^ (mixed >> 15)
    return mixed


def hashed_levels(points: Tensor, ids: Tensor, depth: int) -> list[Tensor]:
    """Levels that depend on each point's id alone, and so not on units, origin or tiling."""
    levels, hashes = [], hash_ids(ids)
    for level in range(1, depth + 1):
        rows = (hashes < (1 << 31) // COARSENING**level).nonzero()[:, 0]
        if len(rows) < LEAST:
            rows = hashes.topk(LEAST, largest=False).indices
        rows = rows[spatial_order(points[rows])]
        levels.append(rows)
        points, hashes = points[rows], hashes[rows]
    return levels


def random_levels(count: int, depth: int, generator: torch.Generator) -> list[Tensor]:
    """Levels of a fixed size, for training."""
    levels = []
    for _ in range(depth):
        shuffled = torch.rand(count, generator=generator, device=generator.device).argsort()
        count //= COARSENING
        levels.append(shuffled[:count].sort().values)
    return levels
