"""A sample of bounded size from a cloud of any size, taken in one pass over its chunks."""

from typing import TYPE_CHECKING

import numpy as np

from ..cloud import is_point
from .patches import Patches
from .rows import AFTER, BEFORE, FATE, Fate, no_rows
from .tail import Tail

if TYPE_CHECKING:
    from ..denoiser.moves import Moves


class Sampler:
    """Keeps an even sample of all points, some patches at full density, and the largest moves."""

    def __init__(self, even: int = 60_000, dense: int = 400_000) -> None:
        self.fates = np.zeros(len(Fate), np.int64)
        """How many points had each fate."""
        self.even, self.patches, self.tail = no_rows(), Patches(dense), Tail()
        self.sensor: np.ndarray | None = None
        """(3,), the first if there are several."""
        self.gridded = False
        self.z_factor = 1.0
        """The rows' z over the file's."""
        self._size, self._keys, self._rng = even, np.empty(0), np.random.default_rng(0)

    @property
    def count(self) -> int:
        """Valid points seen."""
        return int(self.fates.sum())

    @property
    def moved(self) -> int:
        return int(self.tail.counts.sum())

    def add_moves(self, moves: Moves) -> None:
        """Take in a chunk of a run, with the points that were left alone."""
        chunk, estimate, valid = moves.chunk, moves.estimate, moves.chunk.valid
        points = chunk.cloud.points
        fates = np.select([estimate.stray, estimate.left_alone], [Fate.STRAY, Fate.NO_SURFACE], Fate.DENOISED)
        fates = chunk.spread(fates, np.full(len(points), Fate.EXCLUDED))
        self.add(
            chunk.isotropic(points[valid]), chunk.isotropic(chunk.spread(moves.after, points)[valid]), fates[valid]
        )
        if self.sensor is None and (sensors := chunk.sensors()) is not None and len(sensors):
            self.sensor = sensors[0].copy()
        self.gridded, self.z_factor = chunk.cloud.grid is not None, chunk.z_factor

    def add(self, before: np.ndarray, after: np.ndarray, fates: np.ndarray | Fate = Fate.DENOISED) -> None:
        """Take in (M, 3) positions. Those that are not finite, or at (0, 0, 0), are nobody's points."""
        rows = np.column_stack([before, after, np.broadcast_to(fates, len(before)).astype(np.float64)])
        rows = rows[is_point(rows[:, BEFORE]) & np.isfinite(rows[:, AFTER]).all(axis=1)]
        self.fates += np.bincount(rows[:, FATE].astype(int), minlength=len(Fate))
        self.tail.add(rows)
        self.patches.add(rows)
        keys = self._rng.random(len(rows))
        wanted = keys < (self._keys[-1] if len(self._keys) == self._size else 1)
        keys, rows = np.concatenate([self._keys, keys[wanted]]), np.concatenate([self.even, rows[wanted]])
        lowest = np.argsort(keys)[: self._size]
        self._keys, self.even = keys[lowest], rows[lowest]
