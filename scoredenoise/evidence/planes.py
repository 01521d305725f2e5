"""Planes through small groups of points."""

from typing import NamedTuple

import numpy as np


class Planes(NamedTuple):
    centres: np.ndarray  # (P, 3)
    normals: np.ndarray  # (P, 3), unoriented
    spreads: np.ndarray  # (P, 3) standard deviations, ascending: the first is along the normal


def fit_planes(groups: np.ndarray) -> Planes:
    """The least-squares plane of each of (P, K, 3) groups."""
    centres = groups.mean(axis=1)
    local = groups - centres[:, None]
    variances, axes = np.linalg.eigh(local.swapaxes(1, 2) @ local / groups.shape[1])
    return Planes(centres, axes[..., 0], np.sqrt(variances.clip(0)))
