"""Exact nearest neighbours: eight queries at a time, one a lane, walk a tree of boxes over the ordered points."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .launch import empty, inline, kernel, launch
from .simd import TAG_MASK, any_less, fma, load, maximum, minimum, splat, store, tag, total

PACKET = 8
LEAF = 16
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
    packet, best = np.empty((3, PACKET)), np.empty((k, PACKET))
    bits, stack = best.view(np.int64), np.empty(64, np.int64)
    for first in range(0, count, PACKET):
        if start <= first // TASK * DEAL % TURNS < stop:
            for lane in range(PACKET):
                for axis in range(3):
                    packet[axis, lane] = queries[min(first + lane, count - 1), axis]
            _walk(points, boxes, packet, best, stack)
            for lane in range(min(PACKET, count - first)):
                for rank in range(k):
                    index[first + lane, rank] = bits[rank, lane] & TAG_MASK
                    bits[rank, lane] &= ~TAG_MASK
                    distance[first + lane, rank] = np.sqrt(best[rank, lane])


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
def _walk(points: np.ndarray, boxes: np.ndarray, packet: np.ndarray, best: np.ndarray, stack: np.ndarray) -> None:
    """Fill `best` (K, PACKET) with sorted squared distances, each tagged with its point's row."""
    x, y, z = load(packet, 0), load(packet, PACKET), load(packet, 2 * PACKET)
    leaves, worst = len(boxes) // 2, splat(2 * MOST)
    for rank in range(len(best)):
        store(best, rank * PACKET, worst)
    stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        # The highest tag loses every tie, so that a pile of equal points is not searched through.
        if not any_less(tag(_to_box(boxes, node, x, y, z), TAG_MASK), worst):
            continue
        if node < leaves:
            right = total(_to_box(boxes, 2 * node + 1, x, y, z)) < total(_to_box(boxes, 2 * node, x, y, z))
            stack[depth], stack[depth + 1] = 2 * node + 1 - right, 2 * node + right
            depth += 2
            continue
        for j in range((node - leaves) * LEAF, min((node - leaves + 1) * LEAF, len(points))):
            squared = _squared(x - splat(points[j, 0]), y - splat(points[j, 1]), z - splat(points[j, 2]))
            if any_less(tag(squared, TAG_MASK), worst):
                key, before = tag(squared, j), splat(0.0)
                for rank in range(len(best)):
                    held = load(best, rank * PACKET)
                    worst = maximum(before, minimum(held, key))  # min outermost compiles to slow masked stores
                    store(best, rank * PACKET, worst)
                    before = held
