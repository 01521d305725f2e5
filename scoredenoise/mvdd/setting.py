"""What the rest of a depth frame says about where an object can be. Points are in the camera's frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..cameras import Pinhole
from ..shapes.mesh import unit
from .isolation import without_strays
from .picking import JUMP, without_spill
from .support import Plane, support_of

WIDTH = 0.6
"""An object with a hidden side is taken to be at least this wide for its height."""


@dataclass(frozen=True, eq=False)
class Setting:
    depth: np.ndarray  # (H, W) of everything; NaN without a return
    mask: np.ndarray  # (H, W) the object's pixels
    camera: Pinhole
    floor: Plane | None

    @classmethod
    def around(cls, mask: np.ndarray, points: np.ndarray, camera: Pinhole, up: np.ndarray) -> Setting:
        """Of (H, W, 3) `points`. The `mask` has returns alone, and may take in a little of the floor or the rest."""
        rough = without_strays(points, without_spill(points, mask))
        if floor := support_of(points[rough], np.where(mask[..., None], np.nan, points), up):
            mask = mask & floor.clears(points)
        return cls(points[..., 2], without_strays(points, without_spill(points, mask)), camera, floor)

    def is_empty(self, points: np.ndarray) -> np.ndarray:
        """Which of (..., 3) points lie where the camera saw through, or under the floor."""
        through = self.camera.look_up(self._farthest, points) > points[..., 2]
        return through if self.floor is None else through | (self.floor.height(points) < 0)

    @cached_property
    def _farthest(self) -> np.ndarray:
        """Each pixel speaks for its neighbours too, as returns are lost at edges."""
        return ndimage.maximum_filter(np.nan_to_num(self.depth), 3)

    def is_hidden(self, points: np.ndarray) -> np.ndarray:
        """Which of (..., 3) points are behind something else, on a ray without a return, or out of the frame."""
        seen = self.camera.look_up(np.where(self.mask, np.inf, self.depth), points)
        return ~(seen > (1 - 2 * JUMP) * points[..., 2])

    def is_open(self, rays: np.ndarray, far: float) -> np.ndarray:
        """Which of (..., 3) rays may meet the object unseen, before the depth `far`."""
        ends = rays / rays[..., 2:] * far
        if self.floor is None:
            return self.is_hidden(ends)
        returns = ends / far * self.camera.look_up(self.depth, ends)[..., None]
        return self.is_hidden(ends) & (self.floor.clears(returns) | np.isnan(returns[..., 2]))

    def extent(self, seen: np.ndarray, up: np.ndarray) -> np.ndarray:
        """The object's `seen` (N, 3) points, and guesses at how far its hidden parts reach: aside, and to the floor."""
        up = up if self.floor is None else self.floor.normal
        height = np.ptp(seen @ up) if self.floor is None else self.floor.height(seen).max()
        across = unit(np.cross(up, seen.mean(0)))
        sides = [side for side in (across, -across) if self._goes_on(seen, side, 0.1 * height)]
        missing = max(WIDTH * height - np.ptp(seen @ across), 0.1 * height)
        points = np.vstack([seen, *(seen + side * missing / len(sides) for side in sides)])
        if self.floor is not None:
            feet = points - self.floor.height(points)[:, None] * up
            return np.vstack([points, feet[self.is_hidden(feet)]])
        drop = max(np.ptp(seen @ across) / WIDTH - height, 0.2 * height) * self._goes_on(seen, -up, 0.1 * height)
        return np.vstack([points, points - up * drop])

    def _goes_on(self, seen: np.ndarray, direction: np.ndarray, step: float) -> bool:
        """Whether the space just past the object's outermost points is hidden."""
        outermost = seen[seen @ direction >= np.quantile(seen @ direction, 0.95)]
        return bool(self.is_hidden(outermost + step * direction).mean() > 0.8)
