"""Points in, in order; estimates out, in the same order; tiles in between."""

from bisect import bisect_left
from collections import Counter

import numpy as np

from ..model.engine import Estimate
from ..progress import Progress, silent
from .margins import POINT, Atlas
from .partition import partition, route
from .store import RESULT, Store
from .tile import Runner, Tile

MIN_TILE_POINTS = 1000
_MARGIN_SHARE = 0.6
"""Of a tile, at most. A surface needs about a third of that; a cloud that fills a volume would take far more."""
_MIN_MARGIN_BUDGET = 100_000
_SAMPLES_A_TILE = 512
_BLOCK = 1 << 19
_XYZ = np.dtype(("f8", 3))


class Tiler:
    """Call `add` on each chunk of a cloud, then `run`, then `take` on each chunk again."""

    def __init__(self, store: Store, tile_points: int, normals: bool = False) -> None:
        self._store, self._tile_points, self._normals = store, tile_points, normals
        self._record = _result_type(normals)
        self._whole: Estimate | None = None
        self._sizes: Counter[int] = Counter()
        self._next_ids: Counter[int] = Counter()
        self._chunks = self._taken = 0
        self.count = 0
        self.resumed = 0
        """How many tiles an earlier run had finished."""

    @property
    def tiles(self) -> int:
        """How many tiles `run` made."""
        return max(1, len(self._sizes))

    @property
    def bytes_a_point(self) -> int:
        """The most that the store holds for each point."""
        return POINT.itemsize + self._record.itemsize + 1

    def add(self, points: np.ndarray) -> None:
        """Add the next (N, 3) finite float64 points."""
        if len(points):
            self._store.append(f"chunk-{self._chunks}", points)
            self._chunks, self.count = self._chunks + 1, self.count + len(points)

    def run(self, runner: Runner, progress: Progress = silent) -> None:
        """Denoise every tile whose result is not in the store already."""
        if self.count <= self._tile_points:
            self._run_whole(runner)
            return
        atlas = self._scatter(progress)
        waiting = [number for number, size in sorted(self._sizes.items()) if len(self._result(number)) != size]
        self.resumed = len(self._sizes) - len(waiting)
        budget = max(int(_MARGIN_SHARE * self._tile_points), _MIN_MARGIN_BUDGET)
        done = self.count - sum(self._sizes[number] for number in waiting)
        progress("Denoising", done, self.count)
        for number, estimate in runner.run((atlas.tile(n, runner.reach, budget) for n in waiting), self._normals):
            self._store.put(f"{RESULT}-{number}", self._pack(atlas.ids(number), estimate))
            done += self._sizes[number]
            progress("Denoising", done, self.count)

    def take(self, count: int) -> Estimate:
        """The estimate of the next `count` points."""
        start, self._taken = self._taken, self._taken + count
        if self._whole is not None:
            return Estimate._make(None if values is None else values[start : self._taken] for values in self._whole)
        records = np.empty(count, self._record)
        for number in self._sizes:
            if self._next_ids[number] >= self._taken:
                continue
            result = self._result(number)
            # np.searchsorted would read the whole strided column from disk.
            first, last = bisect_left(result["id"], start), bisect_left(result["id"], self._taken)
            np.put(records, result["id"][first:last] - start, result[first:last])
            self._next_ids[number] = result["id"][last] if last < len(result) else self.count
        return Estimate._make(
            records[name] if name in (self._record.names or ()) else None for name in Estimate._fields
        )

    def _run_whole(self, runner: Runner) -> None:
        chunks = [self._chunk(number) for number in range(self._chunks)]
        points = chunks[0] if len(chunks) == 1 else np.concatenate([np.empty((0, 3)), *chunks])
        [(_, self._whole)] = runner.run([Tile(0, points, np.arange(len(points)))], self._normals)

    def _scatter(self, progress: Progress) -> Atlas:
        """Move the points from their chunks to their tiles."""
        sample = self._sample()
        tree = partition(sample, 1.02 * self._tile_points * len(sample) / self.count)
        atlas, first = Atlas(self._store), 0
        for chunk in range(self._chunks):
            points = self._chunk(chunk)
            for block in np.split(points, range(_BLOCK, len(points), _BLOCK)):
                for number, rows in enumerate(route(tree, block)):
                    if len(rows):
                        atlas.append(number, first + rows, block.take(rows, axis=0))
                        self._sizes[number] += len(rows)
                first += len(block)
                progress("Tiling", first, 2 * self.count)
            del points, block  # Windows cannot delete a file that is mapped.
            self._store.drop(f"chunk-{chunk}")
        for number, size in sorted(self._sizes.items()):
            atlas.index(number)
            first += size
            progress("Tiling", first, 2 * self.count)
        return atlas

    def _sample(self) -> np.ndarray:
        """Rows picked by the golden ratio: the same in every run, and never in step with a scan pattern."""
        size = min(_SAMPLES_A_TILE * self.count // self._tile_points, 1 << 21)
        rows = np.sort((np.arange(size) * (5**0.5 - 1) / 2 % 1 * self.count).astype(np.int64))
        parts = []
        for points in map(self._chunk, range(self._chunks)):
            inside = np.searchsorted(rows, len(points))
            parts.append(points[rows[:inside]])
            rows = rows[inside:] - len(points)
        return np.concatenate(parts)

    def _chunk(self, number: int) -> np.ndarray:
        return self._store.get(f"chunk-{number}", _XYZ)

    def _result(self, number: int) -> np.ndarray:
        return self._store.get(f"{RESULT}-{number}", self._record)

    def _pack(self, ids: np.ndarray, estimate: Estimate) -> np.ndarray:
        records = np.empty(len(ids), self._record)
        for name in self._record.names or ():
            records[name] = ids if name == "id" else getattr(estimate, name)
        return records


def _result_type(normals: bool) -> np.dtype:
    fields = [("id", "i8"), ("points", "f8", 3), ("spacing", "f4"), ("stray", "?")]
    return np.dtype([*fields, ("normals", "f4", 3)] if normals else fields)
