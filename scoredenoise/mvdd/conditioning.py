"""What the U-Net is told beside the maps."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .config import Config
from .views import Views

SIGMA_RANGE = (0.02, 100.0)
"""The noise levels of training. The network is told the nearest of these for any other."""


class Condition(NamedTuple):
    views: Views
    category: Tensor  # (B,) index into Config.categories; one past the end if it is unknown
    attention: Tensor  # (B, 2) whether the epipolar and the global attention are on, as 1 or 0
    hint: Tensor | None = None  # (B, 1, S, S) what is known of a first view that is not given whole


def waves(x: Tensor, lowest: float, octaves: int) -> Tensor:
    """Sines and cosines (..., 2 octaves D) of `x` (..., D), as in equation 6."""
    angles = (x[..., None] * lowest * 2 ** torch.arange(octaves, device=x.device)).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.SiLU(), nn.Linear(outputs, outputs))


class Embedding(nn.Module):
    """Equation 5, plus the class: one vector a view, (B V, E)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.time, self.camera = mlp(16, config.embedding), mlp(16, config.embedding)
        self.category = nn.Embedding(len(config.categories) + 1, config.embedding)
        nn.init.normal_(self.category.weight, std=0.3)

    def forward(self, sigma: Tensor, condition: Condition) -> Tensor:
        views, given = condition.views, (sigma == 0).float()
        time = waves(sigma.clamp(*SIGMA_RANGE).log()[..., None], 1 / 32, 8)
        nearness = 4 / views.distance
        # The first camera tells every view which rig it is in, and whether it is completing.
        shared = torch.stack([nearness[:, 0], views.axes[:, 0, 2, 0], given[:, 0], *condition.attention.T], dim=-1)
        camera = [views.axes.flatten(2), nearness[..., None], given[..., None], shared[:, None].expand(*given.shape, 5)]
        z = self.time(time) + self.camera(torch.cat(camera, dim=-1)) + self.category(condition.category)[:, None]
        return F.silu(z).flatten(0, 1)


class RayEmbedding(nn.Module):
    """Where each cell's ray runs, (B V, size, size, C), so that attention across views can find the rays that cross."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = mlp(32, channels)

    def forward(self, views: Views, size: int) -> Tensor:
        start, step = views.rays(size)
        features = torch.cat([waves(start, 1.5, 4), 2 * start, 2 * step], dim=-1)
        return self.layers(F.pad(features, (0, 2))).flatten(0, 1).unflatten(1, (size, size))
