"""Rendering a mesh into the maps of either rig."""

import numpy as np

from ..cameras import look_at
from ..shapes.mesh import Mesh
from ..shapes.raycast import RayCaster
from .rigs import Placement, Rig, cube_rig, direction, fixed_rig


def render(caster: RayCaster, rig: Rig, size: int, frame: np.ndarray | None = None) -> np.ndarray:
    """Maps (V, S, S). `frame` (4, 4) is the similarity from the rig's frame to the mesh's, if they differ."""
    poses = rig.poses if frame is None else frame @ rig.poses
    return rig.encode(np.stack([caster.depth(*view) for view in zip(rig.cameras(size), poses, strict=True)]))


def random_viewpoint(rng: np.random.Generator) -> np.ndarray:
    """The pose of a camera near a shape of radius 1: mostly upright and from above, as people hold one."""
    anywhere = rng.random() < 0.1
    elevation = np.arcsin(rng.uniform(-1, 1)) if anywhere else np.radians(rng.triangular(-20, 25, 70))
    eye = direction(elevation, rng.uniform(0, 2 * np.pi)) / rng.uniform(0.08, 0.58)
    roll = rng.normal(0, 0.35 if anywhere else 0.06)
    turn = np.eye(4)
    turn[:2, :2] = [[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]
    return look_at(eye) @ turn


def render_example(mesh: Mesh, size: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Maps (2, V, S, S) of a normalised mesh from the fixed rig and a random cube, and the cube's first distance."""
    caster, pose = RayCaster(mesh), random_viewpoint(rng)
    distance = float(np.linalg.norm(pose[:3, 3]))
    camera = cube_rig(distance).cameras(96)[0]
    depth = caster.depth(camera, pose)
    hit = np.isfinite(depth)
    if hit.sum() < 20:  # a sheet seen edge on
        cube, frame = cube_rig(), pose @ np.linalg.inv(cube_rig(distance).poses[0])
    else:
        exact = Placement.around(camera.rays()[hit] * depth[hit, None])
        placement = Placement(exact.centre + rng.normal(0, 0.01, 3), exact.radius * rng.uniform(0.99, 1.04))
        cube, frame = placement.rig, pose @ placement.matrix
    return np.stack([render(caster, fixed_rig(), size), render(caster, cube, size, frame)]), float(cube.distances[0])
