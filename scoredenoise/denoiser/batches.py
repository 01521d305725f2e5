"""Batches: arrays of three axes that hold several clouds, and not one grid."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..cloud import is_point
from ..columns import Array, each, joined, library, on_host
from ..errors import InputError
from ..model.engine import MIN_POINTS, Estimate, Observations
from ..progress import Progress, silent
from ..tiling import MemoryStore, Runner, Tiler
from .directions import lengths
from .selection import Selection

_LINES = 24
_FEWEST = 8
"""A line in which holes leave fewer points than this has no say: any of them may be far from the next."""
_NEAR = 0.6
"""In a grid, the next cell is nearer than this share of the distance to one that is half a line away."""


class BatchTiler(Tiler):
    """Denoises the clouds of one chunk, each as if alone, and as many in one pass as fit a tile.

    `ends` counts the rows that it is given, up to each cloud's end.
    """

    def __init__(self, ends: list[int], tile_points: int, given: Observations, found: Estimate) -> None:
        super().__init__(MemoryStore(), tile_points, given, found)
        self._edges, self._arguments = [0, *ends], (tile_points, given, found)

    def add(self, given: Observations) -> None:
        self._given = given

    def run(self, runner: Runner, options: Any, progress: Progress = silent) -> None:
        self._estimates, edges, first = [], self._edges, 0
        room = self._tile_points if self._given.classes is None else 0
        while first < len(edges) - 1:
            last = max(first + 1, bisect_right(edges, edges[first] + room) - 1)
            self._estimates.append(self._pass(edges[first : last + 1], runner, options, progress))
            first = last

    def take(self, count: int) -> Estimate:
        points = self._given.points
        arrays = library(points)  # A cloud with too few points comes back as NumPy, whatever it was.
        return joined([each(lambda values: arrays.asarray(values, device=points.device), e) for e in self._estimates])

    def _pass(self, edges: list[int], runner: Runner, options: Any, progress: Progress) -> Estimate:
        given = each(lambda values: values[edges[0] : edges[-1]], self._given)
        if len(edges) > 2 and edges[-1] > edges[0]:
            given = given._replace(clouds=np.arange(len(edges) - 1).repeat(np.diff(edges)))
        tiler = Tiler(MemoryStore(), *self._arguments)
        tiler.add(given)
        tiler.run(runner, options, progress)
        return tiler.take(tiler.count)


def batch_ends(chunk: Selection, batch: bool | None, sizes: Sequence[int] = ()) -> list[int]:
    """Where each cloud of a batch ends among the rows to denoise; nothing for one cloud. `batch` overrides the data."""
    if sizes:
        return np.searchsorted(on_host(chunk.rows), np.cumsum(sizes)).tolist()
    cloud = chunk.cloud
    grid = cloud.grid if cloud.layout and cloud.layout.bare else None
    if batch and not grid:
        raise InputError("a batch is an array of shape (B, N, 3) or a list of clouds, and this is not one")
    if not (grid and (is_batch(cloud.points.reshape(*grid, 3)) if batch is None else batch)):
        return []
    return np.searchsorted(on_host(chunk.rows), np.arange(1, grid[0] + 1) * grid[1]).tolist()


def is_list_of_clouds(points: Any, batch: bool | None) -> bool:
    """Whether these are arrays or tensors of one cloud each. A list of equal arrays may also be the rows of a grid."""
    if not isinstance(points, list | tuple) or {getattr(cloud, "ndim", 0) for cloud in points} != {2} or batch is False:
        return False
    if batch or len({cloud.shape for cloud in points}) > 1 or library(points[0]) is not np:
        return True
    return points[0].shape[1] != 3 or (points[0].dtype.kind in "fiu" and is_batch(np.stack(points)))


def is_batch(array: Array) -> bool:
    """Whether (A, B, 3) is A clouds. It is one grid if cells that are adjacent on either axis are near in space."""
    if len(array) < 2 or array.shape[1] < MIN_POINTS:
        return False
    return any(_scattered(on_host(lines[:: len(lines) // _LINES + 1])) for lines in (array.swapaxes(0, 1), array))


def _scattered(lines: np.ndarray) -> bool:
    """Whether, in most of (L, M, 3) lines, a point's successor is hardly nearer to it than any other point."""
    votes = []
    for line in lines:
        if len(points := line[is_point(line)]) >= min(len(line), _FEWEST):
            near, far = (np.median(lengths(points[lag:] - points[:-lag])) for lag in (1, len(points) // 2))
            votes.append(near >= _NEAR * far)
    return 2 * sum(votes) > len(votes)
