"""Open3D's smoothers, each given the setting that does best on the cell's own ground truth."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..extras import require
from ..metrics import nearest_squared, surface_squared
from ..progress import Progress, silent
from ..shapes.mesh import bounding_sphere
from .data import Case

PATCH = 2000  # points in a tuning patch, of which the inner half is scored
PATCHES = 10


@dataclass(frozen=True)
class Smoother:
    """A function from points (N, 3) to points. Radii follow from the median distance to the last neighbour."""

    neighbours: int

    def __call__(self, points: np.ndarray) -> np.ndarray:
        open3d = require("open3d", "open3d")
        centre, size = bounding_sphere(points)
        scaled = (points - centre) / size
        cloud = open3d.t.geometry.PointCloud(open3d.core.Tensor(scaled))
        return self.smooth(cloud, scaled).point.positions.numpy() * size + centre

    def smooth(self, cloud: Any, points: np.ndarray) -> Any:
        raise NotImplementedError

    def reach(self, points: np.ndarray) -> float:
        probes = points[:: max(len(points) // 200, 1)]
        return float(np.median(KDTree(points).query(probes, [min(self.neighbours, len(points))])[0]))

    @property
    def setting(self) -> dict[str, float]:
        return asdict(self)


@dataclass(frozen=True)
class Mls(Smoother):
    passes: int

    def smooth(self, cloud: Any, points: np.ndarray) -> Any:
        radius = 1.5 * self.reach(points)
        for _ in range(self.passes):
            cloud = cloud.smooth_mls(radius, self.neighbours)
        return cloud


@dataclass(frozen=True)
class Taubin(Smoother):
    iterations: int
    fixed_neighbours: bool

    def smooth(self, cloud: Any, points: np.ndarray) -> Any:
        return cloud.smooth_taubin(
            self.iterations, max_nn=self.neighbours, use_fixed_neighborhoods=self.fixed_neighbours
        )


@dataclass(frozen=True)
class Bilateral(Smoother):
    range_sigma: float  # as a share of the spatial one

    def smooth(self, cloud: Any, points: np.ndarray) -> Any:
        reach = self.reach(points)
        cloud.estimate_normals(self.neighbours)
        return cloud.smooth_bilateral(1.5 * reach, self.neighbours, reach, reach * self.range_sigma)


CANDIDATES: dict[str, list[Smoother]] = {
    "Open3D MLS": [Mls(*setting) for setting in product((10, 16, 28, 48, 90, 180), (1, 2))],
    "Open3D Taubin": [
        *(Taubin(*setting, True) for setting in product((8, 16, 32, 64), (2, 8, 32, 128))),
        *(Taubin(128, iterations, True) for iterations in (8, 32)),
        Taubin(20, 10, False),  # Open3D's defaults
    ],
    "Open3D bilateral": [Bilateral(*setting) for setting in product((6, 12, 24, 48, 96), (0.3, 1.0))],
}


def tuned(cases: Sequence[Case], metric: str, progress: Progress = silent) -> dict[str, Smoother]:
    """The best candidate of each kind by `metric`, "cd" or "p2s", on patches from across the `cases`."""
    rng = np.random.default_rng(0)
    patches = [_patch(cases[i * len(cases) // PATCHES], rng) for i in range(PATCHES)]
    error: Callable[[np.ndarray, Case], float] = _inner_chamfer if metric == "cd" else _inner_p2s
    best = {}
    for name, candidates in CANDIDATES.items():
        errors = []
        for candidate in candidates:
            errors.append(sum(error(candidate(patch.noisy), patch) for patch in patches))
            progress(f"tuning {name}", len(errors), len(candidates))
        best[name] = candidates[int(np.argmin(errors))]
    return best


def _patch(case: Case, rng: np.random.Generator) -> Case:
    """The rows round a random point, nearest first, for a bounding radius of 1."""
    rows = np.argsort(np.linalg.norm(case.clean - rng.choice(case.clean), axis=1))[:PATCH]
    centre, radius = case.mesh.bounding_sphere
    return Case(
        case.name, case.mesh.normalised(), (case.clean[rows] - centre) / radius, (case.noisy[rows] - centre) / radius
    )


def _inner_chamfer(points: np.ndarray, patch: Case) -> float:
    inner = len(points) // 2
    return nearest_squared(points[:inner], patch.clean).mean() + nearest_squared(patch.clean[:inner], points).mean()


def _inner_p2s(points: np.ndarray, patch: Case) -> float:
    return surface_squared(points[: len(points) // 2], patch.mesh).mean()
