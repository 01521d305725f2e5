"""The large planes of a depth frame, and the one that an object stands on. Points are in the camera's frame."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..shapes.mesh import unit

TOLERANCE = 0.008
"""A point is on a plane within this share of its depth."""
SAMPLES, TRIALS, MOST_PLANES = 80, 200, 8
"""Samples across the image's shorter side; planes tried for each that is found."""
LEAST_SHARE = 0.01
"""Of the image, for a plane."""
BACKDROP = 2.0
"""A plane this many times as wide as an object is no part of it."""


class Plane(NamedTuple):
    normal: np.ndarray  # (3,) towards the camera's side
    offset: float  # the camera's height over it

    def height(self, points: np.ndarray) -> np.ndarray:
        return points @ self.normal + self.offset

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.abs(self.height(points)) < TOLERANCE * points[..., 2]

    def clears(self, points: np.ndarray) -> np.ndarray:
        """Which points are plainly over it, although a camera bends a floor a little."""
        return self.height(points) > 1.5 * TOLERANCE * points[..., 2]

    def is_level(self, up: np.ndarray) -> bool:
        """Whether it can be a floor, for a camera that is held upright and looks down by up to about 70 degrees."""
        return bool(self.normal @ up > 0.35 and abs(self.normal[0]) < 0.5)


def find_planes(points: np.ndarray) -> list[tuple[Plane, np.ndarray]]:
    """The planes of (H, W, 3) `points`, NaN where there is none, once for each unbroken stretch (H, W)."""
    step, rng = max(1, min(points.shape[:2]) // SAMPLES), np.random.default_rng(0)
    grid = points[::step, ::step]
    normals = unit(np.cross(*(np.roll(grid, 1, axis) - np.roll(grid, -1, axis) for axis in (0, 1))))
    normals *= -np.sign(np.sum(normals * grid, -1, keepdims=True))
    left, planes = np.isfinite(normals).all(-1), []

    def members(plane: Plane) -> np.ndarray:
        return left & plane.holds(grid) & (normals @ plane.normal > 0.8)

    for _ in range(MOST_PLANES):
        if not left.any():
            break
        seeds = rng.choice(np.stack([normals[left], grid[left]], 1), TRIALS)
        plane = max((Plane(normal, -normal @ point) for normal, point in seeds), key=lambda each: members(each).sum())
        for _ in range(5):
            if (found := members(plane)).sum() < 3:
                break
            plane = _fitted(grid[found])
        if found.mean() < LEAST_SHARE:
            break
        left &= ~found
        stretches, count = ndimage.label(ndimage.binary_opening(found, np.ones((2, 2))))
        for number in range(1, count + 1):
            wide = ndimage.maximum_filter(stretches == number, 7).repeat(step, 0).repeat(step, 1)
            if np.mean(stretches == number) > LEAST_SHARE / 4:
                planes.append((plane, wide[: len(points), : points.shape[1]] & plane.holds(points)))
    return planes


def _fitted(points: np.ndarray) -> Plane:
    """Inverse depth is linear across a plane, and has about the same noise everywhere."""
    slope = np.linalg.lstsq(points / points[:, 2:], 1 / points[:, 2])[0]
    return Plane(-unit(slope), float(1 / np.linalg.norm(slope)))


def width(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.ptp(np.quantile(points, [0.01, 0.99], axis=0), axis=0)))


def support_of(thing: np.ndarray, others: np.ndarray, up: np.ndarray) -> Plane | None:
    """The highest level plane of `others` (H, W, 3) that is under `thing` (N, 3), and is not seen through there.

    One that is not the lowest must be far wider than the thing, which the seat of the next chair is not.
    """
    middle, rest = np.median(thing, axis=0), others[np.isfinite(others[..., 2])]
    reach = np.quantile(np.linalg.norm(thing - middle, axis=1), 0.95)

    def carries(plane: Plane) -> bool:
        if np.quantile(plane.height(thing), 0.05) < -TOLERANCE * middle[2]:
            return False
        falling = rest[rest @ plane.normal < 0]
        crossings = falling * (-plane.offset / (falling @ plane.normal))[:, None]
        near = falling[np.linalg.norm(crossings - middle + plane.height(middle) * plane.normal, axis=1) < reach]
        on = plane.holds(near)
        return bool(on.sum() >= np.sum(~on & (plane.height(near) < 0)))

    level = [(plane, pixels) for plane, pixels in find_planes(others) if plane.is_level(up) and carries(plane)]
    level.sort(key=lambda pair: pair[0].height(middle))
    wide = (plane for plane, pixels in level if width(others[pixels]) > BACKDROP * width(thing))
    return next(wide, level[-1][0]) if level else None
