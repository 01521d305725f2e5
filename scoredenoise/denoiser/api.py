"""`Denoiser` and `denoise`, for points in memory."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..columns import on_host
from ..devices import default_tile_points
from ..errors import InputError
from ..model.engine import MIN_POINTS, Engine
from ..progress import Progress, silent
from ..tiling import MIN_TILE_POINTS, ClusterRunner, LocalRunner, Runner
from .controls import Controls
from .guards import Guards
from .inputs import MemoryStream, as_floats, as_stream, depth_stream, like
from .moves import Moves, Result, why_unmoved
from .run import denoise_stream
from .selection import Selection

MAX_FIELD_TILES = 4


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
        self.tile_points = int(tile_points or default_tile_points(self.engine.device))

    @property
    def device(self) -> torch.device:
        """Where this process runs the network."""
        return self.engine.device

    def __call__(self, points: Any, *, mask: Any = None, progress: Progress = silent, **controls: Any) -> Any:
        """Denoise a plain or structured array, a tensor, a list of those, a `Cloud` or an Open3D cloud into its like.

        Row i stays row i. Only the rows of a boolean `mask` are denoised. `controls` are the fields of `Controls`.
        """
        wanted = Controls(**controls)
        plain = mask is None and replace(wanted, not_degrees=False, batch=None) in (Controls(), Controls(strength=1))
        clouds = points if isinstance(points, list | tuple) else [points]
        whole = all(map(torch.is_tensor, clouds)) and sum(c.shape[:-1].numel() for c in clouds) <= self.tile_points
        stays = plain and whole and isinstance(self.runner, LocalRunner)
        device = self.engine.model.network.start.device if stays else None
        return self._denoise(as_stream(points, wanted, device), mask, wanted, progress)[0]

    def run(self, points: Any, *, mask: Any = None, progress: Progress = silent, **controls: Any) -> Result:
        """The same, with each row's move, spacing, uncertainty and flags beside the output."""
        wanted = Controls(**controls)
        output, moves = self._denoise(as_stream(points, wanted), mask, wanted, progress)
        return moves.result(output)

    def depth(
        self, image: Any, intrinsics: Any, *, mask: Any = None, progress: Progress = silent, **controls: Any
    ) -> Any:
        """Denoise an (H, W) depth image along its rays, and return one of the same type and unit.

        `intrinsics` is a `Pinhole` or (fx, fy, cx, cy). `outliers="remove"` clears flying pixels, to 0 or to NaN.
        """
        wanted = Controls(**controls)
        return self._denoise(depth_stream(image, intrinsics, wanted), mask, wanted, progress)[0]

    def score_field(self, points: Any, *, not_degrees: bool = False) -> Callable[[Any], Any]:
        """The last round's ensemble score, as a function from (..., 3) positions to vectors in the cloud's units."""
        controls = Controls(not_degrees=not_degrees)
        chunk = Selection(as_stream(points, controls).first, controls)
        guards = Guards(chunk.cloud, len(chunk.cloud), controls)
        guards.add(chunk)
        guards.check()
        count, limit = len(chunk.rows), MAX_FIELD_TILES * self.tile_points
        if not MIN_POINTS <= count <= limit:
            raise InputError(f"a score field takes {MIN_POINTS} to {limit:,} points (see tile_points), not {count:,}")
        field = self.engine.score_field(chunk.observations())

        def score(positions: Any) -> Any:
            array = as_floats(positions)
            if array.shape[-1:] != (3,) or not np.isfinite(array).all():
                raise InputError(f"positions are finite and have shape (..., 3); these have shape {array.shape}")
            vectors = field(chunk.isotropic(array.reshape(-1, 3).astype(np.float64))) / (1, 1, chunk.z_factor)
            return like(vectors.reshape(array.shape).astype(array.dtype), positions)

        return score

    def _denoise(self, stream: MemoryStream, mask: Any, controls: Controls, progress: Progress) -> tuple[Any, Moves]:
        stream.mask = mask
        if (
            stream.sizes
            and isinstance(mask, list | tuple)
            and [on_host(part).ndim for part in mask] == [1] * len(stream.sizes)
        ):
            stream.mask = np.concatenate([on_host(part) for part in mask])
        output, moves = denoise_stream(stream, controls, self.runner, self.tile_points, progress)
        if warning := why_unmoved(stream.first, controls, moves.skipped):
            warnings.warn(warning, stacklevel=3)
        return output, moves


def denoise(
    points: Any, model: str | os.PathLike[str] = "default", device: str | torch.device | None = None, **controls: Any
) -> Any:
    """Denoise one cloud. `Denoiser` describes the arguments."""
    return Denoiser(model, device)(points, **controls)
