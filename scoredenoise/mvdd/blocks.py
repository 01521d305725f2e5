"""The U-Net's blocks. Features are (B V, H, W, C), channels last, and `z` (B V, E) embeds time, camera and class."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .rigs import VIEWS


def zeroed(layer: nn.Module) -> nn.Module:
    """Start a residual branch closed."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def fold(x: Tensor, factor: int) -> Tensor:
    """(N, H, W, C) to (N, H / factor, W / factor, factor² C)."""
    n, h, w, c = x.shape
    return x.reshape(n, h // factor, factor, w // factor, factor * c).transpose(2, 3).flatten(3)


def unfold(x: Tensor, factor: int) -> Tensor:
    """The inverse of `fold`."""
    n, h, w, _ = x.shape
    return x.reshape(n, h, w, factor, -1).transpose(2, 3).reshape(n, h * factor, w * factor, -1)


def normalise(x: Tensor) -> Tensor:
    """Scale the last axis to a root mean square of 1."""
    return (x * (x.float().square().mean(-1, keepdim=True) + 1e-5).rsqrt()).to(x.dtype)


def group_norm(x: Tensor, groups: int, scale: Tensor, shift: Tensor) -> Tensor:
    """Group norm, then `scale` and `shift`, each (C,) or (N, C). Torch's own would leave channels-last on CUDA."""
    n, channels, wide = len(x), x.shape[-1], x.float()
    moments = torch.stack([wide.mean((1, 2)), wide.square().mean((1, 2))]).view(2, n, groups, -1)
    mean, square = moments.mean(-1, keepdim=True).expand_as(moments).reshape(2, n, channels)
    gain = scale * ((square - mean.square()).clamp_min(0) + 1e-5).rsqrt()
    return torch.addcmul((shift - mean * gain)[:, None, None], wide, gain[:, None, None]).to(x.dtype)


class Conv(nn.Conv2d):
    """3 x 3, channels last."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Expand(nn.Linear):
    """Turns each cell into `factor` x `factor` cells of `outputs` channels, and adds them to `skip`."""

    def __init__(self, inputs: int, outputs: int, factor: int) -> None:
        super().__init__(inputs, outputs * factor**2, bias=False)
        self.factor = factor

    def forward(self, x: Tensor, skip: Tensor | float = 0.0) -> Tensor:
        return skip + unfold(super().forward(normalise(x)), self.factor)


class ResidualBlock(nn.Module):
    """Two convolutions, with adaptive group norm between them."""

    def __init__(self, channels: int, embedding: int, groups: int) -> None:
        super().__init__()
        self.groups = groups
        self.affine = nn.Parameter(torch.zeros(2, channels))
        self.adapt = zeroed(nn.Linear(embedding, 2 * channels))
        self.first, self.second = Conv(channels, channels), zeroed(Conv(channels, channels))

    def forward(self, x: Tensor, z: Tensor) -> Tensor:
        h = self.first(F.silu(group_norm(x, self.groups, 1 + self.affine[0], self.affine[1])))
        scale, shift = self.adapt(z).float().chunk(2, dim=-1)
        return x + self.second(F.silu(group_norm(h, self.groups, 1 + scale, shift)))


class GlobalBlock(nn.Module):
    """A transformer block over the cells of all views, which lets them agree on a layout while depth is still noise."""

    def __init__(self, channels: int, embedding: int, head_channels: int) -> None:
        super().__init__()
        self.head_channels = head_channels
        self.adapt = zeroed(nn.Linear(embedding, 2 * channels))
        self.sharpness = nn.Parameter(torch.full((channels // head_channels, 1), 1.5))
        self.qkv, self.out = nn.Linear(channels, 3 * channels, False), zeroed(nn.Linear(channels, channels, False))
        self.up, self.down = nn.Linear(channels, 4 * channels, False), zeroed(nn.Linear(4 * channels, channels, False))

    def forward(self, x: Tensor, z: Tensor, gate: Tensor) -> Tensor:
        """`gate` (B V,) is 0 where attention is off, else 1."""
        scale, shift = self.adapt(z)[:, None, None].chunk(2, dim=-1)
        heads = (len(x) // VIEWS, -1, 3, len(self.sharpness), self.head_channels)
        q, k, v = self.qkv(normalise(x)).view(heads).unbind(2)
        q, k = (normalise(q) * self.sharpness).to(v.dtype), normalise(k)
        attended = F.scaled_dot_product_attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2))
        x = x + self.out(attended.transpose(1, 2).reshape(x.shape)) * gate[:, None, None, None].to(x.dtype)
        return x + self.down(F.silu(self.up(normalise(x) * (1 + scale) + shift)))
