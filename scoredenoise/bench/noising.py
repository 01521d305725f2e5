"""Making a noisy file from a clean cloud or a mesh."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import io
from ..atomic import together
from ..cloud import Cloud
from ..errors import InputError
from ..io.base import blaming
from ..io.options import ReadOptions
from ..noise import add_noise
from ..outputs import check_outputs
from ..shapes.mesh import Mesh, bounding_sphere
from . import files
from .data import Cell, Dataset

DEFAULT_POINTS = 10_000


@dataclass(frozen=True)
class Noised:
    path: Path
    points: int
    scale: float  # s, in file units
    rms: float  # the RMS length of the moves as the file stores them, in file units
    notes: tuple[str, ...]


def noise_file(
    source: Path,
    output: Path | None = None,
    *,
    noise: str = "gaussian",
    level: float = 2.0,
    points: int | None = None,
    clean_output: Path | None = None,
    seed: int = 0,
    overwrite: bool = False,
    reading: ReadOptions | None = None,
) -> Noised:
    """Write a cloud with noise and all its attributes, or a mesh's `points` samples with noise and perhaps without."""
    cell = Cell(noise, level, DEFAULT_POINTS if points is None else points)
    cloud = files.read_cloud(source, reading)
    with blaming(source):
        mesh = files.mesh_of(cloud)
    if mesh is None and (cell.scanned or points is not None or clean_output):
        wanted = f"the {noise} sensor" if cell.scanned else "--points" if points else "--clean"
        raise InputError(f"{source}: {wanted} needs a mesh, and this file has no faces")
    output = output or (source.with_suffix(".noisy.ply") if mesh else io.output_path(source, tag="noisy"))
    check_outputs([output, clean_output], overwrite)

    with together([output, clean_output], source):
        clean, noisy, radius = _from_mesh(mesh, source, cell, seed) if mesh else _from_cloud(cloud, cell, seed)
        target = io.prepare(output, clean)
        if target.rays_only:
            raise InputError(f"{output}: a depth image cannot hold points off their rays; name a cloud, such as .ply")
        written = target.write([clean.with_points(noisy)])
        if clean_output:
            io.write(clean_output, clean)
    rows = files.measured(clean)
    moves = (target.round(noisy[rows]) - clean.points[rows]) * files.axis_units(clean)
    notes = (*written.notes, *([f"dropped: {', '.join(written.dropped)}"] if written.dropped else []))
    return Noised(output, len(moves), level / 100 * radius, float(np.sqrt(np.square(moves).sum(axis=1).mean())), notes)


def _from_mesh(mesh: Mesh, source: Path, cell: Cell, seed: int) -> tuple[Cloud, np.ndarray, float]:
    """The very case that `bench` makes of this mesh."""
    case = Dataset(str(source), {source.stem: mesh}).case(source.stem, cell, seed)
    radius = mesh.bounding_sphere[1] if cell.scanned else bounding_sphere(case.clean)[1]
    return Cloud(case.clean), case.noisy, radius


def _from_cloud(cloud: Cloud, cell: Cell, seed: int) -> tuple[Cloud, np.ndarray, float]:
    points, noisy = files.points_of(cloud), cloud.points.copy()
    noisy[files.measured(cloud)] = add_noise(
        points, cell.noise, cell.level, np.random.default_rng(seed)
    ) / files.axis_units(cloud)
    return cloud, noisy, bounding_sphere(points)[1]
