"""Where training shapes come from: the procedural families, or a folder of meshes."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..shapes.families import FAMILIES, random_member
from ..shapes.mesh import Mesh

MESH_SUFFIXES = (".obj", ".off", ".ply")


@dataclass(frozen=True)
class Families:
    """An endless supply. Chairs, the most varied family, take half of it."""

    categories = tuple(FAMILIES)
    default_count = 8000
    identity = "families"

    def category(self, index: int) -> int:
        return (0, 1, 0, 2)[index % 4]

    def mesh(self, index: int, rng: np.random.Generator) -> Mesh:
        return random_member(self.categories[self.category(index)], rng)


@dataclass(frozen=True)
class Folder:
    """One subfolder a class, with its meshes at any depth below it, standing with y up. Meshes repeat in turn."""

    root: Path
    categories: tuple[str, ...]
    files: tuple[str, ...]  # relative to the root

    @classmethod
    def scan(cls, root: Path) -> Folder:
        if not root.is_dir():
            raise InputError(f"{root}: not a folder")
        classes = [path for path in root.iterdir() if path.is_dir()]
        paths = [path.relative_to(root) for folder in classes for path in folder.rglob("*") if path.is_file()]
        meshes = sorted(p for p in paths if p.suffix.lower() in MESH_SUFFIXES and not any(map(_hidden, p.parts)))
        if not meshes:
            raise InputError(
                f"{root}: no meshes ({', '.join(MESH_SUFFIXES)}) in subfolders; make one subfolder a class"
            )
        # Shuffled, so that any count of shapes draws on every class.
        files = tuple(meshes[i].as_posix() for i in np.random.default_rng(0).permutation(len(meshes)))
        return cls(root, tuple(sorted({path.parts[0] for path in meshes})), files)

    @property
    def default_count(self) -> int:
        return max(len(self.files), min(8 * len(self.files), Families.default_count))

    @property
    def identity(self) -> str:
        listing = [(name, (self.root / name).stat().st_size) for name in self.files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()

    def category(self, index: int) -> int:
        return self.categories.index(self.files[index % len(self.files)].split("/")[0])

    def mesh(self, index: int, rng: np.random.Generator) -> Mesh:
        from ..io import read_mesh

        path = self.root / self.files[index % len(self.files)]
        vertices, faces = read_mesh(path)
        try:
            return Mesh(vertices, faces).normalised()
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


Source = Families | Folder


def shape_rng(seed: int, index: int) -> np.random.Generator:
    """The generator of one training shape, which does not depend on how the work is divided."""
    return np.random.default_rng([seed, index])


def _hidden(name: str) -> bool:
    return name.startswith(".")
