"""The k-d order of a cloud, by quickselect."""

import numpy as np
import torch
from torch import Tensor

from .launch import kernel, launch, routine

LEAF, SHARED = 8, 2048


def spatial_order(points: Tensor) -> Tensor:
    order = np.arange(len(points), dtype=np.int64)
    points, keys, size = points.double(), np.empty(len(points)), 1 << (len(points) - 1).bit_length()
    while size > LEAF:  # a level at a time, until there are enough nodes to share
        nodes = -(-len(points) // size)
        last = size // 2 if size > SHARED and nodes < 4 * torch.get_num_threads() else LEAF
        launch(_order, nodes, points, order, keys, size, last, least=1 + SHARED // (2 * size))
        size = last
    return torch.from_numpy(order)


@kernel
def _order(first: int, stop: int, points: np.ndarray, order: np.ndarray, keys: np.ndarray, top: int, last: int) -> None:
    """Split some nodes of `top` rows each, down to nodes of `last` rows."""
    for node in range(first * top, stop * top, top):
        size = top
        while size > last:
            for start in range(node, min(node + top, len(order)), size):
                _split(points, order, keys, start, start + size // 2, min(start + size, len(order)))
            size //= 2


@routine
def _split(points: np.ndarray, order: np.ndarray, keys: np.ndarray, start: int, middle: int, stop: int) -> None:
    """Rearrange order[start:stop] so that, along its longest axis, nothing before `middle` exceeds anything after."""
    if middle >= stop:
        return
    x0 = y0 = z0 = np.inf
    x1 = y1 = z1 = -np.inf
    for i in range(start, stop, 1 + (stop - start) // 64):  # a sample is enough to find the longest axis
        x, y, z = points[order[i], 0], points[order[i], 1], points[order[i], 2]
        x0, y0, z0, x1, y1, z1 = min(x0, x), min(y0, y), min(z0, z), max(x1, x), max(y1, y), max(z1, z)
    axis = 0 if x1 - x0 >= max(y1 - y0, z1 - z0) else 1 if y1 - y0 >= z1 - z0 else 2
    for i in range(start, stop):
        keys[i] = points[order[i], axis]
    state = stop
    while start < middle < stop:
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = keys[start], keys[start + state % (stop - start)], keys[stop - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        cut = _partition(keys, order, start, stop, pivot)
        if cut == start:  # the pivot is the least key: step over all that equal it
            start = max(start + 1, _partition(keys, order, start, stop, np.nextafter(pivot, np.inf)))
        elif cut <= middle:
            start = cut
        else:
            stop = cut


@routine
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float) -> int:
    """Move the keys under `pivot` to the front, without a branch, and return where the others begin."""
    cut = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key, row = keys[i], order[i]
        keys[i], order[i] = keys[cut], order[cut]
        keys[cut], order[cut] = key, row
        cut += np.uint64(key < pivot)
    return np.int64(cut)  # type: ignore[return-value]
