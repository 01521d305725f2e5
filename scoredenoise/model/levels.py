"""Choosing the points of the coarse levels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..ops.graph import gather
from ..ops.neighbours import Neighbours, Search, spatial_order
from .config import COARSENING

UNTIED = 0.999
"""Neighbours beyond this share of the last one's distance are tied with it, as on a grid, and none of them counts."""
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


def even_levels(points: Tensor, ids: Tensor, own: Neighbours, thinning: Sequence[int], search: Search) -> list[Tensor]:
    """Levels without clumps or holes: a point is kept if it has the lowest hash among its `thinning` nearest.

    The hash is of its id, so that depends on neither units, origin nor tiling. `own` is the points' neighbours.
    """
    levels: list[Tensor] = []
    hashes = ids
    for group in thinning:
        if levels:
            points, hashes = points[levels[-1]], hashes[levels[-1]]
            own = search(points, points, min(group + 1, len(points)))
        hashes = hash_ids(hashes + len(levels))
        rows, distance = own.rows[:, : group + 1], own.distance[:, : group + 1]
        rivals = distance[:, 1:-1] < UNTIED * distance[:, -1:]
        beaten = (gather(hashes.int(), rows[:, 1:-1]) < hashes.int()[:, None]) & rivals
        kept = (~beaten.any(1)).nonzero()[:, 0]
        if len(kept) < LEAST:
            kept = hashes.topk(LEAST, largest=False).indices
        levels.append(kept[spatial_order(points[kept])])
    return levels


def random_levels(count: int, depth: int, generator: torch.Generator) -> list[Tensor]:
    """Levels of a fixed size, for training."""
    levels = []
    for _ in range(depth):
        shuffled = torch.rand(count, generator=generator, device=generator.device).argsort()
        count //= COARSENING
        levels.append(shuffled[:count].sort().values)
    return levels
