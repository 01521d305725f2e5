"""Changes that suit any shape: warps, rounding, faceting and clean-up."""

import numpy as np
from manifold3d import Manifold, Mesh64
from scipy.ndimage import gaussian_filter

from ...jit import njit
from ..draws import Rng, chance, log_uniform, rotation, waves
from ..mesh import Mesh
from .clay import isosurface
from .solids import to_mesh


def largest_piece(mesh: Mesh) -> Mesh:
    """Drop loose crumbs and sealed cavities, and the vertices that no face uses."""
    faces = mesh.faces[mesh.pieces == np.bincount(mesh.pieces, mesh.face_areas).argmax()]
    used, corners = np.unique(faces, return_inverse=True)
    return Mesh(mesh.vertices[used], corners.reshape(faces.shape))


def bend(rng: Rng, mesh: Mesh) -> Mesh:
    """Warp space gently over the whole shape. Slopes stay well under 1, so no surface passes through another."""
    wavelength = rng.uniform(1.5, 4)
    shift = waves(rng, mesh.vertices, wavelength, 3) * wavelength * rng.uniform(0.01, 0.035)
    return Mesh(mesh.vertices + shift, mesh.faces)


def roughen(rng: Rng, mesh: Mesh) -> Mesh:
    """Warp space at several small scales, in patches: bumps, ripples and creases."""
    vertices, slope = mesh.vertices, log_uniform(rng, 0.006, 0.028)
    for wavelength in np.geomspace(0.7, log_uniform(rng, 0.09, 0.4), 3):
        grain = rotation(rng) * [1, 1, rng.uniform(0.15, 1)]
        shift = waves(rng, vertices @ grain, wavelength, 3)
        shift = 1.3 * np.abs(shift) if chance(rng, 0.35) else shift
        patches = (0.7 + 0.6 * waves(rng, vertices, 1.5)).clip(0, 1.3)
        vertices = vertices + shift * patches * wavelength * slope
    return Mesh(vertices, mesh.faces)


def facet(rng: Rng, mesh: Mesh) -> Mesh:
    """Decimate a closed mesh, as most stored models have been."""
    return to_mesh(_solid(mesh).simplify(log_uniform(rng, 0.001, 0.008)))


def subdivide(mesh: Mesh) -> Mesh:
    """Split a closed mesh's large faces, so that a warp can curve them."""
    return to_mesh(_solid(mesh).refine_to_length(0.06))


def cast(rng: Rng, mesh: Mesh) -> Mesh:
    """Round every edge of a closed mesh, as moulding or scanning does, by blurring its volume."""
    turn = rotation(rng)  # so that flat faces do not line up with the grid
    vertices = mesh.vertices @ turn.T
    thickness = 2 * _solid(mesh).volume() / mesh.area
    step, margin = np.cbrt(np.ptp(vertices, axis=0).prod() / 6e5), 5
    if thickness < 2.5 * step:
        return mesh
    low = vertices.min(axis=0) - margin * step
    crossings = np.zeros((np.ptp(vertices, axis=0) / step).astype(int) + 2 * margin, dtype=np.float32)
    _rasterise(crossings, ((vertices - low) / step)[mesh.faces])
    blur = rng.uniform(0.9, np.clip(thickness / step / 4, 1, 2.2))
    inside = gaussian_filter(crossings.cumsum(axis=2), blur, truncate=3)
    return isosurface(0.5 - inside).transformed(turn.T * step, turn.T @ low)


def _solid(mesh: Mesh) -> Manifold:
    return Manifold(Mesh64(mesh.vertices, mesh.faces.astype(np.uint64)))


@njit(nogil=True)
def _rasterise(crossings: np.ndarray, triangles: np.ndarray) -> None:
    """Add 1 where each column of cells enters the solid and -1 where it leaves, averaged over 4 x 4 rays a column."""
    for (ax, ay, az), (bx, by, bz), (cx, cy, cz) in triangles:
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0:
            continue
        for i in range(int(4 * min(ax, bx, cx) + 2.5), int(4 * max(ax, bx, cx) + 2.5)):
            for j in range(int(4 * min(ay, by, cy) + 2.5), int(4 * max(ay, by, cy) + 2.5)):
                x, y = (i - 1.5) / 4 - ax, (j - 1.5) / 4 - ay
                u, v = (x * (cy - ay) - y * (cx - ax)) / area, (y * (bx - ax) - x * (by - ay)) / area
                if u >= 0 and v >= 0 and u + v <= 1:
                    z = az + u * (bz - az) + v * (cz - az) + 0.5
                    k, weight = int(z), -np.sign(area) / 16
                    crossings[i // 4, j // 4, k] += weight * (k + 1 - z)
                    crossings[i // 4, j // 4, k + 1] += weight * (z - k)
