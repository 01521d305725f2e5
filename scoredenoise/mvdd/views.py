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
    def of(cls, rigs: Sequence[Rig], device: torch.device) -> Views:
        return cls(
            torch.tensor(np.array([rig.poses[:, :3, :3].mT for rig in rigs]), dtype=torch.float32, device=device),
            torch.tensor(np.stack([rig.distances for rig in rigs]), dtype=torch.float32, device=device),
            torch.tensor(np.stack([rig.neighbours(VIEWS - 1) for rig in rigs]), device=device),
        )

    def take(self, index: Tensor) -> Views:
        return Views(*(field[index] for field in self))

    def rays(self, size: int) -> tuple[Tensor, Tensor]:
        """Each cell's point at height 0, and its move for each unit of height: both (B, V, size², 3)."""
        ticks = (torch.arange(size, device=self.axes.device) + 0.5) * (2 / size) - 1
        right, down, forward = self.axes[:, :, None, None].unbind(-2)
        across = (ticks[:, None] * right + ticks[:, None, None] * down).flatten(2, 3)
        distance = self.distance[..., None, None]
        slope = across * (distance.square() - 1).rsqrt()
        return slope * distance, -(slope + forward[:, :, 0])


def to_image(points: Tensor, axes: Tensor, distance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's x and y, from -1 to 1 across the frame, and its height. The cameras broadcast with `points`."""
    # Not a matrix product, which autocast would round, nor a sum over a last axis of 3, which is slow.
    a, b, c = points.unbind(-1)
    x, y, z = (a * axis[..., 0] + b * axis[..., 1] + c * axis[..., 2] for axis in axes.unbind(-2))
    zoom = (distance.square() - 1).sqrt() / (distance + z).clamp_min(0.01)
    return x * zoom, y * zoom, -z


def project(points: Tensor, axes: Tensor, distance: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's flat cell, whether it is in frame, and its height."""
    x, y, height = to_image(points, axes, distance)
    column, row = ((x + 1) * (size / 2)).floor(), ((y + 1) * (size / 2)).floor()
    inside = (column >= 0) & (column < size) & (row >= 0) & (row < size)
    return torch.where(inside, row * size + column, 0).long(), inside, height


def heights(maps: Tensor) -> Tensor:
    return (maps - OFFSET) / SLOPE


def back_project(maps: Tensor, views: Views) -> Tensor:
    """The point behind each pixel, (B, V, S², 3). Those of the background mean nothing."""
    start, step = views.rays(maps.shape[-1])
    return start + heights(maps).flatten(2)[..., None] * step


def splat_first(maps: Tensor, views: Views) -> Tensor:
    """What each view would see of the first view's points alone: maps (B, V, S, S) to the same."""
    size, first = maps.shape[-1], maps[:, :1].flatten(2)
    points = back_project(maps[:, :1], Views(*(field[:, :1] for field in views)))
    cell, inside, height = project(points, views.axes[:, :, None], views.distance[..., None], size)
    values = torch.where(inside & (first > THRESHOLD), OFFSET + SLOPE * height, BACKGROUND)
    return torch.full_like(values, BACKGROUND).scatter_reduce(2, cell, values, "amax").view_as(maps)
