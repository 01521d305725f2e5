"""From the model's estimate of one chunk to the cloud and the figures that the user gets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..cloud import Cloud
from ..model.engine import MIN_POINTS, Estimate
from .controls import Controls
from .directions import lengths, oriented
from .limits import Rounding, differ, limited, round_moved, rounded
from .selection import Selection

TOO_FEW = f"fewer than {MIN_POINTS} distinct points to denoise, so nothing was moved"
SPLAT = "these are Gaussian splats, whose picture would change, so nothing was moved; --strength 1 moves them"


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
    uncertainty: np.ndarray
    """(N,) float32, the expected RMS distance to the true surface after denoising; NaN in those rows too."""
    left_alone: np.ndarray
    """(N,) bool, the points that the model found to be on no surface, such as leaves."""
    normals: np.ndarray | None
    """(N, 3) float32 if asked for. A row with no surface keeps its stored normal, or gets zeros."""


def why_unmoved(first: Cloud, asked: Controls, skipped: bool) -> str | None:
    """The warning for a run that moved nothing, although the user did not ask for that."""
    return TOO_FEW if skipped else SPLAT if asked.strength is None and first.is_splat else None


@dataclass(frozen=True, eq=False)
class Moves:
    """Each part is computed when first used, so a plain call pays only for the points."""

    chunk: Selection
    estimate: Estimate
    controls: Controls
    """With `along`, `strength` and `max_shift` settled."""
    rounding: Rounding

    @cached_property
    def wanted(self) -> np.ndarray:
        """(M, 3) new positions before rounding."""
        return limited(self.chunk, self.estimate, self.controls)

    @property
    def unlimited(self) -> np.ndarray:
        """(M, 3) the same at full strength and with no cap."""
        return limited(self.chunk, self.estimate, replace(self.controls, strength=1.0, max_shift=None))

    @cached_property
    def after(self) -> np.ndarray:
        """(M, 3) new positions as the output holds them."""
        return rounded(self.chunk, self.wanted, self.rounding, self.controls.max_shift)

    @cached_property
    def distances(self) -> np.ndarray:
        """(M,) lengths of the moves, in the unit of x and y."""
        return lengths(self.chunk.isotropic(self.after - self.chunk.before))

    @property
    def skipped(self) -> bool:
        """Whether there were too few points for the model to look at."""
        return not self.estimate.spacing.any()

    def rounded_away(self) -> int:
        """How many moves are too small for the output to hold."""
        lost = differ(self.wanted, self.chunk.before) & ~differ(self.after, self.chunk.before)
        if self.chunk.faces is not None:  # Moves that were given up to spare a face do not count.
            before = self.chunk.before[lost]
            return int((~differ(round_moved(self.rounding, before, self.wanted[lost]), before)).sum())
        return int(lost.sum())

    def cloud(self, flag: Callable[[Cloud, np.ndarray], Cloud] = Cloud.with_outliers) -> Cloud:
        """The denoised chunk, with what the controls add or remove. `flag` marks strays in the output's own way."""
        chunk, controls = self.chunk, self.controls
        checked = controls.max_shift is not None or chunk.faces is not None
        cloud = chunk.cloud.with_points(chunk.spread(self.after if checked else self.wanted, chunk.cloud.points))
        if controls.normals:
            cloud = cloud.with_normals(self.normals())
        if controls.shift_field:
            cloud = cloud.with_fields({"shift": chunk.spread(self.distances, np.zeros(len(cloud), np.float32))})
        if controls.uncertainty:
            cloud = cloud.with_fields({"uncertainty": self.uncertainty()})
        if controls.outliers == "flag":
            return flag(cloud, self.outliers())
        return cloud.without(self.outliers()) if controls.outliers == "remove" else cloud

    def outliers(self) -> np.ndarray:
        """(N,) bool."""
        return self.chunk.spread(self.estimate.stray, np.zeros(len(self.chunk.cloud), bool))

    def uncertainty(self) -> np.ndarray:
        """(N,) float32. The part of a move that a control or the output's precision held back adds to it."""
        held_back = lengths(self.chunk.isotropic(self.unlimited - self.after))
        unknown = np.full(len(self.chunk.cloud), np.nan, np.float32)
        return self.chunk.spread(np.hypot(self.estimate.uncertainty, held_back), unknown)

    def normals(self) -> np.ndarray:
        """(N, 3) float32 oriented normals."""
        assert self.estimate.normals is not None
        stored = self.chunk.cloud.normals
        found = oriented(self.estimate.normals, stored, self.chunk, self.controls)
        stored = np.zeros(self.chunk.cloud.points.shape) if stored is None else stored
        known = ~self.estimate.stray & (lengths(found) > 0)
        return self.chunk.spread(np.where(known[:, None], found, self.chunk.pick(stored)), stored.astype(np.float32))

    def result(self, points: Any) -> Result:
        """Everything, around the caller's own kind of `points`."""
        return Result(
            points=points,
            shifts=self.chunk.spread(self.after - self.chunk.before, np.zeros(self.chunk.cloud.points.shape)),
            outliers=self.outliers(),
            spacing=self.chunk.spread(self.estimate.spacing, np.full(len(self.chunk.cloud), np.nan)),
            uncertainty=self.uncertainty(),
            left_alone=self.chunk.spread(self.estimate.left_alone, np.zeros(len(self.chunk.cloud), bool)),
            normals=self.normals() if self.controls.normals else None,
        )
