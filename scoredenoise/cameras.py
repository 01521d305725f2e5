"""Pinhole cameras and poses, in OpenCV's convention.

A camera looks along its +z, with x to the right and y down. Depth is z, not range. Pixel (u, v) is column u and row v,
with its centre at whole numbers. A pose is a (4, 4) matrix from the camera's frame to the world's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError


@dataclass(frozen=True)
class Pinhole:
    """An image's size, focal lengths and principal point, all in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not np.isfinite([self.fx, self.fy, self.cx, self.cy]).all() or self.fx == 0 or self.fy == 0:
            raise InputError("camera intrinsics must be finite, with focal lengths that are not zero")

    @classmethod
    def from_fov(cls, width: int, height: int, degrees: float) -> Pinhole:
        """Square pixels, centred, with this horizontal field of view."""
        focal = float(width / 2 / np.tan(np.radians(degrees) / 2))
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_matrix(cls, matrix: ArrayLike, width: int, height: int) -> Pinhole:
        """From K = [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]."""
        k = np.asarray(matrix, dtype=np.float64)
        if k.shape != (3, 3) or not np.allclose([k[0, 1], k[1, 0], *k[2]], [0, 0, 0, 0, 1]):
            raise InputError("camera intrinsics must be the 3 x 3 matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        return cls(width, height, float(k[0, 0]), float(k[1, 1]), float(k[0, 2]), float(k[1, 2]))

    @property
    def matrix(self) -> np.ndarray:
        """K, (3, 3)."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=np.float64)

    def rays(self) -> np.ndarray:
        """The point at depth 1 behind each pixel, (H, W, 3)."""
        rays = np.ones((self.height, self.width, 3))
        rays[..., 0] = (np.arange(self.width) - self.cx) / self.fx
        rays[..., 1] = (np.arange(self.height)[:, None] - self.cy) / self.fy
        return rays

    def back_project(self, depth: np.ndarray) -> np.ndarray:
        """Depths (..., H, W) to points (..., H, W, 3) in the camera's frame."""
        return depth[..., None] * self.rays()

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) in the camera's frame to pixels (..., 2) as (u, v); NaN for those not in front of it."""
        depth = np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        return points[..., :2] / depth * [self.fx, self.fy] + [self.cx, self.cy]

    def look_up(self, image: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The value of `image` (H, W) at the pixel of each of (..., 3) points; NaN for those out of the frame."""
        pixels = np.nan_to_num(self.project(points), nan=-1).round().clip(-1, (self.width, self.height)).astype(int)
        return np.pad(image, 1, constant_values=np.nan)[pixels[..., 1] + 1, pixels[..., 0] + 1]


def look_at(eye: ArrayLike, target: ArrayLike = (0, 0, 0), up: ArrayLike = (0, 1, 0)) -> np.ndarray:
    """The pose of a camera at `eye` that faces `target`. If it looks along `up`, another axis is taken as up."""
    forward = np.asarray(target, dtype=np.float64) - np.asarray(eye)
    if not forward.any():
        raise InputError("a camera cannot look at its own position")
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, np.asarray(up))
    if np.linalg.norm(right) < 1e-6:
        right = np.cross(forward, np.eye(3)[np.abs(forward).argmin()])
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, np.asarray(eye)])
    return pose


def to_world(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Points (..., 3) from the camera's frame to the world's."""
    return points @ pose[:3, :3].T + pose[:3, 3]


def to_camera(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Points (..., 3) from the world's frame to the camera's."""
    return (points - pose[:3, 3]) @ pose[:3, :3]
