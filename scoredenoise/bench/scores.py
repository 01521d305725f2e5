"""The metrics on the benchmark's scale: for a bounding radius of 1, and multiplied by 10⁴."""

from collections.abc import Collection

import numpy as np

from ..errors import InputError
from ..metrics import face_squared, nearest_squared, surface_squared
from ..shapes.mesh import Mesh, bounding_sphere

SCALE = 1e4
METRICS = ("cd", "p2m", "p2s")

Scores = dict[str, float]


def score(
    points: np.ndarray, clean: np.ndarray | None, mesh: Mesh | None, metrics: Collection[str] = METRICS
) -> Scores:
    """Those of `metrics` that the references allow: CD needs the `clean` cloud, and P2M and P2S the `mesh`.

    "mse", the mean squared distance from row i to row i of `clean`, is there for those who ask.
    """
    return score_each(points, clean, mesh, metrics)[0]


def score_each(
    points: np.ndarray, clean: np.ndarray | None, mesh: Mesh | None, metrics: Collection[str] = METRICS
) -> tuple[Scores, np.ndarray]:
    """The same, and each point's squared distance (N,) to the mesh, or else to the clean cloud, in their units."""
    scores, squared = {}, np.empty(0)
    if clean is not None and "cd" in metrics:
        squared = nearest_squared(points, clean)
        scores["cd"] = float(squared.mean() + nearest_squared(clean, points).mean()) * _scale(bounding_sphere(clean)[1])
    if mesh is not None:
        scale = _scale(mesh.bounding_sphere[1])
        if "p2s" in metrics or "p2m" in metrics:
            squared = surface_squared(points, mesh)
            scores["p2s"] = float(squared.mean()) * scale
        if "p2m" in metrics:
            scores["p2m"] = scores["p2s"] + float(face_squared(points, mesh).mean()) * scale
        if clean is not None and "mse" in metrics:
            scores["mse"] = float(np.square(points - clean).sum(axis=1).mean()) * scale
    return {name: scores[name] for name in metrics if name in scores}, squared


def _scale(radius: float) -> float:
    if radius == 0:
        raise InputError("the reference has no extent: all of its points are in one place")
    return SCALE / radius**2
