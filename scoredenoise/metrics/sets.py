"""Comparing a set of generated shapes with a set of reference shapes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..jit import njit
from ..progress import Progress, silent
from .clouds import as_points, chamfer, emd

BRUTE_FORCE_PAIRS = 4096**2  # up to here, comparing all pairs of points beats building two trees

Clouds = Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class SetScores:
    cov: float  # coverage: the share of references that are some sample's nearest; higher is better
    mmd: float  # the mean distance from a reference to its nearest sample; lower is better
    nna: float  # 1-NNA: the share of all shapes whose nearest other shape is of their own set; 0.5 is best


def compare_sets(samples: Clouds, references: Clouds, metric: str = "cd", progress: Progress = silent) -> SetScores:
    """COV, MMD and 1-NNA under the `metric` "cd" or "emd". The clouds are compared as they are, with no scaling."""
    return set_scores(distance_matrix([*samples, *references], None, metric, progress), len(samples))


def set_scores(distances: np.ndarray, samples: int) -> SetScores:
    """From the distances (S + R, S + R) between all shapes, of which the first `samples` are the samples."""
    if not 0 < samples < len(distances):
        raise InputError("comparing two sets takes at least one shape in each")
    across = distances[:samples, samples:]
    others = distances + np.diag(np.full(len(distances), np.inf))
    is_sample = np.arange(len(distances)) < samples
    # Shapes that tie for nearest share the vote, so that the order of the two sets does not matter.
    nearest = others == others.min(axis=1, keepdims=True)
    own = (nearest & (is_sample[:, None] == is_sample)).sum(axis=1) / nearest.sum(axis=1)
    cov = len(np.unique(across.argmin(axis=1))) / across.shape[1]
    return SetScores(cov, float(across.min(axis=0).mean()), float(own.mean()))


def distance_matrix(
    rows: Clouds, columns: Clouds | None = None, metric: str = "cd", progress: Progress = silent
) -> np.ndarray:
    """The distance from each cloud of `rows` to each of `columns`, or with no `columns` to each other."""
    if metric not in _METRICS:
        raise InputError(f"unknown metric '{metric}': choose from {', '.join(_METRICS)}")
    first = [as_points(cloud) for cloud in rows]
    second = first if columns is None else [as_points(cloud) for cloud in columns]
    matrix = np.zeros((len(first), len(second)))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for i, cloud in enumerate(first):
            others = second[:i] if columns is None else second
            matrix[i, : len(others)] = list(pool.map(_METRICS[metric], [cloud] * len(others), others))
            power = 2 if columns is None else 1
            progress(f"{metric.upper()} between shapes", (i + 1) ** power, len(first) ** power)
    return matrix + matrix.T if columns is None else matrix


def _quick_chamfer(a: np.ndarray, b: np.ndarray) -> float:
    if len(a) * len(b) > BRUTE_FORCE_PAIRS:
        return chamfer(a, b)
    centre = (a[0] + b[0]) / 2
    first, second = (np.ascontiguousarray((cloud - centre).T, dtype=np.float32) for cloud in (a, b))
    return float(_nearest(first, second).mean(dtype=np.float64) + _nearest(second, first).mean(dtype=np.float64))


@njit(nogil=True, fastmath=True)
def _nearest(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Squared distances (N,) from `points` (3, N) to the nearest of `targets` (3, M).

    Positive floats order as their bits do, and only the minimum of integers vectorises.
    """
    best = np.empty(points.shape[1], np.int32)
    for i in range(len(best)):
        x, y, z, least = points[0, i], points[1, i], points[2, i], np.int32(2**31 - 1)
        for j in range(targets.shape[1]):
            dx, dy, dz = targets[0, j] - x, targets[1, j] - y, targets[2, j] - z
            least = min(least, np.float32(dx * dx + dy * dy + dz * dz).view(np.int32))
        best[i] = least
    return best.view(np.float32)


_METRICS: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {"cd": _quick_chamfer, "emd": emd}
