"""Casting rays at a mesh, with Embree."""

from dataclasses import dataclass

import numpy as np

from ..cameras import Pinhole
from ..extras import require
from .mesh import Mesh


@dataclass(frozen=True)
class Hits:
    """What each ray met first."""

    distance: np.ndarray  # (...,) in lengths of the ray's direction; infinite for a miss
    normals: np.ndarray  # (..., 3) unit, facing the ray's origin; zero for a miss
    faces: np.ndarray  # (...,) of the mesh


class RayCaster:
    """Builds a mesh's search structure once, for any number of casts."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        # Embree works in float32, so it gets coordinates near the origin and near 1.
        self._centre, self._radius = mesh.bounding_sphere
        self._scene = require("embreex.rtcore_scene", "scanner").EmbreeScene(robust=True)
        require("embreex.mesh_construction", "scanner").TriangleMesh(
            scene=self._scene,
            vertices=mesh.normalised().vertices.astype(np.float32),
            indices=mesh.faces.astype(np.int32),
        )

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        """Follow `directions` (..., 3) from `origins` (3,) or (..., 3)."""
        starts = np.broadcast_to(origins, directions.shape).reshape(-1, 3)
        rays = directions.reshape(-1, 3)
        face = self._scene.run(((starts - self._centre) / self._radius).astype(np.float32), rays.astype(np.float32))
        normals = self._mesh.face_normals[face]
        slope = np.einsum("ij,ij->i", normals, rays)
        hit = (face >= 0) & (slope != 0)
        # Embree picks the face; the distance to that face's plane is taken again in float64.
        height = np.einsum("ij,ij->i", normals, self._mesh.vertices[self._mesh.faces[face, 0]] - starts)
        distance = np.divide(height, slope, out=np.full(len(rays), np.inf), where=hit)
        normals *= (-np.sign(slope) * hit)[:, None]
        shape = directions.shape[:-1]
        return Hits(distance.reshape(shape), normals.reshape(directions.shape), face.reshape(shape))

    def view(self, camera: Pinhole, pose: np.ndarray) -> Hits:
        """One hit a pixel, (H, W), whose distance is its depth."""
        return self.cast(pose[:3, 3], camera.rays() @ pose[:3, :3].T)

    def depth(self, camera: Pinhole, pose: np.ndarray) -> np.ndarray:
        """The depth image (H, W) from a camera at `pose`; infinite where a pixel sees nothing."""
        return self.view(camera, pose).distance
