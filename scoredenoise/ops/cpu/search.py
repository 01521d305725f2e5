"""Exact nearest neighbours: eight queries at a time, one a lane, walk a tree of boxes over the ordered points."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .launch import aligned, empty, inline, kernel, launch, routine, span
from .merging import GROUP, merge_groups, sort_group
from .simd import TAG_MASK, any_less, fma, load, maximum, minimum, root, splat, store, tag, total

PACKET = 8
LEAF, DEEPEST = 16, 64
TASK, TURNS, DEAL = 16 * PACKET, 256, 159
"""Tasks of TASK queries are dealt to every DEAL-th of the TURNS, so that the threads share a slow region."""
# Squared distances are kept between these: a tagged zero would be subnormal, and a tagged infinity NaN.
LEAST, MOST = 1e-300, 1e300


def search(points: Tensor, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    count, leaves = len(queries), 1 << ((len(points) - 1) // LEAF).bit_length()
    boxes = np.empty((2 * leaves, 6))
    index, distance = empty(count, k, dtype=torch.int32), empty(count, k)
    launch(_fit_boxes, 1, points := points.double(), boxes)
    least = 1 + TASK * TURNS // (1 + count)
    launch(_search, TURNS, points, boxes, queries.double(), index, distance, least=least)
    return index, distance


@kernel
def _fit_boxes(start: int, stop: int, points: np.ndarray, boxes: np.ndarray) -> None:
    """Node n has the children 2n and 2n + 1, and its row holds the low corner and then the high one."""
    leaves = len(boxes) // 2
    for node in range(len(boxes) - 1, 0, -1):
        for axis in range(3):
            if node < leaves:
                low = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
                high = max(boxes[2 * node, 3 + axis], boxes[2 * node + 1, 3 + axis])
            else:
                low, high = np.inf, -np.inf
                for j in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, len(points))):
                    low, high = min(low, points[j, axis]), max(high, points[j, axis])
            boxes[node, axis], boxes[node, 3 + axis] = low, high


@kernel
def _search(start: int, stop: int, *arrays: np.ndarray) -> None:
    points, boxes, queries, index, distance = arrays
    k, count = index.shape[1], len(queries)
    packet, best, waiting, gaps = _vectors(3), _vectors(k + GROUP), _vectors(LEAF + 2 * GROUP), _vectors(DEEPEST)
    bits, stack = best.view(np.int64), np.empty(DEEPEST, np.int64)
    for task in range(0, count, TASK):
        if not start <= task // TASK * DEAL % TURNS < stop:
            continue
        home = 1
        for first in range(task, min(task + TASK, count), PACKET):
            for lane in range(PACKET):
                for axis in range(3):
                    packet[axis * PACKET + lane] = queries[min(first + lane, count - 1), axis]
            _walk(points, boxes, packet, home, k, best, waiting, stack, gaps)
            home = len(boxes) // 2 + (bits[PACKET - 1] & TAG_MASK) // LEAF
            for rank in range(k):
                store(waiting, 0, root(tag(load(best, rank * PACKET), 0)))
                for lane in range(min(PACKET, count - first)):
                    row, place = np.uint64(first + lane), np.uint64(rank * PACKET + lane)
                    index[row, rank], distance[row, rank] = bits[place] & TAG_MASK, waiting[lane]


@routine
def _vectors(count: int) -> np.ndarray:
    return aligned(np.empty((count + 1) * PACKET))


@inline
def _squared(x: Any, y: Any, z: Any) -> Any:
    return minimum(fma(x, x, fma(y, y, fma(z, z, splat(LEAST)))), splat(MOST))


@inline
def _to_box(boxes: np.ndarray, node: int, x: Any, y: Any, z: Any) -> Any:
    return _squared(
        x - minimum(maximum(x, splat(boxes[node, 0])), splat(boxes[node, 3])),
        y - minimum(maximum(y, splat(boxes[node, 1])), splat(boxes[node, 4])),
        z - minimum(maximum(z, splat(boxes[node, 2])), splat(boxes[node, 5])),
    )


@inline
def _walk(
    points: np.ndarray,
    boxes: np.ndarray,
    packet: np.ndarray,
    home: int,
    k: int,
    best: np.ndarray,
    waiting: np.ndarray,
    stack: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Fill `best` with K vectors of sorted squared distances, each tagged with its point's row.

    It starts in the smallest box around the node `home` that holds the packet. Points wait until they are a group.
    """
    x, y, z = load(packet, 0), load(packet, PACKET), load(packet, 2 * PACKET)
    leaves, worst, held, depth = len(boxes) // 2, splat(2 * MOST), 0, 0
    for rank in range(k + GROUP):
        store(best, rank * PACKET, worst)
    while home > 1 and any_less(splat(LEAST), _to_box(boxes, home, x, y, z)):
        home >>= 1
    while home >> depth > 1:
        depth += 1
    for level in range(depth + 1):
        stack[level] = home if level == depth else (home >> (depth - 1 - level)) ^ 1
        store(gaps, level * PACKET, _to_box(boxes, stack[level], x, y, z))
    while depth >= 0:
        node, depth = stack[depth], depth - 1
        # The highest tag loses every tie, so that a pile of equal points is not searched through.
        if not any_less(tag(load(gaps, (depth + 1) * PACKET), TAG_MASK), worst):
            continue
        if node < leaves:
            left, right = _to_box(boxes, 2 * node, x, y, z), _to_box(boxes, 2 * node + 1, x, y, z)
            swap = np.int64(total(right - left) < 0)
            stack[depth + 2 - swap], stack[depth + 1 + swap] = 2 * node, 2 * node + 1
            store(gaps, (depth + 2 - swap) * PACKET, left)
            store(gaps, (depth + 1 + swap) * PACKET, right)
            depth += 2
            continue
        for j in span((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, len(points))):
            squared = _squared(x - splat(points[j, 0]), y - splat(points[j, 1]), z - splat(points[j, 2]))
            store(waiting, held * PACKET, tag(squared, j))
            held += any_less(tag(squared, TAG_MASK), worst)
        while held >= GROUP:
            held -= GROUP
            worst = _admit(best, k, waiting, held)
    if held:
        for place in range(held, GROUP):
            store(waiting, place * PACKET, splat(2 * MOST))
        _admit(best, k, waiting, 0)


@inline
def _admit(best: np.ndarray, k: int, waiting: np.ndarray, first: int) -> Any:
    """Merge a group into the best, and return the K-th of those."""
    sort_group(waiting, first * PACKET)
    for rank in range(0, k, GROUP):
        merge_groups(best, rank * PACKET, waiting, first * PACKET, rank + GROUP < k)
    return load(best, (k - 1) * PACKET)
