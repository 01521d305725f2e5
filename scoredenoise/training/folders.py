"""Scenes from a user's folder: meshes, clean clouds, noisy and clean pairs, or noisy clouds alone."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree

from .. import io
from ..cloud import is_point
from ..errors import InputError
from ..model.engine import Engine, ModelOptions, Observations
from ..ops.duplicates import first_copies
from ..ops.normals import estimate_normals
from ..shapes.draws import Rng, chance
from ..shapes.mesh import Mesh
from .patches import Scene
from .scenes import sampled

SCENE_POINTS = 50_000
"""A scene from a larger cloud is this many points around a random one."""
TRUSTED_MOVE = 0.5
"""In spacings. From heavier noise, a result has lost detail, and would teach the model to lose it too."""

Example = tuple[Path, Path | None]
"""A file, and the noisy cloud that goes with it if there is one."""


def list_examples(folder: Path) -> list[Example]:
    """Every cloud or mesh under `folder`; or, if it has `clean` and `noisy` subfolders, their files paired by name."""
    if not ((folder / "clean").is_dir() and (folder / "noisy").is_dir()):
        return [(path, None) for path in _files(folder)]
    clean, noisy = (
        {path.relative_to(side).with_suffix(""): path for path in _files(side)}
        for side in (folder / "clean", folder / "noisy")
    )
    if alone := sorted(clean.keys() ^ noisy.keys()):
        raise InputError(f"{folder}: '{alone[0]}' is in only one of clean/ and noisy/")
    return [(clean[name], noisy[name]) for name in clean]


def _files(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and io.is_cloud_file(path))
    if not paths:
        raise InputError(f"{folder}: no meshes or point clouds found")
    return paths


def taught(scene: Scene, teacher: Engine, rng: Rng) -> Scene:
    """A noisy scene with a model's result as its clean side. Only a result that took small moves gets fresh noise."""
    found = teacher.run(Observations(scene.clean), ModelOptions(normals=True))
    assert found.normals is not None
    trusted = np.median(np.linalg.norm(found.points - scene.clean, axis=1) / found.spacing) < TRUSTED_MOVE
    return Scene(found.points, found.normals, None if trusted and chance(rng, 0.5) else scene.noisy)


class SceneReader:
    """Reads one example, and makes any number of scenes from it."""

    def __init__(self, example: Example, unsupervised: bool) -> None:
        self.example, self.unsupervised, self._found = example, unsupervised, _read(example, unsupervised)

    def scene(self, size: int, rng: Rng) -> Scene:
        if isinstance(self._found, Mesh):
            return sampled(self._found, size, rng)
        (clean, noisy), path = self._found, self.example[0]
        if len(clean) < size:
            raise InputError(
                f"{path} has {len(clean):,} distinct points, and a patch takes {size:,}: lower --patch-points"
            )
        if len(clean) > (most := max(SCENE_POINTS, 5 * size)):
            rows = np.sort(self._tree.query(rng.choice(clean), most)[1])
            clean, noisy = clean[rows], None if noisy is None else noisy[rows]
        normals = estimate_normals(torch.from_numpy(clean), 10).numpy()
        return Scene(clean, normals, noisy, strays=not self.unsupervised)

    @cached_property
    def _tree(self) -> KDTree:
        """Shallow, so that it is quick to build: each query takes many leaves anyway."""
        assert not isinstance(self._found, Mesh)
        return KDTree(self._found[0], leafsize=SCENE_POINTS // 4, compact_nodes=False, balanced_tree=False)


def _read(example: Example, unsupervised: bool) -> Mesh | tuple[np.ndarray, np.ndarray | None]:
    """A mesh; or a cloud's distinct points, and their noisy side if noise is not to be drawn."""
    path, noisy_path = example
    cloud = io.read(noisy_path or path) if unsupervised else io.read(path)
    if noisy_path is None and not unsupervised and cloud.faces is not None and len(cloud.faces):
        return Mesh(cloud.points, cloud.faces).normalised()
    clean = cloud.points
    noisy = clean if unsupervised or noisy_path is None else io.read(noisy_path).points
    if len(noisy) != len(clean):
        raise InputError(f"{noisy_path} has {len(noisy):,} points and {path} has {len(clean):,}: pairs go row by row")
    rows = np.flatnonzero(is_point(clean) & is_point(noisy))
    rows = rows[first_copies(torch.from_numpy(clean[rows])).numpy() == np.arange(len(rows))]
    return clean[rows], noisy[rows] if unsupervised or noisy_path else None
