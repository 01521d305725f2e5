"""Exact distances between a cloud and a mesh."""

import numpy as np
from igl import point_mesh_squared_distance
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from ..jit import njit
from ..shapes.mesh import Mesh
from .clouds import as_points, check_units, distinct, in_spatial_order

LEAF = 8  # points in a leaf of the ball tree

Vector = tuple[float, float, float]


def surface_squared(points: ArrayLike, mesh: Mesh) -> np.ndarray:
    """The squared distance (N,) from each point to the mesh."""
    check_units(points := as_points(points), mesh.vertices)
    centre = mesh.bounding_sphere[0]
    return in_spatial_order(
        lambda queries: point_mesh_squared_distance(queries, mesh.vertices - centre, mesh.faces)[0], points - centre
    )


def face_squared(points: ArrayLike, mesh: Mesh) -> np.ndarray:
    """The squared distance (F,) from each face, as a whole triangle, to the nearest point."""
    check_units(points := distinct(as_points(points)), mesh.vertices)
    return _search(mesh.triangles, *_ball_tree(points))


def p2s(points: ArrayLike, mesh: Mesh) -> float:
    """The mean squared distance from a point to the mesh."""
    return float(surface_squared(points, mesh).mean())


def p2m(points: ArrayLike, mesh: Mesh) -> float:
    """P2S, plus the mean squared distance from a face to its nearest point."""
    return p2s(points, mesh) + float(face_squared(points, mesh).mean())


def _ball_tree(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Leaves (L, LEAF, 3), and centres and radii of a full binary tree over them: node n has children 2n and 2n + 1."""
    depth = max(int(np.ceil(np.log2(len(points) / LEAF))), 0)
    points = np.resize(points, (LEAF << depth, 3))
    points = points[KDTree(points, LEAF).indices]
    centres, radii = [np.zeros((1, 3))], [np.zeros(1)]
    for level in range(depth + 1):
        groups = points.reshape(1 << level, -1, 3)
        centres.append(np.einsum("nki->ni", groups) / groups.shape[1])
        offsets = groups - centres[-1][:, None]
        radii.append(np.sqrt(np.einsum("nki,nki->nk", offsets, offsets).max(axis=1)))
    return points.reshape(-1, LEAF, 3), np.concatenate(centres), np.concatenate(radii)


@njit(nogil=True)
def _search(triangles: np.ndarray, leaves: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Depth first, the nearer child first, skipping each ball that cannot hold a nearer point."""
    best = np.full(len(triangles), np.inf)
    nodes, bounds = np.empty(64, np.int64), np.empty(64)
    for f, triangle in enumerate(triangles):
        nodes[0], bounds[0], size = 1, 0.0, 1
        while size:
            size -= 1
            node = nodes[size]
            if bounds[size] >= best[f]:
                continue
            if node >= len(leaves):
                for point in leaves[node - len(leaves)]:
                    best[f] = min(best[f], _to_triangle(point, triangle))
                continue
            left = np.sqrt(_to_triangle(centres[2 * node], triangle)) - radii[2 * node]
            right = np.sqrt(_to_triangle(centres[2 * node + 1], triangle)) - radii[2 * node + 1]
            nodes[size], nodes[size + 1] = 2 * node + (right >= left), 2 * node + (right < left)
            bounds[size], bounds[size + 1] = max(left, right, 0.0) ** 2, max(min(left, right), 0.0) ** 2
            size += 2
    return best


@njit(inline="always")
def _to_triangle(point: np.ndarray, corners: np.ndarray) -> float:
    """Squared distance: to the plane if the point lies over the triangle, else to the nearest edge."""
    normal = _cross(_minus(corners[1], corners[0]), _minus(corners[2], corners[0]))
    over, nearest = True, np.inf
    for k in range(3):
        edge, offset = _minus(corners[(k + 1) % 3], corners[k]), _minus(point, corners[k])
        over &= _dot(_cross(edge, offset), normal) > 0
        t = min(max(_dot(offset, edge) / (_dot(edge, edge) + 1e-300), 0.0), 1.0)
        gap = (offset[0] - t * edge[0], offset[1] - t * edge[1], offset[2] - t * edge[2])
        nearest = min(nearest, _dot(gap, gap))
    return _dot(offset, normal) ** 2 / _dot(normal, normal) if over else nearest


@njit(inline="always")
def _minus(a: np.ndarray, b: np.ndarray) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(inline="always")
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(inline="always")
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
