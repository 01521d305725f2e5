"""Completing a shape from one depth image."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..cameras import Pinhole, to_world
from ..errors import InputError
from ..progress import Progress, silent
from .generation import ticker
from .isolation import object_mask
from .model import Model, Sampling
from .rigs import Placement
from .shape import Shape, to_points


@dataclass(frozen=True, eq=False)
class Observation:
    """A depth image of one object, and the cube rig that its camera defines."""

    points: np.ndarray  # (N, 3) all that were measured, in the camera's frame
    depth: np.ndarray  # (H, W) of the object, without strays; NaN elsewhere
    camera: Pinhole
    placement: Placement

    @classmethod
    def of(cls, depth: ArrayLike, camera: Pinhole) -> "Observation":
        image = np.asarray(depth, dtype=np.float64)
        if image.shape != (camera.height, camera.width):
            raise InputError(
                f"the depth image has shape {image.shape}; its camera's is {(camera.height, camera.width)}"
            )
        valid = np.isfinite(image) & (image > 0)
        points = camera.back_project(np.where(valid, image, np.nan))
        mask = object_mask(points)
        placement = replace(Placement.around(points[mask]), up=(0, -np.sign(camera.fy), 0))
        return cls(points[valid], np.where(mask, image, np.nan), camera, placement)

    def first_view(self, size: int) -> np.ndarray:
        """The map (S, S) of the rig's first camera. It stands where the real one does, so it sees no more or less."""
        rig = self.placement.rig
        rays = rig.cameras(size)[0].rays() @ (self.placement.matrix @ rig.poses[0])[:3, :3].T
        pixels = np.nan_to_num(self.camera.project(rays), nan=-1).round()
        column, row = np.clip(pixels, -1, (self.camera.width, self.camera.height)).astype(int).transpose(2, 0, 1)
        depth = np.pad(self.depth, 1, constant_values=np.nan)[row + 1, column + 1]
        return rig.encode(depth / rays[..., 2])[0]

    def completed(self, maps: np.ndarray, category: str | None) -> Shape:
        """The measured points, then those of the other seven of `maps` (V, S, S)."""
        rig = self.placement.rig
        added = to_world(to_points(maps, rig, first_view=1), self.placement.matrix)
        return Shape(np.concatenate([self.points, added]), maps, rig, category, observed=len(self.points))


def complete(
    depth: ArrayLike,
    camera: Pinhole,
    category: str | None = None,
    *,
    seed: int = 0,
    model: Model | None = None,
    sampling: Sampling | None = None,
    progress: Progress = silent,
) -> Shape:
    """The whole of the one object in `depth` (H, W), in the camera's frame and the depth's units.

    Depth is z, with 0 or NaN off the object. The measured points come first, unchanged and in the image's order.
    """
    seen, model, sampling = Observation.of(depth, camera), model or Model(), sampling or Sampling()
    tick = ticker(progress, "completing", sampling.passes(completing=True))
    maps = model.sample([seen.placement.rig], [category], [(seed,)], sampling, seen.first_view(model.size)[None], tick)
    return seen.completed(maps[0], category)
