"""Cutting a scene into training patches."""

from dataclasses import dataclass

import numpy as np
import torch

from ..ops.graph import local_spacing
from ..ops.neighbours import search, spatial_order
from ..shapes.draws import Rng, chance, log_uniform

# The columns of a patch. Lengths are in units of its median spacing.
CLEAN, NORMAL, ERROR = slice(0, 3), slice(3, 6), slice(6, 9)
SPACING = 9
GAIN = 10
"""1 where fresh noise is added each time that the patch is drawn."""
CLEARANCE = 11
"""A stray's distance from the clean points; 0 for the others."""
COLUMNS = 12


@dataclass(frozen=True)
class Scene:
    """Clean points and how they are to be spoilt."""

    clean: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3), zero where the points are not on a surface
    noisy: np.ndarray | None = None  # (N, 3), row for row; without it, noise is drawn in training
    strays: bool = True  # whether some patches get strays
    interest: np.ndarray | None = None  # (N,): each point's chance of being a patch's centre, if not equal
    clearance: np.ndarray | None = None  # (N,): the CLEARANCE of the scene's own false returns, if it has any


def cut_patches(scene: Scene, size: int, rng: Rng) -> np.ndarray:
    """A few (size, COLUMNS) patches around random points of the scene, each in spatial order."""
    count = int(np.clip(len(scene.clean) // size + 1, 3, 5)) if len(scene.clean) >= size else 0
    return np.array([_cut(scene, size, rng) for _ in range(count)], np.float32).reshape(count, size, COLUMNS)


def _cut(scene: Scene, size: int, rng: Rng) -> np.ndarray:
    strays = max(1, int(size * log_uniform(rng, 0.002, 0.12))) if scene.strays and chance(rng, 0.12) else 0
    centre = rng.choice(scene.clean, p=scene.interest)
    offsets = scene.clean - centre
    rows = np.argpartition(np.einsum("ij,ij->i", offsets, offsets), size - strays - 1)[: size - strays]
    rows = rows[spatial_order(torch.from_numpy(offsets[rows])).numpy()]
    clean = torch.from_numpy(offsets[rows])
    spacing = local_spacing(search(clean, clean, 20))[0].numpy()
    unit = np.median(spacing)
    patch = np.zeros((len(rows), COLUMNS))
    patch[:, CLEAN], patch[:, NORMAL] = offsets[rows] / unit, scene.normals[rows]
    # Errors among sparse points count in absolute terms, so that far returns are not thrown about.
    patch[:, SPACING] = np.clip(spacing / unit, 0.25, 2)
    if scene.noisy is None:
        patch[:, GAIN] = 1
    else:
        patch[:, ERROR] = (scene.noisy[rows] - scene.clean[rows]) / unit
    if scene.clearance is not None:
        patch[:, CLEARANCE] = scene.clearance[rows]
    if strays:
        patch = np.concatenate([patch, _strays(patch, strays, rng)])
        patch = patch[spatial_order(torch.from_numpy(patch[:, CLEAN])).numpy()]
    return patch


def _strays(patch: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    """Points scattered around the patch, from just off its surface to far away."""
    strays = np.zeros((count, COLUMNS))
    reach = log_uniform(rng, 4, 60) if chance(rng, 0.75) else log_uniform(rng, 60, 3000)
    strays[:, CLEAN] = rng.choice(patch[:, CLEAN], count) + rng.uniform(-reach, reach, (count, 3))
    found = search(torch.from_numpy(patch[:, CLEAN]), torch.from_numpy(strays[:, CLEAN]), 1)
    strays[:, SPACING] = patch[found.rows[:, 0].numpy(), SPACING]
    strays[:, CLEARANCE] = found.distance[:, 0].numpy() + 1e-6
    return strays
