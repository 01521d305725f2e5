"""The eight cameras of a shape, and how their depths are stored. Lengths are in bounding radii of the shape.

Sizes, here and throughout the package: B shapes, V views, S pixels a side, C channels.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..cameras import Pinhole, look_at
from ..shapes.mesh import bounding_sphere, unit

VIEWS = 8
DISTANCE = 2 * np.sqrt(3)
"""The paper's radius of sqrt(3), for a shape whose bounding box has a diagonal of 1."""

# A map's value is OFFSET - SLOPE * (depth - the camera's distance): near is high, and the background is lowest.
OFFSET, SLOPE, BACKGROUND = 0.25, 0.65, -1.0
FARTHEST, THRESHOLD = -0.55, -0.7

MARGIN = 1.12
"""The rig's radius over that of the points that one camera sees, which leaves room for the hidden side."""
NEAREST = 1.2
"""The first camera is at least this far from the centre, since its view must hold the unit sphere."""


@dataclass(frozen=True, eq=False)
class Rig:
    """Cameras that face the origin, each with the unit sphere just filling its frame."""

    poses: np.ndarray  # (V, 4, 4) camera to world

    @property
    def distances(self) -> np.ndarray:
        """(V,)"""
        return np.linalg.norm(self.poses[:, :3, 3], axis=1)

    def cameras(self, size: int) -> list[Pinhole]:
        return [Pinhole.from_fov(size, size, 2 * np.degrees(np.arcsin(1 / d))) for d in self.distances]

    def neighbours(self, count: int) -> np.ndarray:
        """Each view's nearest others by angle, (V, count)."""
        axes = self.poses[:, :3, 2]
        return np.argsort(-(axes @ axes.T).round(6), axis=1, kind="stable")[:, 1 : count + 1]

    def encode(self, depths: np.ndarray) -> np.ndarray:
        """Depths (V, S, S), not finite for a miss, to maps in [-1, 1]."""
        values = np.clip(OFFSET - SLOPE * (depths - self.distances[:, None, None]), FARTHEST, 1)
        return np.where(np.isfinite(depths), values, BACKGROUND).astype(np.float32)

    def decode(self, maps: np.ndarray) -> np.ndarray:
        """Maps (V, S, S) to depths, NaN for the background."""
        return np.where(maps > THRESHOLD, (OFFSET - maps) / SLOPE + self.distances[:, None, None], np.nan)


@cache
def fixed_rig() -> Rig:
    """Four azimuths at an elevation of 30 degrees, and the same four at -10."""
    elevation, azimuth = np.radians(np.repeat([30, -10], 4)), np.radians(np.tile([45, 135, 225, 315], 2))
    return Rig(np.stack([look_at(DISTANCE * eye) for eye in direction(elevation, azimuth).T]))


def cube_rig(distance: float = DISTANCE) -> Rig:
    """The cube of a first camera on the z axis. That camera alone is at `distance`, so that it can be a real one."""
    eyes = cube_vertices(np.array([0, 0, DISTANCE]))
    eyes[0, 2] = distance
    return Rig(np.stack([look_at(eye) for eye in eyes]))


def direction(elevation: np.ndarray | float, azimuth: np.ndarray | float) -> np.ndarray:
    """Unit vectors (3, ...) at these angles in radians, with y up and an azimuth of 0 on the z axis."""
    return np.array([np.cos(elevation) * np.sin(azimuth), np.sin(elevation), np.cos(elevation) * np.cos(azimuth)])


def cube_vertices(a: np.ndarray) -> np.ndarray:
    """The vertices A to H, (8, 3), of the cube about the origin whose section ABCD is upright (equation 7)."""
    normal = unit([a[2], 0, -a[0]]) if a[0] or a[2] else np.array([1.0, 0, 0])
    angle = 2 * np.arctan(np.sqrt(2))
    b = a * np.cos(angle) - np.cross(normal, a) * np.sin(angle)  # equation 8, for an axis at right angles to a
    c, d = -a, -b
    half = unit(np.cross(b - a, d - a)) * np.linalg.norm(b - a) / 2
    return np.array([a, b, c, d, (a + b) / 2 + half, (a + b) / 2 - half, (c + d) / 2 + half, (c + d) / 2 - half])


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the cube rig stands in a real camera's frame, so that its first view is that camera, turned and zoomed."""

    centre: np.ndarray  # (3,) in the camera's units
    radius: float
    up: tuple[float, float, float] = (0, -1, 0)

    @classmethod
    def around(cls, seen: np.ndarray) -> Placement:
        """From the points (N, 3) that the camera sees. Training places the rig in the same way."""
        centre, radius = bounding_sphere(seen)
        return cls(centre, min(MARGIN * radius, float(np.linalg.norm(centre)) / NEAREST))

    @cached_property
    def rig(self) -> Rig:
        return cube_rig(float(np.linalg.norm(self.centre)) / self.radius)

    @property
    def matrix(self) -> np.ndarray:
        """The similarity (4, 4) from the rig's frame to the camera's."""
        scale = np.diag([self.radius] * 3 + [1])
        return look_at((0, 0, 0), self.centre, self.up) @ scale @ np.linalg.inv(self.rig.poses[0])
