"""Exact nearest neighbours: a warp of 32 queries, one a lane, walks a tree of boxes over the ordered points."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads annotations as its own types, so a kernel's arguments have none but `tl.constexpr`.

import torch
import triton
import triton.language as tl
from torch import Tensor

from .launch import launch

LEAF = 32


def fit_boxes(points: Tensor) -> Tensor:
    """Node n has the children 2n and 2n + 1, and its row holds the low corner and then the negated high one."""
    leaves = 1 << ((len(points) - 1) // LEAF).bit_length()
    corners = torch.nn.functional.pad(
        torch.cat([points, -points], 1), (0, 0, 0, leaves * LEAF - len(points)), value=torch.inf
    )
    boxes = points.new_empty(2 * leaves, 6)
    torch.amin(corners.view(leaves, LEAF, 6), 1, out=boxes[leaves:])
    while leaves := leaves // 2:
        torch.amin(boxes[2 * leaves : 4 * leaves].view(leaves, 2, 6), 1, out=boxes[leaves : 2 * leaves])
    return boxes


@torch.library.custom_op("scoredenoise::search", mutates_args=())
def search(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    points, queries = points.double().contiguous(), queries.double().contiguous()
    index, distance = _outputs(points, queries, k)
    boxes = fit_boxes(points)
    launch(
        _search, len(queries), 32, points, boxes, queries, index, distance, len(points), len(queries), len(boxes) // 2,
        K=k, SLOTS=max(8, triton.next_power_of_2(k)), LEAF=LEAF, num_warps=1,
    )  # fmt: skip
    return index, distance


@search.register_fake
def _outputs(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    return queries.new_empty(len(queries), k, dtype=torch.int32), queries.new_empty(
        len(queries), k, dtype=torch.float32
    )


@triton.jit
def _squared(x, y, z):
    return (x * x + y * y + z * z).to(tl.float32)


@triton.jit
def _to_point(point, x, y, z):
    return _squared(tl.load(point) - x, tl.load(point + 1) - y, tl.load(point + 2) - z)


@triton.jit
def _to_box(box, x, y, z):
    return _squared(
        tl.maximum(tl.maximum(tl.load(box) - x, x + tl.load(box + 3)), 0.0),
        tl.maximum(tl.maximum(tl.load(box + 1) - y, y + tl.load(box + 4)), 0.0),
        tl.maximum(tl.maximum(tl.load(box + 2) - z, z + tl.load(box + 5)), 0.0),
    )


@triton.jit
def _any(lanes):
    return tl.max(lanes.to(tl.int32), 0) > 0


@triton.jit
def _next(keys, last):
    """Each query's least key above `last`. Unsigned, the others wrap round to the top."""
    above = (keys - last[None] - 1).to(tl.uint32, bitcast=True)
    return tl.minimum(tl.min(above, 0), (0x7FFFFFFF - 1 - last).to(tl.uint32, bitcast=True)).to(tl.int32) + last + 1


@triton.jit(do_not_specialize=["count", "query_count", "leaves"])
def _search(
    points,
    boxes,
    queries,
    index,
    distance,
    count,
    query_count,
    leaves,
    K: tl.constexpr,
    SLOTS: tl.constexpr,
    LEAF: tl.constexpr,
):
    # Tiles are (slot or candidate, query). Triton lays a last axis along the lanes, so each query's column stays in one
    # thread's registers. No tile is loaded or stored whole: that would pick a layout, which differs between versions.
    # A key is a squared distance's bits with its row in the LOW ones, which makes every key of a query different.
    LOW: tl.constexpr = (SLOTS - 1) | (LEAF - 1)
    NONE: tl.constexpr = 0x7FFFFFFF
    row = tl.minimum(tl.program_id(0) * 32 + tl.arange(0, 32), query_count - 1).to(tl.int64)
    x, y, z = tl.load(queries + 3 * row), tl.load(queries + 3 * row + 1), tl.load(queries + 3 * row + 2)
    slot, candidate = tl.arange(0, SLOTS)[:, None], tl.arange(0, LEAF)[:, None]
    found = tl.zeros((SLOTS, 32), tl.int32)
    best = found + tl.where(slot < K, NONE - LOW + slot, -1)
    worst = tl.max(best, 0)
    node = leaves * 0 + 1
    pending = leaves * 0  # bit b: the sibling of this node's b-th ancestor is still to be visited
    while node > 0:
        near = (_to_box(boxes + 6 * node, x, y, z).to(tl.int32, bitcast=True) | LOW) < worst
        visit = _any(near)
        if visit & (node < leaves):
            lean = _to_box(boxes + 12 * node + 6, x, y, z) - _to_box(boxes + 12 * node, x, y, z)
            node = 2 * node + (tl.sum(lean, 0) < 0).to(tl.int32)
            pending = 2 * pending + 1
        else:
            if visit:
                first = (node - leaves) * LEAF
                keys = tl.zeros((LEAF, 32), tl.int32)
                for c in tl.static_range(LEAF):
                    at = points + 3 * tl.minimum(first + c, count - 1)
                    key = _to_point(at, x, y, z).to(tl.int32, bitcast=True) & ~LOW | c
                    keys = tl.where(candidate == c, tl.where(first + c < count, key, NONE)[None], keys)
                least = tl.min(keys, 0)
                nearer = (least | LOW) < (worst & ~LOW)
                again = _any(nearer)  # Triton 3.2 and 3.3 take a call in this loop's test for an early return.
                while again:
                    evicted = tl.where(nearer, worst & LOW, -1)
                    replace = (slot == evicted[None]) & (slot < K)
                    best = tl.where(replace, (least & ~LOW)[None] | slot, best)
                    found = tl.where(replace, (first + (least & LOW))[None], found)
                    worst = tl.max(best, 0)
                    least = _next(keys, least)
                    nearer = (least | LOW) < (worst & ~LOW)
                    again = _any(nearer)
            while (node > 0) & ((pending & 1) == 0):
                node, pending = node >> 1, pending >> 1
            node, pending = tl.where(node > 0, node ^ 1, 0), pending ^ 1
    least = tl.full((32,), -1, tl.int32)
    rank = leaves * 0
    while rank < K:
        least = _next(best, least)
        j = tl.max(tl.where(best == least[None], found, 0), 0)
        tl.store(index + row * K + rank, j)
        tl.store(distance + row * K + rank, tl.sqrt(_to_point(points + 3 * j, x, y, z)))
        rank += 1
