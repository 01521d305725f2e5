"""Epipolar line-segment attention."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .blocks import normalise, zeroed
from .config import Config
from .rigs import VIEWS
from .views import Views, project

OCCUPIED = 0.1
"""The share of a cell that must be foreground for it to have a depth."""


class Segments(NamedTuple):
    """Where each cell's R k samples land. Each field starts with (B, V, N, R k), for N cells a view."""

    cell: Tensor  # index into all B V N cells
    visible: Tensor
    depths: Tensor  # (..., 2): along the cell's own ray, and in front of the other view's surface; each within [-1, 1]


def sample_segments(surface: Tensor, views: Views, config: Config) -> Segments:
    """Project a piece of each cell's ray into the nearest views. `surface` (B, V, H, W, 2) is its cover and height."""
    batch, size = len(surface), surface.shape[2]
    cover, height = surface.flatten(2, 3).unbind(-1)
    start, step = views.rays(size)
    along = torch.linspace(-1, 1, config.samples, device=surface.device)
    points = start[..., None, :] + (height[..., None] + config.segment * along)[..., None] * step[..., None, :]
    other = views.neighbours[..., : config.neighbours] + VIEWS * torch.arange(batch, device=along.device)[:, None, None]
    other = other[:, :, None, :, None]
    axes, distance = views.axes.flatten(0, 1)[other], views.distance.flatten()[other]
    cell, inside, seen_height = project(points[:, :, :, None], axes, distance, size)
    index = other * size**2 + cell
    gap = (seen_height - height.flatten()[index]) / config.visibility
    visible = inside & (cover.flatten()[index] > OCCUPIED) & (gap.abs() < 1)
    depths = torch.stack([along.expand_as(gap), gap.clamp(-1, 1)], dim=-1)
    return Segments(index.flatten(3), visible.flatten(3), depths.flatten(3, 4))


class EpipolarAttention(nn.Module):
    """Each cell attends to the cells of other views that see its surface.

    The noisy map says little about depth until the last steps, so the segments are centred on the layer's own
    estimate of the surface, which the loss supervises.
    """

    def __init__(self, channels: int, config: Config) -> None:
        super().__init__()
        self.config, heads = config, config.epipolar_heads
        self.surface = zeroed(nn.Linear(channels, 2))
        self.qkv = nn.Linear(channels, 3 * heads * config.head_channels, False)
        self.preference = nn.Parameter(torch.zeros(heads))
        self.out = zeroed(nn.Linear(heads * config.head_channels, channels, False))
        self.out_depths = zeroed(nn.Linear(heads * 3, channels, False))

    def forward(self, x: Tensor, views: Views, gate: Tensor) -> tuple[Tensor, Tensor]:
        """New features (B V, H, W, C) and the surface (B, V, H, W, 2). `gate` (B V,) is 0 where attention is off."""
        h, heads = normalise(x), (self.config.epipolar_heads, self.config.head_channels)
        surface = self.surface(h).float().unflatten(0, (-1, VIEWS)) / 8
        index, visible, depths = (part.flatten(0, 2) for part in sample_segments(surface.detach(), views, self.config))
        # In float32, because the gradient of a gather is summed atomically.
        q, k, v = self.qkv(h).float().view(-1, 3, *heads).unbind(1)
        keys, values = (table.index_select(0, index.flatten()).view(*index.shape, *heads) for table in (k, v))
        logits = (q[:, None] * keys).sum(-1) * heads[1] ** -0.5 - self.preference * depths[..., 1:].abs()
        weights = (logits.masked_fill(~visible[..., None], -1e4).softmax(1) * visible[..., None])[..., None]
        appended = torch.cat([depths, torch.ones_like(depths[..., :1])], dim=-1)[:, :, None]
        update = self.out((weights * values).sum(1).flatten(1)) + self.out_depths(
            (weights * appended).sum(1).flatten(1)
        )
        return x + update.view_as(x) * gate[:, None, None, None].to(x.dtype), surface
