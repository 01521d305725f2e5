"""Triangle meshes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..errors import InputError


def bounding_sphere(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The middle of the bounding box of `points` (N, 3), and the distance from there to the farthest one."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, float(np.linalg.norm(points - centre, axis=1).max())


def unit(vectors: ArrayLike) -> np.ndarray:
    """`vectors` (..., 3) scaled to length 1. Zero stays zero."""
    length = np.linalg.norm(np.asarray(vectors), axis=-1, keepdims=True)
    return np.asarray(vectors) / np.where(length > 0, length, 1.0)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Float64 `vertices` (V, 3), and int64 `faces` (F, 3) that run anticlockwise seen from outside."""

    vertices: np.ndarray
    faces: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", np.ascontiguousarray(self.vertices, dtype=np.float64))
        object.__setattr__(self, "faces", np.ascontiguousarray(self.faces, dtype=np.int64))
        if self.vertices.shape[1:] != (3,) or self.faces.shape[1:] != (3,):
            raise InputError(f"a mesh takes (V, 3) and (F, 3) arrays, not {self.vertices.shape} and {self.faces.shape}")
        if len(self.faces) == 0:
            raise InputError("the mesh has no faces")
        if self.faces.min() < 0 or self.faces.max() >= len(self.vertices):
            raise InputError(f"a face names a vertex outside the mesh's {len(self.vertices)}")
        if not np.isfinite(self.vertices).all():
            raise InputError("the mesh has a vertex that is not finite")

    @property
    def triangles(self) -> np.ndarray:
        """The corners of each face, (F, 3, 3)."""
        return self.vertices[self.faces]

    @cached_property
    def _area_vectors(self) -> np.ndarray:
        a, b, c = self.triangles.transpose(1, 0, 2)
        return np.cross(b - a, c - a) / 2

    @cached_property
    def face_areas(self) -> np.ndarray:
        """(F,)"""
        return np.linalg.norm(self._area_vectors, axis=1)

    @cached_property
    def face_normals(self) -> np.ndarray:
        """Unit vectors (F, 3); zero for a face with no area."""
        return unit(self._area_vectors)

    @cached_property
    def pieces(self) -> np.ndarray:
        """(F,) the number of the connected piece that each face belongs to."""
        corners, count = self.faces.T, len(self.vertices)
        links = coo_array((np.ones(corners[1:].size), (np.tile(corners[0], 2), corners[1:].ravel())), (count, count))
        return connected_components(links, directed=False)[1][corners[0]]

    @property
    def area(self) -> float:
        return float(self.face_areas.sum())

    @property
    def bounding_sphere(self) -> tuple[np.ndarray, float]:
        """Of the vertices that faces use."""
        used = np.zeros(len(self.vertices), dtype=bool)
        used[self.faces] = True
        return bounding_sphere(self.vertices[used])

    def normalised(self) -> Mesh:
        """Centred on the origin, with a bounding radius of 1."""
        centre, radius = self.bounding_sphere
        if radius == 0:
            raise InputError("the mesh has no extent: all of its vertices are in one place")
        return Mesh((self.vertices - centre) / radius, self.faces)

    def transformed(self, matrix: np.ndarray, offset: ArrayLike = 0.0) -> Mesh:
        """Each vertex v moved to `matrix` (3, 3) @ v + `offset`."""
        faces = self.faces if np.linalg.det(matrix) >= 0 else self.faces[:, ::-1]
        return Mesh(self.vertices @ matrix.T + np.asarray(offset), faces)


def concatenate(meshes: Iterable[Mesh]) -> Mesh:
    """All faces of all meshes, with no boolean operation: where they overlap, inner faces remain."""
    parts = list(meshes)
    starts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
    faces = [part.faces + start for part, start in zip(parts, starts, strict=True)]
    return Mesh(np.concatenate([part.vertices for part in parts]), np.concatenate(faces))
