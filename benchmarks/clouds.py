"""The synthetic clouds that the speed benchmarks share."""

import numpy as np

from scoredenoise.cameras import Pinhole


def noisy_torus(count, seed=0, spacings=1.0):
    """Random points on a torus, with Gaussian noise of this many spacings."""
    rng = np.random.default_rng(seed)
    around, across = rng.uniform(0, 2 * np.pi, (2, count))
    radius = 1 + 0.35 * np.cos(across)
    clean = np.column_stack([radius * np.cos(around), radius * np.sin(around), 0.35 * np.sin(across)])
    return rng.normal(clean, spacings * np.sqrt(4 * np.pi**2 * 0.35 / count)).astype(np.float32)


def depth_frame(seed=0):
    """(480, 640, 3) points of a wavy wall, with noise along the rays."""
    rows, columns = np.mgrid[:480, :640]
    depth = (
        2 + 0.2 * np.sin(columns / 60) * np.cos(rows / 80) + np.random.default_rng(seed).normal(0, 0.005, rows.shape)
    )
    return Pinhole.from_fov(640, 480, 60).back_project(depth).astype(np.float32)
