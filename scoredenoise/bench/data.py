"""The shapes of a benchmark, and the noisy clouds made from them."""

import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.base import blaming
from ..noise import MODELS, add_noise
from ..shapes.mesh import Mesh
from ..shapes.sampling import sample_surface
from ..shapes.scanner import SENSORS, scan
from . import builtin, files

NOISES = (*MODELS, *SENSORS)
MESH_SUFFIXES = (".obj", ".off", ".ply")
MIN_POINTS, MAX_POINTS = 100, 5_000_000


@dataclass(frozen=True)
class Cell:
    """One setting of the benchmark."""

    noise: str
    level: float  # s, as a percentage of the bounding radius
    points: int

    def __post_init__(self) -> None:
        if self.noise not in NOISES:
            raise InputError(f"unknown noise '{self.noise}': choose from {', '.join(NOISES)}")
        if not 0 <= self.level <= 100:
            raise InputError(f"the noise level is a percentage from 0 to 100, not {self.level}")
        if not MIN_POINTS <= self.points <= MAX_POINTS:
            raise InputError(f"a shape is sampled with {MIN_POINTS} to {MAX_POINTS:,} points, not {self.points:,}")

    @property
    def scanned(self) -> bool:
        """Whether a sensor sees the shape from one side."""
        return self.noise in SENSORS


@dataclass(frozen=True)
class Case:
    """One shape in one cell. Row i of `noisy` came from row i of `clean`."""

    name: str
    mesh: Mesh
    clean: np.ndarray
    noisy: np.ndarray


@dataclass
class Dataset:
    """Named meshes, and perhaps a folder of `N_poisson` subfolders with their clean clouds."""

    name: str
    meshes: dict[str, Mesh]
    clouds: Path | None = None
    _clean: dict[tuple[str, int, int], np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> Dataset:
        """The built-in shapes, or a `folder` in the PU-Net layout, or a folder of meshes."""
        if folder is None:
            return cls("built-in", {name: make() for name, make in builtin.SHAPES.items()})
        root = Path(folder)
        punet = (root / "meshes" / "test").is_dir()
        paths = files.listing(root / "meshes" / "test" if punet else root, MESH_SUFFIXES)
        if not paths:
            raise InputError(f"{root}: no meshes ({', '.join(MESH_SUFFIXES)}) in it or in its meshes/test")
        unique = len({path.stem for path in paths}) == len(paths)
        meshes = {path.stem if unique else path.name: files.read_mesh(path) for path in paths}
        return cls(str(root), meshes, root / "pointclouds" / "test" if punet else None)

    def stored(self, count: int) -> Path | None:
        """The folder of clean clouds of this size, if there is one."""
        folder = self.clouds / f"{count}_poisson" if self.clouds else None
        return folder if folder and folder.is_dir() else None

    def case(self, name: str, cell: Cell, seed: int) -> Case:
        """It depends on the seed, the shape's name and the cell, and not on what else is run."""
        mesh, rng = self.meshes[name], generator(seed, name, cell.noise, float(cell.level), cell.points)
        if cell.scanned:
            with blaming(Path(name)):
                view = scan(mesh, cell.noise, cell.points, cell.level, rng)
            return Case(name, mesh, view.clean, view.noisy)
        clean = self.clean(name, cell.points, seed)
        return Case(name, mesh, clean, add_noise(clean, cell.noise, cell.level, rng))

    def clean(self, name: str, count: int, seed: int) -> np.ndarray:
        """The stored clean cloud, or else a Poisson-disk sample."""
        key = (name, count, seed)
        if key in self._clean:
            return self._clean[key]
        if folder := self.stored(count):
            paths = [path for path in files.listing(folder) if path.stem == name]
            if not paths:
                raise InputError(f"{folder}: no clean cloud for the mesh {name}")
            self._clean[key] = files.points_of(files.read_cloud(paths[0]))
        else:
            with blaming(Path(name)):
                self._clean[key] = sample_surface(self.meshes[name], count, generator(seed, name, count))[0]
        return self._clean[key]


def generator(seed: int, *labels: object) -> np.random.Generator:
    return np.random.default_rng([seed, *(zlib.crc32(os.fsencode(str(label))) for label in labels)])
