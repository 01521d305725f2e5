"""Reading the clouds and meshes that are scored."""

from pathlib import Path

import numpy as np

from .. import io
from ..cloud import Cloud, is_point
from ..errors import InputError
from ..io.base import blaming
from ..io.options import ReadOptions
from ..shapes.mesh import Mesh


def read_mesh(path: Path) -> Mesh:
    vertices, faces = io.read_mesh(path)
    with blaming(path):
        return Mesh(vertices, faces)


def read_cloud(path: Path, reading: ReadOptions | None = None) -> Cloud:
    """A cloud in which distances have a meaning."""
    cloud = io.read(path, reading)
    with blaming(path):
        cloud.check_projected()
    if not measured(cloud).any():
        raise InputError(f"{path}: has no valid points")
    return cloud


def mesh_of(cloud: Cloud) -> Mesh | None:
    return Mesh(cloud.points, cloud.faces) if cloud.faces is not None and len(cloud.faces) else None


def measured(cloud: Cloud) -> np.ndarray:
    """Which rows (N,) are points. A lone (0, 0, 0) is one too, as a clean shape may pass through the origin."""
    zero = ~cloud.points.any(axis=1)
    return is_point(cloud.points) | (zero & (zero.sum() == 1))


def axis_units(cloud: Cloud) -> np.ndarray:
    """Factors (3,) that put all three axes in the unit of x."""
    return np.array([1, 1, cloud.crs.z_factor if cloud.crs else 1])


def points_of(cloud: Cloud) -> np.ndarray:
    """The measured points (M, 3), in the unit of x."""
    return cloud.points[measured(cloud)] * axis_units(cloud)


def listing(folder: Path, suffixes: tuple[str, ...] | None = None) -> list[Path]:
    """The files in `folder` with one of these `suffixes`, or by default of any format that we read, by name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return [path for path in files if (path.suffix.lower() in suffixes if suffixes else io.is_cloud_file(path))]
