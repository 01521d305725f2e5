"""Many clouds in one pass. They stand in a row, so far apart that no point has a neighbour in another."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..ops.neighbours import Neighbours, Search

ROOM = 16
"""From one cloud to the next, in units of the largest one's extent."""
PRECISION = 1e-8
"""Clouds are not set in a row whose rounding would be over this share of the usual distance between their points."""


@dataclass(frozen=True)
class Apart:
    """A search among `count` clouds that stand `stride` apart along x. Each must be among the points searched."""

    search: Search
    stride: float
    count: int

    def __call__(self, points: Tensor, queries: Tensor, k: int) -> Neighbours:
        """In a cloud of under k points the last neighbour is repeated, which weighs as little as if k were less."""
        found = self.search(points, queries, k)
        short = (found.distance[:, -1] > self.stride / 2).nonzero()[:, 0]
        ranks = ((found.distance[short] < self.stride / 2).cumsum(1) - 1).clamp_min(0)
        for values in found:
            values[short] = values[short].gather(1, ranks)
        return found


def set_apart(points: Tensor, clouds: Tensor, search: Search) -> tuple[Tensor, Apart] | None:
    """(N, 3) float64 points of the (N,) ascending `clouds` in a row, unless the clouds' sizes are too unlike."""
    _, clouds, sizes = clouds.unique_consecutive(return_inverse=True, return_counts=True)
    offsets = points - points[sizes.cumsum(0) - sizes][clouds]
    stride, steps = ROOM * offsets.abs().max().item(), (offsets - offsets.roll(1, 0)).abs().amax(1)
    usual = (steps.new_zeros(len(sizes)).index_add_(0, clouds, steps.where(steps > 0, stride).log()) / sizes).exp()
    if not 0 < stride * len(sizes) * torch.finfo(torch.float64).eps < min(PRECISION * usual.min().item(), 1e12):
        return None
    offsets[:, 0] += stride * clouds.double()
    return offsets, Apart(search, stride, len(sizes))


def clouds_of(points: Tensor, search: Search) -> tuple[Tensor, int]:
    """(N,) the cloud that each point is in, and how many there are."""
    if isinstance(search, Apart):
        return (points[:, 0] / search.stride).round().long(), search.count
    return torch.zeros(len(points), dtype=torch.long, device=points.device), 1


def cloud_sizes(points: Tensor, search: Search, counted: Tensor | None = None) -> Tensor:
    """For each point, how many its cloud has, or how many of those `counted` (N,). One number if there is one cloud."""
    if not isinstance(search, Apart):
        return points.new_full((1,), len(points)) if counted is None else counted.sum()[None]
    clouds, count = clouds_of(points, search)
    return (clouds if counted is None else clouds[counted]).bincount(minlength=count)[clouds]
