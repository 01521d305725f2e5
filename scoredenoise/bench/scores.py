"""The metrics on the benchmark's scale: for a bounding radius of 1, and multiplied by 10⁴."""

from collections.abc import Collection

import numpy as np

from ..errors import InputError
from ..metrics import chamfer, face_squared, p2s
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
    scores = {}
    if clean is not None and "cd" in metrics:
        scores["cd"] = chamfer(points, clean) * _scale(bounding_sphere(clean)[1])
    if mesh is not None:
        scale = _scale(mesh.bounding_sphere[1])
        if "p2s" in metrics or "p2m" in metrics:
            scores["p2s"] = p2s(points, mesh) * scale
        if "p2m" in metrics:
            scores["p2m"] = scores["p2s"] + float(face_squared(points, mesh).mean()) * scale
        if clean is not None and "mse" in metrics:
            scores["mse"] = float(np.square(points - clean).sum(axis=1).mean()) * scale
    return {name: scores[name] for name in metrics if name in scores}


def _scale(radius: float) -> float:
    if radius == 0:
        raise InputError("the reference has no extent: all of its points are in one place")
    return SCALE / radius**2
