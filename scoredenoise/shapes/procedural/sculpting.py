"""Turning strokes into a mesh with the small features of a carved or living surface."""

import numpy as np
from scipy.spatial import KDTree

from ..draws import Rng, chance, direction, log_uniform
from ..mesh import Mesh, unit
from .clay import Clay, Stroke, tube


def sculpt(rng: Rng, strokes: list[Stroke], marks: int = 0, base: float | None = None) -> Mesh:
    """Blend `strokes`, add `marks` ridges, grooves and knobs, and cut the solid flat at height `base`."""
    clay = Clay(strokes, voxels=log_uniform(rng, 2e5, 7e5))
    if marks:
        points, normals = clay.skin()
        tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        for _ in range(marks):
            for stroke in _mark(rng, tree, normals, clay.radius):
                clay.add(stroke)
    if base is not None:
        clay.cut_below(base)
    return clay.mesh()


def _mark(rng: Rng, tree: KDTree, normals: np.ndarray, size: float) -> list[Stroke]:
    """A knob, a dimple, or a few parallel folds that follow the surface."""
    radius, carve = size * log_uniform(rng, 0.02, 0.09), chance(rng, 0.45)
    start, heading = rng.integers(tree.n), direction(rng)
    depth = radius * rng.uniform(0.2, 0.8) * (1 if carve else -1)
    blend = radius * rng.uniform(0.2, 1.2)
    if chance(rng, 0.35):
        return [Stroke(tube(tree.data[start] + depth * normals[start], 1.2 * radius), blend, carve=carve)]
    side = unit(np.cross(heading, normals[start])) * radius * rng.uniform(2, 3.5)
    rows = [tree.query(tree.data[start] + side * np.arange(rng.choice([1, 1, 1, 2, 4]))[:, None])[1]]
    for _ in range(rng.integers(2, 6)):
        normal = normals[rows[-1][0]]
        heading = unit(heading - normal * (heading @ normal) + 0.25 * rng.normal(size=3))
        rows.append(tree.query(tree.data[rows[-1]] + heading * size * 0.1)[1])
    paths = [tree.data[row] + depth * normals[row] for row in np.transpose(rows)]
    return [Stroke(tube(path, radius * np.array([0.6, 1, 1, 0.6]), 2), blend, carve=carve) for path in paths]


def wander(rng: Rng, start: np.ndarray, heading: np.ndarray, length: float, curl: float, spans: int = 4) -> np.ndarray:
    """A path (spans + 1, 3) that leaves `start` along `heading` and bends by about `curl` radians in all."""
    pull, path = direction(rng), [np.asarray(start, dtype=float)]
    for _ in range(spans):
        heading = unit(heading)
        path.append(path[-1] + heading * length / spans)
        heading = heading + curl / spans * (np.cross(pull, heading) + 0.5 * rng.normal(size=3))
    return np.array(path)
