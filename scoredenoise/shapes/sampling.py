"""Drawing points from a mesh's surface."""

import numpy as np

from ..errors import InputError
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
    a, b, c = (mesh.vertices.take(corner.take(faces), axis=0) for corner in mesh.faces.T)
    along, across = np.sqrt(rng.random((count, 1))), rng.random((count, 1))
    return a + along * (b - a + across * (c - b)), faces
