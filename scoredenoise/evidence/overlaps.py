"""A sample of bounded size in which strips that overlap in the cloud still overlap."""

import numpy as np
from scipy.spatial import KDTree

_BLOCK_SPACINGS = 24
_BLOCK_POINTS = 1024
"""Of one source, at most, so that the ground under a scanner does not take the whole sample."""
_NEIGHBOURS, _PROBES = 32, 500


class BlockSample:
    """Keeps whole cubes of space. A hash of its place decides on each cube, so it is the same for every strip."""

    def __init__(self, capacity: int = 300_000) -> None:
        self._capacity, self._side, self._limit = capacity, 0.0, np.uint64(2**64 - 1)
        self._parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._rng = np.random.default_rng(0)

    def add(self, rows: np.ndarray, sources: np.ndarray) -> None:
        """Take in (M, 6) positions before and after, and the (M,) strip or station of each."""
        if self._side:
            kept = self._blocks(rows) <= self._limit
            rows, sources = rows[kept], sources[kept]
        if len(rows):
            self._parts.append((rows, sources, self._rng.random(len(rows))))
        if sum(len(part[0]) for part in self._parts) > 2 * self._capacity:
            self._prune()

    def overlapping(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The rows, in random order, their sources and their cubes' hashes; None unless there are several sources."""
        if not any((sources != self._parts[0][1][0]).any() for _, sources, _ in self._parts):
            return None
        self._prune()
        [(rows, sources, _)] = self._parts
        return rows, sources, self._blocks(rows)

    def _prune(self) -> None:
        rows, sources, lots = map(np.concatenate, zip(*self._parts, strict=True))
        self._side = self._side or _BLOCK_SPACINGS * _spacing(rows[:, :3], sources)
        blocks = self._blocks(rows)
        order = np.lexsort((lots, sources, blocks))
        blocks, places = blocks[order], np.arange(len(order))
        starts = np.r_[True, (blocks[1:] != blocks[:-1]) | (np.diff(sources[order]) != 0)]
        kept = places - np.maximum.accumulate(places * starts) < _BLOCK_POINTS
        order, blocks = order[kept], blocks[kept]
        if len(order) > self._capacity:
            order, self._limit = order[: self._capacity], blocks[self._capacity - 1]
        order = order[np.argsort(lots[order])]
        self._parts = [(rows[order], sources[order], lots[order])]

    def _blocks(self, rows: np.ndarray) -> np.ndarray:
        """(M,) hashes of the rows' cubes, by SplitMix64's multipliers."""
        hashes = np.zeros(len(rows), np.uint64)
        for axis in range(3):
            hashes += np.floor(rows[:, axis] / self._side).clip(-(2**62), 2**62).astype(np.int64).view(np.uint64)
            for multiplier in 0xBF58476D1CE4E5B9, 0x94D049BB133111EB:
                hashes = (hashes ^ hashes >> np.uint64(29)) * np.uint64(multiplier)
        return hashes


def _spacing(points: np.ndarray, sources: np.ndarray) -> float:
    """The median spacing of the largest source, or 1 if it has none."""
    names, counts = np.unique(sources, return_counts=True)
    points = points[sources == names[counts.argmax()]]
    radii = KDTree(points, balanced_tree=False).query(points[:: len(points) // _PROBES + 1], [_NEIGHBOURS])[0]
    radii = radii[np.isfinite(radii) & (radii > 0)]
    return float(np.median(radii) * np.sqrt(np.pi / _NEIGHBOURS)) if len(radii) else 1.0
