"""Edge features and weights in one pass."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as its own types, so a kernel's arguments have none but `tl.constexpr`.

import triton
import triton.language as tl
from torch import Tensor

from ..structures import CUTOFF, FADE, SHRINK, WEIGHT_FLOOR, Graph, Neighbours
from .launch import launch

BLOCK = 16


def connect(sources: Tensor, targets: Tensor, found: Neighbours, scale: Tensor, skip: int) -> Graph:
    count, k = len(targets), found.rows.shape[1] - skip - 1
    graph = Graph(found.rows.new_empty(count, k), scale.new_empty(count, k, 4), scale.new_empty(count, k))
    launch(
        _connect, count, BLOCK, sources, targets, *found, scale, *graph, count, k, skip,
        CUTOFF, FADE, SHRINK, WEIGHT_FLOOR, max(8, triton.next_power_of_2(k)), BLOCK,
    )  # fmt: skip
    return graph


@triton.jit
def scaled_offset(ends, starts, scale, limit):
    return tl.clamp((tl.load(ends) - tl.load(starts)).to(tl.float32) / scale, -limit, limit)


@triton.jit(do_not_specialize=["count", "size", "skip"])
def _connect(
    sources, targets, found, distance, scales, rows, edges, weights, count, size, skip,
    CUTOFF: tl.constexpr, FADE: tl.constexpr, SHRINK: tl.constexpr, WEIGHT_FLOOR: tl.constexpr,
    PADDED: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    i, k = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)[:, None], tl.arange(0, PADDED)[None]
    real, at = (i < count) & (k < size), i * size + k
    i = tl.minimum(i, count - 1)
    first, scale = i * (size + skip + 1) + skip, tl.load(scales + i)
    j, apart = tl.load(found + first + k, real, 0), tl.load(distance + first + k, real, 0.0)
    weight = tl.clamp(FADE - FADE * apart / (tl.load(distance + first + size) + 1e-30), 0.0, 1.0)
    weight = tl.where(real, weight * tl.clamp(2 - 2 / CUTOFF * apart / scale, 0.0, 1.0), 0.0)
    tl.store(rows + at, j, real)
    tl.store(weights + at, weight / (tl.sum(weight, 1)[:, None] + WEIGHT_FLOOR), real)
    x = scaled_offset(sources + 3 * j, targets + 3 * i, scale, 1e6)
    y = scaled_offset(sources + 3 * j + 1, targets + 3 * i + 1, scale, 1e6)
    z = scaled_offset(sources + 3 * j + 2, targets + 3 * i + 2, scale, 1e6)
    squared = x * x + y * y + z * z
    shrunk = tl.rsqrt(1 + squared / (SHRINK * SHRINK))
    tl.store(edges + 4 * at, x * shrunk, real)
    tl.store(edges + 4 * at + 1, y * shrunk, real)
    tl.store(edges + 4 * at + 2, z * shrunk, real)
    tl.store(edges + 4 * at + 3, tl.sqrt(squared) * shrunk, real)
