"""One description of any input: an array, an Open3D cloud, a file or a chunk of one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from .controls import Controls

Rounding = Callable[[np.ndarray], np.ndarray]
"""Takes (M, 3) float64 points to the float64 values that the output would hold."""


@dataclass(frozen=True, eq=False)
class Scene:
    """Points, and what is known about them that bears on how they may move."""

    points: np.ndarray
    """(N, 3) floats in the input's units."""
    rounding: Rounding = np.asarray
    eligible: np.ndarray | None = None
    """(N,) bool. The other rows neither move nor count as neighbours."""
    grid: tuple[int, int] | None = None
    viewpoint: np.ndarray | None = None
    """(3,) or (N, 3)."""
    faces: np.ndarray | None = None
    normals: np.ndarray | None = None
    z_factor: float = 1.0
    """Multiplying z by this gives it in the unit of x and y."""

    @cached_property
    def valid(self) -> np.ndarray:
        """(N,) bool: finite, and not the (0, 0, 0) that sensors write for a miss."""
        with np.errstate(over="ignore", invalid="ignore"):
            x, y, z = np.abs(self.points, dtype=np.promote_types(self.points.dtype, np.float32)).T
            size = x + y + z
        return (size > 0) & (size < np.inf)

    @cached_property
    def rows(self) -> np.ndarray:
        """(M,) the rows to denoise."""
        return np.flatnonzero(self.valid if self.eligible is None else self.valid & self.eligible)

    @cached_property
    def before(self) -> np.ndarray:
        """(M, 3) float64, the points to denoise, in the input's units."""
        return np.require(self.pick(self.points), np.float64, ["C", "W", "A"])

    def pick(self, values: np.ndarray) -> np.ndarray:
        """The M rows to denoise, out of N."""
        return values if len(self.rows) == len(values) else values.take(self.rows, axis=0)

    def isotropic(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) positions or moves, with z in the unit of x and y."""
        return points if self.z_factor == 1 else points * (1, 1, self.z_factor)

    def sensors(self, controls: Controls) -> np.ndarray | None:
        """(1, 3) or (M, 3) isotropic positions from which the points were seen."""
        sensor = self.viewpoint if controls.sensor is None else controls.sensor
        if sensor is None:
            return None
        positions = np.array(sensor, np.float64)
        return self.isotropic(positions[None] if positions.ndim == 1 else self.pick(positions))

    def masked(self, mask: Any) -> "Scene":
        """The scene with only the rows of a boolean `mask` left to denoise."""
        if mask is None:
            return self
        mask = np.asarray(mask.cpu() if isinstance(mask, torch.Tensor) else mask)
        if mask.dtype != bool or mask.shape not in ((len(self.points),), self.grid):
            shape = self.grid or (len(self.points),)
            raise InputError(f"the mask is bool of shape {shape}, not {mask.dtype} of shape {mask.shape}")
        return replace(self, eligible=mask.ravel() if self.eligible is None else self.eligible & mask.ravel())
