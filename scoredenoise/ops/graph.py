"""The neighbour graph that edge convolutions run on, in units of the local spacing."""

import math

import torch
from torch import Tensor

from . import backends
from .rowwise import rowwise
from .structures import CUTOFF, FADE, SHRINK, WEIGHT_FLOOR, Graph, Neighbours


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a faster backward pass."""
    if not (values.is_cpu or values.requires_grad):  # On a card, `index_select` is slow on short rows.
        return values[rows]
    return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def neighbour_mean_plain(values: Tensor, rows: Tensor) -> Tensor:
    """The mean of (N,) values over each point's neighbours `rows` (N, K), but for the first, which is itself."""
    return gather(values, rows[:, 1:]).mean(1)


def smoothed(values: Tensor, own: Neighbours) -> Tensor:
    """(N,) values averaged twice over the neighbours."""
    if backends.on_numba(values):
        from .cpu import graph as cpu

        return cpu.neighbour_mean(cpu.neighbour_mean(values, own.rows), own.rows)
    return neighbour_mean_plain(neighbour_mean_plain(values, own.rows), own.rows)


def local_spacing(own: Neighbours) -> tuple[Tensor, Tensor]:
    """The (N,) smooth spacing of a cloud, from its own neighbours, and each point's rough one.

    The rough spacing is sqrt(area / n) for a surface with the point's median neighbour distance. The smooth one is
    its geometric mean, taken twice over the neighbours, which a few far points cannot inflate.
    """
    middle = own.distance.shape[1] // 2
    near, usual, far = own.distance[:, middle - 1 : middle + 2].unbind(1)
    rough = (near + usual).add_(far).clamp_(3e-30, 3e30).div_(3 * math.sqrt(middle / math.pi))
    return smoothed(rough.log(), own).exp(), rough


@rowwise
def fade(distance: Tensor) -> Tensor:
    """(M, K - 1) weights that reach zero at the last of K sorted distances."""
    return (FADE - FADE * distance[:, :-1] / (distance[:, -1:] + 1e-30)).clamp(0, 1)


def shrink(offsets: Tensor) -> Tensor:
    """(..., 3) offsets as (..., 4) bounded features: the offset and its length."""
    length = offsets.square().sum(-1, keepdim=True).sqrt()
    return torch.cat([offsets, length], -1) * torch.rsqrt(1 + (length / SHRINK).square())


def connect_plain(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int) -> Graph:
    """Join each target to the neighbours found for it, but for the first `skip` and the last. `scale` is (M,)."""
    rows, distance = found.rows[:, skip:-1].contiguous(), found.distance[:, skip:]
    offsets = ((gather(sources, rows) - targets[:, None]) / scale[:, None, None]).clamp(-1e6, 1e6).float()
    weights = fade(distance) * (2 - 2 / CUTOFF * distance[:, :-1] / scale[:, None]).clamp(0, 1)
    return Graph(rows, shrink(offsets), weights / (weights.sum(1, keepdim=True) + WEIGHT_FLOOR))


def connect(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int = 0) -> Graph:
    if backends.on_numba(sources):
        from .cpu import graph as cpu

        return cpu.connect(sources, targets, found, scale, skip)
    if backends.triton_inference(sources):
        from .cuda import graph as cuda

        return cuda.connect(sources, targets, found, scale, skip)
    return connect_plain(sources, targets, found, scale, skip)
