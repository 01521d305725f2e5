"""Scoring files that any tool made."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.base import blaming
from ..io.options import ReadOptions
from ..metrics import SetScores, compare_sets
from ..metrics.clouds import MAX_EMD_POINTS
from ..progress import Progress, silent
from ..shapes.mesh import Mesh, bounding_sphere
from ..shapes.sampling import sample_surface
from . import files
from .scores import Scores, score_each


@dataclass(frozen=True)
class Reference:
    """The truth: a clean cloud, a mesh or both."""

    clean: np.ndarray | None
    mesh: Mesh | None

    @classmethod
    def read(cls, path: Path, mesh_path: Path | None = None, reading: ReadOptions | None = None) -> Reference:
        """A file with faces is the mesh, unless `mesh_path` names another."""
        cloud = files.read_cloud(path, reading)
        if mesh_path:
            return cls(files.points_of(cloud), files.read_mesh(mesh_path))
        with blaming(path):
            mesh = files.mesh_of(cloud)
        return cls(None if mesh else files.points_of(cloud), mesh)


@dataclass(frozen=True)
class Evaluation:
    points: np.ndarray  # (N, 3), those that were scored
    errors: np.ndarray  # (N,) distances to the mesh, or else to the clean cloud, in file units
    skipped: int  # rows that are not finite, or are a sensor's misses
    scores: Scores

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))


def evaluate_file(path: Path, reference: Reference, reading: ReadOptions | None = None) -> Evaluation:
    """Score a cloud, or a mesh's vertices. It must be in the reference's frame; its order and size are free."""
    cloud = files.read_cloud(path, reading)
    points = files.points_of(cloud)
    scores, squared = score_each(points, reference.clean, reference.mesh)
    return Evaluation(points, np.sqrt(squared), len(cloud) - len(points), scores)


@dataclass(frozen=True)
class SetProtocol:
    """How the shapes of two folders are made comparable."""

    points: int = 2048  # drawn from each shape, for CD
    emd_points: int = 512  # the first of those, for EMD; 0 skips it
    normalise: bool = True  # each shape to its own bounding sphere
    seed: int = 0

    def __post_init__(self) -> None:
        if self.points < 1 or not 0 <= self.emd_points <= MAX_EMD_POINTS:
            raise InputError(f"shapes are compared on 1 or more points, and on at most {MAX_EMD_POINTS} for EMD")


@dataclass(frozen=True)
class SetEvaluation:
    samples: int
    references: int
    scores: dict[str, SetScores]  # by "cd" and "emd"


def evaluate_folders(
    samples: Path,
    references: Path,
    protocol: SetProtocol,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> SetEvaluation:
    """COV, MMD and 1-NNA between two folders of clouds or meshes."""
    rng = np.random.default_rng(protocol.seed)
    first, second = (_read_set(folder, protocol, rng, reading, progress) for folder in (samples, references))
    scores = {"cd": compare_sets(first, second, "cd", progress)}
    if protocol.emd_points:
        scores["emd"] = compare_sets(first[:, : protocol.emd_points], second[:, : protocol.emd_points], "emd", progress)
    return SetEvaluation(len(first), len(second), scores)


def _read_set(
    folder: Path, protocol: SetProtocol, rng: np.random.Generator, reading: ReadOptions | None, progress: Progress
) -> np.ndarray:
    paths, shapes = files.listing(folder), []
    if not paths:
        raise InputError(f"{folder}: no clouds or meshes in it")
    for path in paths:
        cloud = files.read_cloud(path, reading)
        with blaming(path):
            shapes.append(_draw(files.points_of(cloud), files.mesh_of(cloud), protocol, rng))
        progress(f"reading {folder}", len(shapes), len(paths))
    return np.array(shapes)


def _draw(points: np.ndarray, mesh: Mesh | None, protocol: SetProtocol, rng: np.random.Generator) -> np.ndarray:
    if mesh:
        drawn = sample_surface(mesh, protocol.points, rng, "random")[0]
    elif len(points) < protocol.points:
        raise InputError(f"has {len(points)} points, and shapes are compared on {protocol.points}; lower --points")
    else:
        drawn = points[rng.choice(len(points), protocol.points, replace=False)]
    centre, radius = mesh.bounding_sphere if mesh else bounding_sphere(points)
    return (drawn - centre) / (radius or 1) if protocol.normalise else drawn
