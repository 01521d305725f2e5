"""Whole patches of a cloud, kept at full density within a budget of points.

Space is cut into cubes, and a cube is kept while its hash is under a threshold. The threshold only falls, so a cube
that is kept has all its points, in whatever order they came. When few cubes are left, they are cut into smaller ones.
"""

from dataclasses import dataclass

import numpy as np

from .rows import no_rows

_CUBES = 24
"""Cubes are cut while there are fewer than this, so that the patches come from many places."""
_MAX_LEVELS = 30
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


@dataclass
class Level:
    size: float
    threshold: float = 1.0

    def hashes(self, points: np.ndarray) -> np.ndarray:
        """(M,) numbers in [0, 1), the same for all points of a cube."""
        # Off the round numbers, where floors and walls tend to lie.
        cubes = np.floor(points / self.size + 0.381966).clip(-(2**62), 2**62).astype(np.int64).view(np.uint64)
        mixed = cubes @ _MIXERS + np.float64(self.size).view(np.uint64)
        for mixer in _MIXERS[:2]:
            mixed = (mixed ^ (mixed >> 31)) * mixer
        return (mixed >> 11) / 2.0**53


class Patches:
    def __init__(self, budget: int) -> None:
        self.budget, self.rows, self.levels = budget, no_rows(), list[Level]()

    def add(self, rows: np.ndarray) -> None:
        """Take in rows, placed by their positions before."""
        for level in self.levels:
            rows = rows[level.hashes(rows[:, :3]) < level.threshold] if level.threshold < 1 else rows
        self.rows = np.concatenate([self.rows, rows])
        if len(self.rows) > self.budget:
            self._shrink()

    def _shrink(self) -> None:
        points = self.rows[:, :3]
        if not self.levels:
            self.levels.append(Level(float(np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0).max()) / 4 or 1.0))
        while True:
            hashes = self.levels[-1].hashes(points)
            counts = np.unique(hashes, return_counts=True)[1].astype(float)
            # The number of equal cubes that would be as concentrated as these.
            if counts.sum() * self.budget / (counts**2).sum() >= _CUBES or len(self.levels) == _MAX_LEVELS:
                break
            self.levels.append(Level(self.levels[-1].size / 2))
        self.levels[-1].threshold = float(np.partition(hashes, self.budget)[self.budget])
        self.rows = self.rows[hashes < self.levels[-1].threshold]
