"""A batch of rigs as tensors, and the projections that the network needs. Nothing here waits for the device."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .rigs import BACKGROUND, OFFSET, SLOPE, THRESHOLD, VIEWS, Rig


class Views(NamedTuple):
    """Cameras that face the origin. A height is how much nearer than the origin a point is, along a camera's axis."""

    axes: Tensor  # (B, V, 3, 3) whose rows are right, down and forward
    distance: Tensor  # (B, V)
    neighbours: Tensor  # (B, V, V - 1) the other views, nearest first

    @classmethod
    def of(cls, rigs: Sequence[Rig], device: torch.device) -> "Views":
        return cls(
            torch.tensor(np.array([rig.poses[:, :3, :3].mT for rig in rigs]), dtype=torch.float32, device=device),
            torch.tensor(np.stack([rig.distances for rig in rigs]), dtype=torch.float32, device=device),
            torch.tensor(np.stack([rig.neighbours(VIEWS - 1) for rig in rigs]), device=device),
        )

    def take(self, index: Tensor) -> "Views":
        return Views(*(field[index] for field in self))

    def rays(self, size: int) -> tuple[Tensor, Tensor]:
        """Each cell's point at height 0, and its move for each unit of height: both (B, V, size², 3)."""
        ticks = (torch.arange(size, device=self.axes.device) + 0.5) * (2 / size) - 1
        right, down, forward = self.axes[:, :, None, None].unbind(-2)
        across = (ticks[:, None] * right + ticks[:, None, None] * down).flatten(2, 3)
        distance = self.distance[..., None, None]
        slope = across * (distance.square() - 1).rsqrt()
        return slope * distance, -(slope + forward[:, :, 0])


def project(points: Tensor, axes: Tensor, distance: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's flat cell, whether it is in frame, and its height. The cameras broadcast with `points` (..., 3)."""
    x, y, z = (points[..., None, :] * axes).sum(-1).unbind(-1)  # not a matrix product, which autocast would round
    zoom = (distance.square() - 1).sqrt() / (distance + z).clamp_min(0.01)
    column, row = ((x * zoom + 1) * (size / 2)).floor(), ((y * zoom + 1) * (size / 2)).floor()
    inside = (column >= 0) & (column < size) & (row >= 0) & (row < size)
    return torch.where(inside, row * size + column, 0).long(), inside, -z


def heights(maps: Tensor) -> Tensor:
    return (maps - OFFSET) / SLOPE


def splat_first(maps: Tensor, views: Views) -> Tensor:
    """What each view would see of the first view's points alone: maps (B, V, S, S) to the same."""
    size, first = maps.shape[-1], maps[:, :1].flatten(2)
    start, step = Views(*(field[:, :1] for field in views)).rays(size)
    points = start + heights(first)[..., None] * step
    cell, inside, height = project(points, views.axes[:, :, None], views.distance[..., None], size)
    values = torch.where(inside & (first > THRESHOLD), OFFSET + SLOPE * height, BACKGROUND)
    return torch.full_like(values, BACKGROUND).scatter_reduce(2, cell, values, "amax").view_as(maps)
