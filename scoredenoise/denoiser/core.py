"""The denoiser."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..model.engine import MIN_POINTS, Engine
from ..progress import Progress, silent
from ..tiling import MIN_TILE_POINTS, ClusterRunner, LocalRunner, MemoryStore, Runner, Tiler
from .arrays import as_floats, like
from .controls import Controls
from .directions import needs_normals, resolve
from .inputs import wrap
from .outcome import Outcome, Result
from .resident import denoise_resident

CPU_TILE_POINTS = 400_000
MAX_FIELD_TILES = 4
TOO_FEW = f"fewer than {MIN_POINTS} distinct points to denoise, so nothing was moved"


class Denoiser:
    """A loaded model, to call on one cloud after another.

    `model` is "default", "fast" or a weights file, and `device` is CUDA if there is one. A cloud of more than
    `tile_points` is denoised in tiles. With a Dask `client`, the tiles go to its workers, and `device` is theirs.
    `search` is the neighbour search, "builtin" or "torch-cluster".
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        device: str | torch.device | None = None,
        *,
        tile_points: int | None = None,
        client: Any = None,
        search: str = "builtin",
    ) -> None:
        if tile_points is not None and not tile_points >= MIN_TILE_POINTS:
            raise InputError(f"a tile has at least {MIN_TILE_POINTS} points, not {tile_points}")
        self.model = str(model)
        self.runner: Runner
        if client is None:
            self.engine = Engine(model, device, search)
            self.runner = LocalRunner(self.engine)
        else:
            self.engine = Engine(model, "cpu")
            self.runner = ClusterRunner(client, self.engine, None if device is None else str(device), search)
        self.tile_points = int(tile_points or _default_tile_points(self.engine.device))

    @property
    def device(self) -> torch.device:
        """Where this process runs the network."""
        return self.engine.device

    def __call__(self, points: Any, *, mask: Any = None, progress: Progress = silent, **controls: Any) -> Any:
        """Denoise an array, a tensor, a `Cloud` or an Open3D cloud, and return a new one of the same kind.

        Row i stays row i. Only the rows of a boolean `mask` are denoised. `controls` are the fields of `Controls`.
        """
        wanted = Controls(**controls)
        plain = mask is None and wanted == Controls() and isinstance(self.runner, LocalRunner)
        if plain and isinstance(points, torch.Tensor):
            result = denoise_resident(self.engine, points, self.tile_points)
            if result is not None:
                return result
        return self._denoise(points, mask, wanted, progress)[0]

    def run(self, points: Any, *, mask: Any = None, progress: Progress = silent, **controls: Any) -> Result:
        """The same, with each row's move, spacing and outlier flag beside the output."""
        output, outcome = self._denoise(points, mask, Controls(**controls), progress)
        return outcome.result(output)

    def score_field(self, points: Any) -> Callable[[Any], Any]:
        """The last round's ensemble score, as a function from (..., 3) positions to vectors in the cloud's units."""
        scene = wrap(points, Controls()).scene
        count, limit = len(scene.rows), MAX_FIELD_TILES * self.tile_points
        if not MIN_POINTS <= count <= limit:
            raise InputError(f"a score field takes {MIN_POINTS} to {limit:,} points (see tile_points), not {count:,}")
        field = self.engine.score_field(scene.isotropic(scene.before), np.arange(count))

        def score(positions: Any) -> Any:
            array = as_floats(positions)
            if array.shape[-1:] != (3,) or not np.isfinite(array).all():
                raise InputError(f"positions are finite and have shape (..., 3); these have shape {array.shape}")
            vectors = field(scene.isotropic(array.reshape(-1, 3).astype(np.float64))) / (1, 1, scene.z_factor)
            return like(vectors.reshape(array.shape).astype(array.dtype), positions)

        return score

    def _denoise(self, points: Any, mask: Any, controls: Controls, progress: Progress) -> tuple[Any, Outcome]:
        wrapped = wrap(points, controls)
        scene = wrapped.scene.masked(mask)
        controls = resolve(controls, scene)
        before = scene.isotropic(scene.before)
        tiler = Tiler(MemoryStore(), self.tile_points, needs_normals(controls))
        tiler.add(before)
        tiler.run(self.runner, progress)
        outcome = Outcome(scene, tiler.take(len(before)), controls)
        if outcome.skipped:
            warnings.warn(TOO_FEW, stacklevel=3)
        return wrapped.output(outcome), outcome


def denoise(
    points: Any, model: str | os.PathLike[str] = "default", device: str | torch.device | None = None, **controls: Any
) -> Any:
    """Denoise one cloud. `Denoiser` describes the arguments."""
    return Denoiser(model, device)(points, **controls)


def _default_tile_points(device: torch.device) -> int:
    if device.type != "cuda":
        return CPU_TILE_POINTS
    # At 3.5 kB a point, a tile and its widest margin take two thirds of the card.
    return min(torch.cuda.get_device_properties(device).total_memory // 8192, 8_000_000)
