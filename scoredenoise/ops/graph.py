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


@rowwise
def neighbour_mean(values: Tensor, rows: Tensor) -> Tensor:
    """The mean of (N,) values over each point's neighbours `rows` (N, K), but for the first, which is itself."""
    return gather(values, rows[:, 1:]).mean(1)


def smoothed(values: Tensor, own: Neighbours) -> Tensor:
    """(N,) values averaged twice over the neighbours."""
    return neighbour_mean(neighbour_mean(values, own.rows), own.rows)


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
    squared = offsets.square().sum(-1, keepdim=True)
    return torch.cat([offsets, squared.sqrt()], -1) * (1 + squared * SHRINK**-2).rsqrt()


def connect_plain(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int) -> Graph:
    """Join each target to the neighbours found for it, but for the first `skip` and the last. `scale` is (M,)."""
    rows, distance = found.rows[:, skip:-1].contiguous(), found.distance[:, skip:]
    inverse = 1 / scale[:, None]
    offsets = ((gather(sources, rows) - targets[:, None]).float() * inverse[..., None]).clamp(-1e6, 1e6)
    weights = fade(distance) * (2 - 2 / CUTOFF * inverse * distance[:, :-1]).clamp(0, 1)
    return Graph(rows, shrink(offsets), weights * (1 / (weights.sum(1, keepdim=True) + WEIGHT_FLOOR)))


_connect = rowwise(connect_plain)


def connect(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int = 0) -> Graph:
    if backends.triton_inference(sources):
        from .cuda import graph as cuda

        return cuda.connect(sources, targets, found, scale, skip)
    return _connect(sources, targets, found, scale, skip)
