"""Drawing points from a mesh's surface."""

import numpy as np

from ..errors import InputError
from ..jit import njit
from .darts import throw_darts
from .mesh import Mesh
from .thinning import eliminate

METHODS = ("poisson", "dart", "random")
CANDIDATES = {"poisson": 6, "dart": 16, "random": 1}  # random points drawn for each one that is kept


def sample_surface(
    mesh: Mesh, count: int, rng: np.random.Generator, method: str = "poisson"
) -> tuple[np.ndarray, np.ndarray]:
    """Exactly `count` points (N, 3) in random order, and the unit normals (N, 3) of their faces.

    With spacing = sqrt(area / count), a point's nearest neighbour is at 0.86 ± 0.06 spacings for "poisson" (weighted
    sample elimination), 0.84 ± 0.07 for "dart" (dart throwing) and 0.50 ± 0.26 for "random" (independent points).
    """
    if method not in METHODS:
        raise InputError(f"unknown sampling method '{method}': choose from {', '.join(METHODS)}")
    if count < 1:
        raise InputError(f"cannot sample {count} points: the least is 1")
    if mesh.area == 0:
        raise InputError("the mesh has no area to sample")
    points, faces = _scatter(mesh, CANDIDATES[method] * count, rng)
    spacing = np.sqrt(mesh.area / count)
    if method == "poisson":
        kept = eliminate(points / spacing, count)
    elif method == "dart":
        turns = rng.permutation(len(points))
        kept = turns[throw_darts(points[turns] / spacing, count)]
    else:
        kept = np.arange(count)
    kept = rng.permutation(kept)
    return points[kept], mesh.face_normals[faces[kept]]


def _scatter(mesh: Mesh, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Independent uniform points, grouped by face, and the face of each."""
    usable = np.flatnonzero(mesh.face_areas)
    faces = np.repeat(usable, rng.multinomial(count, mesh.face_areas[usable] / mesh.area))
    points = np.empty((count, 3))
    _place(mesh.vertices, mesh.faces, faces, rng.random((2, count)), points)
    return points, faces


@njit(nogil=True)
def _place(vertices: np.ndarray, corners: np.ndarray, faces: np.ndarray, draws: np.ndarray, points: np.ndarray) -> None:
    for i, face in enumerate(faces):
        a, b, c = vertices[corners[face, 0]], vertices[corners[face, 1]], vertices[corners[face, 2]]
        along, across = np.sqrt(draws[0, i]), draws[1, i]
        for axis in range(3):
            points[i, axis] = a[axis] + along * (b[axis] - a[axis] + across * (c[axis] - b[axis]))
