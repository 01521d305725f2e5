"""A sample of bounded size from a cloud of any size, taken in one pass over its chunks."""

import numpy as np

from ..cloud import is_point
from .patches import Patches


class Sampler:
    """Keeps an even sample of all points, and some patches at full density. Rows are (before, after), 6 numbers."""

    def __init__(self, even: int = 60_000, dense: int = 400_000) -> None:
        self.count = 0
        """Valid points seen."""
        self.moved = 0
        self.largest_move = 0.0
        self.even = np.empty((0, 6))
        self.patches = Patches(dense)
        self._size, self._keys, self._rng = even, np.empty(0), np.random.default_rng(0)

    def add(self, before: np.ndarray, after: np.ndarray) -> None:
        """Take in (M, 3) rows. Those that are not finite, or at (0, 0, 0), are nobody's points."""
        rows = np.hstack([before, after], dtype=np.float64)
        rows = rows[is_point(rows[:, :3]) & np.isfinite(rows[:, 3:]).all(axis=1)]
        lengths = moves(rows)
        self.count += len(rows)
        self.moved += int(np.count_nonzero(lengths))
        self.largest_move = max(self.largest_move, float(lengths.max(initial=0)))
        self.patches.add(rows)
        keys = self._rng.random(len(rows))
        wanted = keys < (self._keys[-1] if len(self._keys) == self._size else 1)
        keys, rows = np.concatenate([self._keys, keys[wanted]]), np.concatenate([self.even, rows[wanted]])
        lowest = np.argsort(keys)[: self._size]
        self._keys, self.even = keys[lowest], rows[lowest]


def moves(rows: np.ndarray) -> np.ndarray:
    """(M,) lengths of the moves in (M, 6) rows."""
    return np.linalg.norm(rows[:, 3:] - rows[:, :3], axis=1)
