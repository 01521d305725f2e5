"""Exact nearest neighbours, in close to linear time whatever the density."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..errors import InputError
from ..extras import require
from . import backends
from .cpu import order as cpu_order
from .cpu import search as cpu_search
from .cpu.simd import TAG_MASK
from .structures import Neighbours

MAX_POINTS = TAG_MASK


Search = Callable[[Tensor, Tensor, int], Neighbours]
"""Takes (N, 3) points, (M, 3) queries and K, at most N."""


def search_plain(points: Tensor, queries: Tensor, k: int) -> Neighbours:
    """The definition, over all pairs."""
    distance, rows = torch.cdist(queries, points, compute_mode="donot_use_mm_for_euclid_dist").topk(k, largest=False)
    return Neighbours(rows.int(), distance.float())


def search(points: Tensor, queries: Tensor, k: int) -> Neighbours:
    """Exact for rows in any order, but fast only when both clouds are in, or near, a `spatial_order`."""
    if not 0 < k <= len(points) <= MAX_POINTS:
        raise InputError(f"cannot find {k} neighbours among {len(points):,} points (the limit is {MAX_POINTS:,})")
    if backends.on_triton(points):
        from .cuda import search as cuda_search

        return Neighbours(*cuda_search.search(points.detach(), queries.detach(), k))
    return Neighbours(*(found.to(points.device) for found in cpu_search.search(points.cpu(), queries.cpu(), k)))


def search_torch_cluster(points: Tensor, queries: Tensor, k: int) -> Neighbours:
    """The same through torch-cluster, which compares all pairs on a GPU."""
    # Its CUDA kernel drops neighbours over 1e5 away. Scaling by a power of two is exact.
    scale = 2.0 ** -math.frexp(torch.cat([points, queries]).abs().max().item())[1]
    rows = require("torch_cluster", "torch-cluster").knn(points * scale, queries * scale, k)[1].view(len(queries), k)
    distance, rank = (points[rows] - queries[:, None]).norm(dim=2).sort(dim=1)
    return Neighbours(rows.gather(1, rank).int(), distance.float())


SEARCHES: dict[str, Search] = {"builtin": search, "torch-cluster": search_torch_cluster}


def spatial_order_plain(points: Tensor, leaf: int = 32) -> Tensor:
    """The (N,) rows in k-d order: each aligned run of 2^n rows is halved along its longest axis."""
    size = 1 << (len(points) - 1).bit_length()
    padded = torch.cat([points, points.new_full((size - len(points), 3), torch.inf)])
    order = torch.arange(size, device=points.device)
    while size > leaf:
        nodes = padded[order].view(-1, size, 3)
        extent = nodes.nan_to_num(posinf=-torch.inf).amax(1) - nodes.amin(1)
        keys = nodes.take_along_dim(extent.argmax(1)[:, None, None], 2)[..., 0]
        order = order.view(-1, size).gather(1, keys.argsort(dim=1)).flatten()
        size //= 2
    return order[: len(points)]


def spatial_order(points: Tensor) -> Tensor:
    return cpu_order.spatial_order(points) if backends.on_numba(points) else spatial_order_plain(points)


def nearest(points: Tensor, k: int, queries: Tensor | None = None) -> Tensor:
    """The (M, K) int32 rows of the points nearest to each query, or to each point, for clouds in any order."""
    order = spatial_order(points)
    query_order = order if queries is None else spatial_order(queries)
    found = search(points[order], (points if queries is None else queries)[query_order], k).rows
    rows = order.int().index_select(0, found.flatten()).view_as(found)
    return torch.empty_like(rows).index_copy_(0, query_order, rows)
