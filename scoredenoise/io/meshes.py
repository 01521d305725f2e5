"""Writing triangle meshes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ..atomic import atomic_path
from ..errors import InputError
from .output import Written

if TYPE_CHECKING:  # It would load SciPy.
    from ..shapes.mesh import Mesh


def _ply(file: BinaryIO, mesh: Mesh) -> None:
    vertices = f"element vertex {len(mesh.vertices)}\n" + "".join(f"property double {axis}\n" for axis in "xyz")
    faces = f"element face {len(mesh.faces)}\nproperty list uchar int vertex_indices\n"
    rows = np.empty(len(mesh.faces), [("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, mesh.faces
    file.write(f"ply\nformat binary_little_endian 1.0\n{vertices}{faces}end_header\n".encode())
    file.write(mesh.vertices.astype("<f8").tobytes() + rows.tobytes())


def _obj(file: BinaryIO, mesh: Mesh) -> None:
    np.savetxt(file, mesh.vertices, "v %.17g %.17g %.17g")
    np.savetxt(file, mesh.faces + 1, "f %d %d %d")


def mesh_writer(path: Path) -> Callable[[BinaryIO, Mesh], None]:
    if not (writer := {".ply": _ply, ".obj": _obj}.get(path.suffix.lower())):
        raise InputError(f"{path}: a mesh is written as .ply or .obj")
    return writer


def write_mesh(path: str | os.PathLike[str], mesh: Mesh) -> Written:
    """Write a binary PLY or an OBJ. The count is that of the vertices. An existing file is replaced."""
    writer = mesh_writer(Path(path))
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        writer(file, mesh)
    return Written(Path(path), len(mesh.vertices), (), ())
