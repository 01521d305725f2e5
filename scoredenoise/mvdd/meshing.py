"""From a shape to a closed mesh: the surface that a small ball leaves when it rolls over the points."""

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from ..cameras import to_world
from ..errors import InputError
from ..shapes.mesh import Mesh
from .fusion import sightings
from .shape import Shape
from .views import Views

BALL, SKIN, VOXEL = 1.4, 0.25, 0.45
"""In pixels of the maps: the ball's radius, how far outside the points the surface runs, and the grid's step."""
REACH = 1.3
"""Measured points farther than this from the rig's centre, in its radii, are strays."""
CRUMB = 0.003
"""Pieces with less than this share of the volume are dropped."""


def to_mesh(shape: Shape) -> Mesh:
    """A closed mesh with its faces turned outwards, in the frame of the shape's points."""
    pixel = 2 / min(shape.maps.shape[-1], 96)
    ball, skin, voxel = (pixel * length for length in (BALL, SKIN, VOXEL))
    points = to_world(shape.points, np.linalg.inv(shape.frame))
    points = points[np.linalg.norm(points, axis=1) < REACH]
    if not len(points):
        raise InputError("the shape has no points to make a mesh of")
    points = _averaged(points, pixel)
    corner = points.min(0) - ball - 2 * voxel
    counts = (np.ptp(points, axis=0) + 2 * ball) // voxel + 6
    grid = corner + voxel * np.moveaxis(np.indices(counts.astype(int).tolist()), 0, -1)

    # Grow the points by the ball, fill what that encloses, and shrink it again.
    grown = ball - _distance(grid, points, 2 * ball)
    grown[ndimage.binary_fill_holes((grown > 0) | _inside(grid, shape, ball)) & (grown <= 0)] = ball
    centres = corner + voxel * marching_cubes(np.pad(grown, 1, constant_values=-ball), 0)[0] - voxel
    field = np.full(grown.shape, -ball)
    field[grown > 0] = _distance(grid[grown > 0], centres, 2 * ball) - ball + skin

    labels = ndimage.label(field > 0)[0]
    sizes = np.bincount(labels.ravel())
    solid = ndimage.binary_fill_holes((labels > 0) & (sizes[labels] >= CRUMB * sizes[1:].sum()))
    # A value near zero would give triangles with no area.
    field = np.where(solid, field.clip(0.05 * voxel), np.where(field > 0, -voxel, field.clip(None, -0.05 * voxel)))
    vertices, faces = marching_cubes(field, 0, gradient_direction="ascent")[:2]
    mirrored = np.linalg.det(shape.frame) < 0
    return Mesh(to_world(corner + voxel * vertices.astype(float), shape.frame), faces[:, ::-1] if mirrored else faces)


def _averaged(points: np.ndarray, radius: float) -> np.ndarray:
    """Thinned to the means of small cells, and each then moved onto the plane of its neighbours within `radius`."""
    _, cell, counts = np.unique(points // (radius / 2) @ [1, 1e4, 1e8], return_inverse=True, return_counts=True)
    points = np.column_stack([np.bincount(cell, values) for values in points.T]) / counts[:, None]
    distance, rows = KDTree(points).query(points, range(1, min(16, len(points)) + 1))
    weights = (distance < 1.2 * radius)[..., None]
    centres = (points[rows] * weights).sum(1) / weights.sum(1)
    offsets = (points[rows] - centres[:, None]) * weights
    normals = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1][..., 0]
    return points - normals * np.sum((points - centres) * normals, 1, keepdims=True)


def _distance(places: np.ndarray, points: np.ndarray, most: float) -> np.ndarray:
    return KDTree(points).query(places, distance_upper_bound=most, workers=-1)[0].clip(None, most)


def _inside(grid: np.ndarray, shape: Shape, depth: float) -> np.ndarray:
    """Which of (..., 3) places every view has at least `depth` behind its surface."""
    maps, views = torch.tensor(shape.maps[None]).float(), Views.of([shape.rig], torch.device("cpu"))
    slices = (sightings(torch.tensor(places).float().view(1, 1, -1, 3), maps, views) for places in grid)
    return torch.cat([(seen.smooth & (seen.gap < -depth)).all(1) for seen in slices]).view(grid.shape[:3]).numpy()
