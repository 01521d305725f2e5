"""The clouds that the speed benchmarks share."""

import numpy as np

from scoredenoise import Cloud
from scoredenoise.cameras import Pinhole, look_at
from scoredenoise.shapes.families import random_member
from scoredenoise.shapes.raycast import RayCaster
from scoredenoise.shapes.scanner import sweeps


def _torus(around, across):
    radius = 1 + 0.35 * np.cos(across)
    return np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.35 * np.sin(across)])


def torus_mesh(side=150):
    """The same torus, as a `Cloud` with faces."""
    grid = np.arange(side**2).reshape(side, side)
    a, b, c, d = (np.roll(grid, shift, (0, 1)).ravel() for shift in ((0, 0), (1, 0), (1, 1), (0, 1)))
    return Cloud(_torus(*np.divmod(a, side) * np.array(2 * np.pi / side)), faces=np.c_[a, b, c, a, c, d].reshape(-1, 3))


def noisy_torus(count, seed=0, spacings=1.0):
    """Random points on a torus, with Gaussian noise of this many spacings."""
    rng = np.random.default_rng(seed)
    clean = _torus(*rng.uniform(0, 2 * np.pi, (2, count)))
    return rng.normal(clean, spacings * np.sqrt(4 * np.pi**2 * 0.35 / count)).astype(np.float32)


def depth_frame(seed=0):
    """(480, 640, 3) points of a wavy wall, with noise along the rays."""
    rows, columns = np.mgrid[:480, :640]
    depth = (
        2 + 0.2 * np.sin(columns / 60) * np.cos(rows / 80) + np.random.default_rng(seed).normal(0, 0.005, rows.shape)
    )
    return Pinhole.from_fov(640, 480, 60).back_project(depth).astype(np.float32)


def chair_depth():
    """A (480, 640) depth image of a chair, with 0 around it, and its camera."""
    camera, chair = Pinhole.from_fov(640, 480, 60), random_member("chair", np.random.default_rng(0))
    sweep = sweeps.image(camera, look_at((1.5, 1.2, 2.5), (0, 0, 0), (0, 1, 0)))
    return np.nan_to_num(RayCaster(chair).cast(sweep.origins, sweep.directions).distance, posinf=0), camera


def resized(scan, count):
    """`count` points of a scan, in its own order: those around its middle, or copies of it side by side."""
    scan = scan[np.isfinite(scan).all(1) & scan.any(1)]
    scan = scan - np.median(scan, axis=0)
    if count <= len(scan):
        return scan[np.sort(np.linalg.norm(scan, axis=1).argsort()[:count])].astype(np.float32)
    copies = -(-count // len(scan))
    places = np.column_stack([*np.divmod(np.arange(copies), int(copies**0.5)), np.zeros(copies)]) * np.ptp(scan, axis=0)
    return (places[:, None] + scan).reshape(-1, 3)[:count].astype(np.float32)
