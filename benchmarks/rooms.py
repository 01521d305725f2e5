"""Depth frames of a chair that stands on a floor, partly behind a box, in metres."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

from scoredenoise.cameras import Pinhole, look_at
from scoredenoise.mvdd.rigs import direction
from scoredenoise.shapes.families import random_member
from scoredenoise.shapes.families.parts import slab
from scoredenoise.shapes.mesh import Mesh, concatenate
from scoredenoise.shapes.raycast import RayCaster

CAMERA = Pinhole(640, 480, 585, 585, 319.5, 239.5)
HIDDEN = 0.3, 0.5
BASELINE, SUBPIXELS = 0.075, 8
"""Of a structured-light camera, which rounds each disparity to an eighth of a pixel."""


class Room(NamedTuple):
    chair: Mesh  # with y up, and the floor at y = 0
    box: Mesh
    pose: np.ndarray
    depth: np.ndarray  # (H, W) as measured; 0 without a return
    mask: np.ndarray  # (H, W) the chair's pixels
    exact: np.ndarray  # (H, W) the true depths


def room(index, seed=1):
    """No training shape has a seed above 0. In two rooms of three the box is low, and else it hides one side."""
    rng = np.random.default_rng([seed, 3, index])
    chair = random_member("chair", rng)
    scale = rng.uniform(0.55, 0.65)
    chair = chair.transformed(scale * np.eye(3), (0, -scale * chair.vertices[:, 1].min(), 0))
    centre, wanted = chair.bounding_sphere[0], rng.uniform(*HIDDEN)
    azimuth, distance = rng.uniform(0, 2 * np.pi), rng.uniform(1.9, 3)
    pose = look_at(centre + distance * direction(np.radians(rng.uniform(10, 35)), azimuth), rng.normal(centre, 0.05))
    turn = look_at((0, 0, 0), direction(0, azimuth))[:3, :3] @ np.diag([-1, -1, 1])
    wall = slab(0, 3, (6, 0.1), z=-rng.uniform(1, 2.5)).transformed(turn)
    alone = RayCaster(chair).depth(CAMERA, pose)
    behind = np.minimum(alone, RayCaster(concatenate([slab(-0.1, 0, (6, 6)), wall])).depth(CAMERA, pose))
    side, low, high = rng.choice([-1, 1]), 0.0, 1.6
    for _ in range(12):
        size = (low + high) / 2
        height, x = (size, 0) if index % 3 else (1.5, side * (1.4 - size))
        box = slab(0, height, (0.6, 0.12), x=x, z=scale + 0.15).transformed(turn)
        exact = np.minimum(behind, RayCaster(box).depth(CAMERA, pose))
        mask = np.isfinite(alone) & (exact == alone)
        low, high = (size, high) if 1 - mask.sum() / np.isfinite(alone).sum() < wanted else (low, size)
    return Room(chair, box, pose, measured(exact, rng), mask, exact)


def measured(exact, rng):
    """Speckle that neighbours share, terraces, and no return from a tenth of the pixels at an edge."""
    disparity = SUBPIXELS * CAMERA.fx * BASELINE / exact
    speckle = gaussian_filter(rng.normal(size=exact.shape), 1.5)
    steps = np.round(disparity + 0.4 * speckle / speckle.std())
    lost = (np.hypot(*np.gradient(disparity)) > 2) & (rng.random(exact.shape) < 0.1)
    return np.where((steps > 20) & ~lost, np.round(SUBPIXELS * CAMERA.fx * BASELINE / np.maximum(steps, 1), 3), 0)
