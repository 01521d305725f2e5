"""What a run did to a scene."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..model.engine import Estimate
from .controls import Controls
from .directions import lengths, oriented
from .scene import Scene
from .steering import differ, round_moved, rounded, steer


@dataclass(frozen=True, eq=False)
class Result:
    """A denoised cloud, and NumPy arrays with one row for each of the N rows or cells of the input."""

    points: Any
    """What calling the denoiser returns."""
    shifts: np.ndarray
    """(N, 3) float64 moves."""
    outliers: np.ndarray
    """(N,) bool, the stray points."""
    spacing: np.ndarray
    """(N,) local spacing in the input's units; NaN in the rows that were not denoised."""
    normals: np.ndarray | None
    """(N, 3) float32 if asked for. A row with no surface keeps its stored normal, or gets zeros."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each part is computed when first used, so a plain call pays only for the points."""

    scene: Scene
    estimate: Estimate
    controls: Controls
    """Resolved."""

    @cached_property
    def wanted(self) -> np.ndarray:
        """(M, 3) new positions before rounding."""
        return steer(self.scene, self.estimate, self.controls)

    @cached_property
    def after(self) -> np.ndarray:
        """(M, 3) new positions as the output holds them."""
        return rounded(self.scene, self.wanted, self.controls.max_shift)

    @cached_property
    def distances(self) -> np.ndarray:
        """(M,) lengths of the moves, in the unit of x and y."""
        return lengths(self.scene.isotropic(self.after - self.scene.before))

    @property
    def skipped(self) -> bool:
        """Whether the network left every point alone, as it does when there are too few."""
        before, target = self.scene.isotropic(self.scene.before), self.estimate.points
        return np.array_equal(before[:64], target[:64]) and np.array_equal(before, target)

    def rounded_away(self) -> int:
        """How many moves are too small for the output to hold."""
        lost = differ(self.wanted, self.scene.before) & ~differ(self.after, self.scene.before)
        if self.scene.faces is not None:  # Moves that were given up to spare a face do not count.
            before = self.scene.before[lost]
            return int((~differ(round_moved(self.scene, before, self.wanted[lost]), before)).sum())
        return int(lost.sum())

    def points(self) -> np.ndarray:
        """(N, 3) every row, in the scene's dtype."""
        limited = self.controls.max_shift is not None or self.scene.faces is not None
        return self.spread(self.after if limited else self.wanted, self.scene.points)

    def outliers(self) -> np.ndarray:
        """(N,) bool."""
        return self.spread(self.estimate.stray, np.zeros(len(self.scene.points), bool))

    def shift_field(self) -> np.ndarray:
        """(N,) float32 lengths of the moves."""
        return self.spread(self.distances, np.zeros(len(self.scene.points), np.float32))

    def normals(self) -> np.ndarray:
        """(N, 3) float32 oriented normals."""
        assert self.estimate.normals is not None
        stored = np.zeros(self.scene.points.shape) if self.scene.normals is None else self.scene.normals
        found = oriented(self.estimate.normals, self.scene, self.controls)
        known = ~self.estimate.stray & (lengths(found) > 0)
        return self.spread(np.where(known[:, None], found, self.scene.pick(stored)), stored.astype(np.float32))

    def result(self, points: Any) -> Result:
        """Everything, around the caller's own kind of `points`."""
        return Result(
            points=points,
            shifts=self.spread(self.after - self.scene.before, np.zeros(self.scene.points.shape)),
            outliers=self.outliers(),
            spacing=self.spread(self.estimate.spacing, np.full(len(self.scene.points), np.nan)),
            normals=self.normals() if self.controls.normals else None,
        )

    def spread(self, values: np.ndarray, others: np.ndarray) -> np.ndarray:
        """A copy of the N `others` with the M denoised rows set to `values`."""
        values = np.ascontiguousarray(values, others.dtype)
        if len(values) == len(others):
            return values.copy() if np.may_share_memory(values, self.scene.points) else values
        spread = np.array(others, order="C")
        # NumPy copies whole rows several times faster as single opaque items.
        row = np.dtype((np.void, spread.strides[0]))
        spread.ravel().view(row)[self.scene.rows] = values.ravel().view(row)
        return spread
