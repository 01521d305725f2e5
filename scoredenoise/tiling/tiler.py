"""Points in, in order; estimates out, in the same order; tiles in between."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from ..columns import ROW, each, on_host, pack, record_type, unpack
from ..errors import ScoreDenoiseError
from ..progress import Progress, silent
from .margins import Tile, TileIndex
from .partition import partition, route
from .store import DAMAGED, RESULT, Store

MIN_TILE_POINTS = 1000
_MARGIN_SHARE = 0.6
"""Of a tile, at most, which bounds time and memory. On a surface that is 80 spacings around the CPU's usual tile."""
_MIN_MARGIN_BUDGET = 200_000
_SAMPLES_A_TILE = 512
_BLOCK = 1 << 19


class Runner(Protocol):
    """Where tiles are denoised."""

    reach: float
    """The margin that the model needs, in local spacings."""
    place: str
    """Its name, for people."""
    frames: bool
    """Whether its model takes a depth frame as an image."""

    def run(self, tiles: Iterable[Tile], options: Any) -> Iterator[tuple[int, Any]]:
        """Yield each tile's number and the estimate of its core, in any order, holding only a few tiles at once."""


class Tiler:
    """Call `add` on each chunk of a cloud, then `run`, then `take` on each chunk again.

    `given` and `found` are examples of the named tuples of columns that go in and come out. Only `points` is looked at.
    """

    def __init__(self, store: Store, tile_points: int, given: Any, found: Any) -> None:
        self._store, self._tile_points, self._found = store, tile_points, type(found)
        self._example = each(lambda values: on_host(values[:0]).copy(), given)
        self._input, self._output = record_type(given), record_type(found)
        self._held: list[tuple[Any, bool]] = []
        self._lent_chunks: set[int] = set()
        self._wanted: set[int] = set()
        self._whole: Any = None
        self._sizes: Counter[int] = Counter()
        self._next_rows: Counter[int] = Counter()
        self._chunks = self._stored = self._taken = 0
        self.count = 0
        self.lending = False
        """Whether the rows being added will never be taken. A tile that has no others is only a margin."""
        self.resumed = 0
        """How many tiles an earlier run had finished."""

    @property
    def tiles(self) -> int:
        """How many tiles `run` denoised, or found done."""
        return max(1, len(self._wanted))

    @property
    def bytes_a_point(self) -> int:
        """The most that the store holds for each point."""
        return self._input.itemsize + self._output.itemsize + 1

    def add(self, given: Any) -> None:
        """Add the next rows. While all fit one tile they are held as they came, so tensors stay on their device."""
        if len(given.points):
            self._held.append((given, self.lending))
            self.count += len(given.points)
        while self._held and (self._chunks or self.count > self._tile_points):
            given, lent = self._held[0]
            records = pack(self._stored + np.arange(len(given.points)), given, self._input)
            self._store.append(f"chunk-{self._chunks}", records)
            (self._lent_chunks.add if lent else self._lent_chunks.discard)(self._chunks)
            self._chunks, self._stored = self._chunks + 1, self._stored + len(records)
            del self._held[0]

    def truncate(self, count: int) -> None:
        """Forget all that was added since there were `count` rows."""
        self._store.drop(f"chunk-{self._chunks}")  # A full disk may have left a part of it.
        while self._held and self.count > count:
            self.count -= len(self._held.pop()[0].points)
        while self._chunks and self.count > count:
            self._chunks -= 1
            self.count = self._stored = int(self._chunk(self._chunks)[ROW][0])
            self._store.drop(f"chunk-{self._chunks}")

    def seek(self, row: int) -> None:
        """Make `take` go on from this row, which is not before the last that it gave."""
        self._taken = row

    def run(self, runner: Runner, options: Any, progress: Progress = silent) -> None:
        """Denoise every tile whose result is not in the store already."""
        self.add(self._example)  # After `truncate`, rows may be held beside stored ones.
        if not self._chunks:
            [(_, self._whole)] = runner.run([Tile(0, self._joined())], options)
            return
        plan = repr((self._tile_points, runner.reach, options, self._output))
        self._store.claim(plan, map(self._chunk, range(self._chunks)))
        self._job, waiting = (self._scatter(progress), runner, options, progress), self._unfinished()
        self.resumed = len(self._wanted) - len(waiting)
        self._denoise(waiting)

    def take(self, count: int) -> Any:
        """The estimate of the next `count` points. A tile whose result has been lost meanwhile is denoised again."""
        start, self._taken = self._taken, self._taken + count
        if self._whole is not None:
            return each(lambda values: values[start : self._taken], self._whole)
        if (records := self._gather(start, self._taken)) is None:
            self._denoise(self._unfinished())
            if (records := self._gather(start, self._taken)) is None:
                raise ScoreDenoiseError(DAMAGED)
        return unpack(records, self._found)

    def _denoise(self, numbers: list[int]) -> None:
        index, runner, options, progress = self._job
        budget = max(int(_MARGIN_SHARE * self._tile_points), _MIN_MARGIN_BUDGET)
        total = sum(self._sizes[number] for number in self._wanted)
        done = total - sum(self._sizes[number] for number in numbers)
        progress("Denoising", done, total)
        for number, estimate in runner.run((index.tile(n, runner.reach, budget) for n in numbers), options):
            self._store.put(f"{RESULT}-{number}", pack(index.rows(number), estimate, self._output))
            self._next_rows[number] = 0
            done += self._sizes[number]
            progress("Denoising", done, total)

    def _unfinished(self) -> list[int]:
        return [number for number in sorted(self._wanted) if not self._store.intact(f"{RESULT}-{number}")]

    def _gather(self, start: int, stop: int) -> np.ndarray | None:
        """The results of these rows, or None unless the tiles hold each exactly once."""
        records, next_rows = np.empty(stop - start, self._output), {}
        records[ROW] = -1
        for number in (number for number in self._wanted if self._next_rows[number] < stop):
            if not self._next_rows[number] and not self._store.intact(f"{RESULT}-{number}"):
                return None
            result = self._result(number)
            # np.searchsorted would read the whole strided column from disk.
            first, last = bisect_left(result[ROW], start), bisect_left(result[ROW], stop)
            np.put(records, result[ROW][first:last] - start, result[first:last], "clip")
            next_rows[number] = result[ROW][last] if last < len(result) else self.count
        if not np.array_equal(records[ROW], np.arange(start, stop)):
            return None
        self._next_rows = Counter({**self._next_rows, **next_rows})
        return records

    def _joined(self) -> Any:
        if len(self._held) == 1:
            return self._held[0][0]
        columns = zip(self._example, *(given for given, _ in self._held), strict=True)
        return self._example._make(None if parts[0] is None else np.concatenate(parts) for parts in columns)

    def _scatter(self, progress: Progress) -> TileIndex:
        """Move the points from their chunks to their tiles."""
        sample = self._sample()
        tree = partition(sample, 1.02 * self._tile_points * len(sample) / self.count)
        index, first = TileIndex(self._store, self._example), 0
        for chunk in range(self._chunks):
            records = self._chunk(chunk)
            for block in np.split(records, range(_BLOCK, len(records), _BLOCK)):
                for number, rows in enumerate(route(tree, block["points"])):
                    if len(rows):
                        index.append(number, block.take(rows))
                        self._sizes[number] += len(rows)
                        if chunk not in self._lent_chunks:
                            self._wanted.add(number)
                first += len(block)
                progress("Tiling", first, 2 * self.count)
            del records, block  # Windows cannot delete a file that is mapped.
            self._store.drop(f"chunk-{chunk}")
        for number, size in sorted(self._sizes.items()):
            index.finish(number)
            first += size
            progress("Tiling", first, 2 * self.count)
        return index

    def _sample(self) -> np.ndarray:
        """Rows picked by the golden ratio: the same in every run, and never in step with a scan pattern."""
        size = min(max(_SAMPLES_A_TILE * self.count // self._tile_points, 1), 1 << 21)
        rows = np.sort((np.arange(size) * (5**0.5 - 1) / 2 % 1 * self.count).astype(np.int64))
        parts = []
        for points in (self._chunk(number)["points"] for number in range(self._chunks)):
            inside = np.searchsorted(rows, len(points))
            parts.append(points[rows[:inside]])
            rows = rows[inside:] - len(points)
        return np.concatenate(parts)

    def _chunk(self, number: int) -> np.ndarray:
        return self._store.get(f"chunk-{number}", self._input)

    def _result(self, number: int) -> np.ndarray:
        return self._store.get(f"{RESULT}-{number}", self._output)
