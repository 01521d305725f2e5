"""Smooth solids, modelled as a signed distance on a grid."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from skimage.measure import marching_cubes

from ...jit import njit
from ..mesh import Mesh, unit

FAR = 1.0  # the distance stored where no stroke has reached


@dataclass(frozen=True)
class Stroke:
    """A tube of varying thickness along a path, with round ends."""

    nodes: np.ndarray  # (K, 4): x, y, z and radius
    blend: float  # how far its fillet with earlier strokes reaches
    squash: float = 1.0  # its thickness along `axis`, as a share of its width
    axis: tuple[float, ...] = (0.0, 1.0, 0.0)
    carve: bool = False

    def mirrored(self) -> Stroke:
        """Its image in the plane y = 0."""
        x, y, z = self.axis
        return replace(self, nodes=self.nodes * [1, -1, 1, 1], axis=(x, -y, z))


def tube(path: ArrayLike, radii: ArrayLike, smooth: int = 1) -> np.ndarray:
    """Nodes along `path` (K, 3) or at one point, with `radii` spread evenly; `smooth` splines each span into pieces."""
    points, widths = np.atleast_2d(np.asarray(path)), np.atleast_1d(np.asarray(radii))
    points = np.repeat(points, 2, axis=0) if len(points) == 1 else points
    along = np.linspace(0, 1, len(points))
    nodes = np.column_stack([points, np.interp(along, np.linspace(0, 1, len(widths)), widths)])
    if smooth > 1:
        nodes = CubicSpline(along, nodes, bc_type="natural")(np.linspace(0, 1, smooth * (len(points) - 1) + 1))
    return nodes


class Clay:
    """The smooth union of `strokes`, on a grid of about `voxels` cells."""

    def __init__(self, strokes: list[Stroke], voxels: float) -> None:
        nodes = np.concatenate([stroke.nodes for stroke in strokes if not stroke.carve])
        low, high = (nodes[:, :3] - nodes[:, 3:]).min(axis=0), (nodes[:, :3] + nodes[:, 3:]).max(axis=0)
        self.radius = float(np.linalg.norm(high - low) / 2)
        self.band = max(stroke.blend for stroke in strokes)  # distances are kept this far from the surface
        margin = 0.05 * self.radius + self.band / 2
        self.origin, extent = low - margin, high - low + 2 * margin
        self.step = float(np.cbrt(extent.prod() / voxels))
        self.grid = np.full((extent / self.step).astype(int) + 2, FAR / self.step, dtype=np.float32)
        for stroke in strokes:
            self.add(stroke)

    def add(self, stroke: Stroke) -> None:
        """Nothing is made thinner than the grid can hold."""
        nodes = (stroke.nodes - [*self.origin, 0]) / self.step
        nodes[:, 3] = np.maximum(nodes[:, 3], 1.2)
        squash = min(max(stroke.squash, 1.3 / nodes[:, 3].mean()), 1.0)
        blend = max(stroke.blend / self.step, 0.01)
        reach = nodes[:, 3:] + max(blend, self.band / self.step) + 2
        low = np.clip(nodes[:, :3] - reach, 0, self.grid.shape).astype(np.int64)
        high = np.clip(nodes[:, :3] + reach + 1, 0, self.grid.shape).astype(np.int64)
        corner = low.min(axis=0)
        region = self.grid[tuple(slice(a, b) for a, b in zip(corner, high.max(axis=0), strict=True))]
        distance = np.full(region.shape, np.inf, dtype=np.float32)
        _tube_distance(distance, nodes - [*corner, 0], low - corner, high - corner, unit(stroke.axis), squash)
        _blend(region, distance, blend, -1.0 if stroke.carve else 1.0)

    def cut_below(self, height: float) -> None:
        """Slice off everything under z = `height`, leaving a flat base."""
        below = (height - self.origin[2]) / self.step - np.arange(self.grid.shape[2], dtype=np.float32)
        np.maximum(self.grid, below, out=self.grid)

    def skin(self) -> tuple[np.ndarray, np.ndarray]:
        """Points (N, 3) on the surface, about one a cell, and their outward normals."""
        cells = np.argwhere(np.abs(self.grid[1:-1, 1:-1, 1:-1]) < 0.5) + 1
        slopes = [self.grid[tuple((cells + e).T)] - self.grid[tuple((cells - e).T)] for e in np.eye(3, dtype=int)]
        normals = unit(np.column_stack(slopes))
        return self.origin + self.step * (cells - normals * self.grid[tuple(cells.T)][:, None]), normals

    def mesh(self) -> Mesh:
        return isosurface(self.grid).transformed(np.eye(3) * self.step, self.origin)


def isosurface(grid: np.ndarray) -> Mesh:
    """The closed surface round the negative cells of `grid`, in cells."""
    vertices, faces, _, _ = marching_cubes(np.pad(grid, 1, constant_values=1.0), 0.0)
    return Mesh(vertices - 1, faces)


@njit(nogil=True, fastmath={"contract", "reassoc", "arcp"}, error_model="numpy")
def _tube_distance(
    out: np.ndarray, nodes: np.ndarray, low: np.ndarray, high: np.ndarray, axis: np.ndarray, squash: float
) -> None:
    """Lower `out` to the first-order distance from each span, within the boxes (`low`, `high`) of its two nodes."""
    stretch = 1 / squash**2 - 1
    nx, ny, nz = axis
    for s in range(len(nodes) - 1):
        ax, ay, az, radius = nodes[s]
        dx, dy, dz, growth = nodes[s + 1] - nodes[s]
        rise = dx * nx + dy * ny + dz * nz
        square = dx * dx + dy * dy + dz * dz + stretch * rise * rise + 1e-9
        # A cone's nearest point lies up its slope from the foot of the perpendicular.
        lean = growth / np.sqrt(square * max(square - growth * growth, 1e-9))
        start, stop = np.minimum(low[s], low[s + 1]), np.maximum(high[s], high[s + 1])
        for i in range(start[0], stop[0]):
            for j in range(start[1], stop[1]):
                row = out[i, j, start[2] : stop[2]]
                for k in range(len(row)):
                    x, y, z = i - ax, j - ay, k + start[2] - az
                    height = x * nx + y * ny + z * nz
                    t = (x * dx + y * dy + z * dz + stretch * height * rise) / square
                    off = x * x + y * y + z * z + stretch * height * height - t * t * square
                    t = min(max(t + lean * np.sqrt(max(off, 0.0)), 0.0), 1.0)
                    x, y, z, height = x - t * dx, y - t * dy, z - t * dz, height - t * rise
                    norm = x * x + y * y + z * z + stretch * height * height + 1e-9
                    slope = np.sqrt(1 + stretch * (stretch + 1) * height * height / norm)
                    row[k] = min(row[k], (np.sqrt(norm) - radius - t * growth) / slope)


@njit(nogil=True)
def _blend(grid: np.ndarray, distance: np.ndarray, reach: float, sign: float) -> None:
    """The quadratic smooth minimum: a union for `sign` 1, a difference for -1."""
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):
            for k in range(grid.shape[2]):
                a, b = sign * grid[i, j, k], distance[i, j, k]
                overlap = max(reach - abs(a - b), 0.0)
                grid[i, j, k] = sign * (min(a, b) - overlap * overlap / (4 * reach))
