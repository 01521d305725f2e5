"""Finding exact duplicates."""

import torch
from torch import Tensor
from torch.nn.functional import pad

# Heights along this direction seldom agree by chance, even on a grid, and cannot overflow.
DIRECTION = 1 / 3, 2**0.5 / 5, 7**0.5 / 9


def first_copies(points: Tensor) -> Tensor:
    """For each of (N, 3) float64 points, the first row that holds an equal point."""
    x, y, z = (points[:, axis] * share for axis, share in enumerate(DIRECTION))
    heights, order = (x + y + z + 0.0).view(torch.int64).sort()
    level = heights.diff() == 0
    order = order[(pad(level, (1, 0)) | pad(level, (0, 1)))[: len(order)]]
    first = torch.arange(len(points), device=points.device)
    if not len(order):
        return first
    order = order.sort().values
    for axis in range(3):
        order = order[(points[order, axis] + 0.0).argsort(stable=True)]
    starts = pad((points[order].diff(dim=0) != 0).any(1), (1, 0), value=True)
    return first.index_copy_(0, order, order[starts][starts.cumsum(0) - 1])
