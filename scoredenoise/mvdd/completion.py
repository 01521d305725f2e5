"""Completing a shape from one depth image."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ..cameras import Pinhole, to_world
from ..errors import InputError
from ..progress import Progress, silent
from .generation import ticker
from .isolation import check_alone, without_strays
from .model import Model, Sampling
from .picking import grown
from .rigs import Placement
from .setting import Setting
from .shape import Shape, to_points

FAR = 0.7
"""A return this far past the rig's centre, in its radii, is behind the object."""


@dataclass(frozen=True, eq=False)
class Observation:
    """A depth image of one object, and the cube rig that its camera defines."""

    points: np.ndarray  # (N, 3) all that were measured of it, in the camera's frame
    depth: np.ndarray  # (H, W) of the object, without strays; NaN elsewhere
    camera: Pinhole
    placement: Placement
    scene: Setting | None = None
    """Without one, there is nothing but empty space around the object."""

    @classmethod
    def of(
        cls, depth: ArrayLike, camera: Pinhole, mask: ArrayLike | None = None, pick: tuple[int, int] | None = None
    ) -> Observation:
        if mask is not None and pick is not None:
            raise InputError("give a mask or a pixel to pick, not both")
        image = _sized(np.asarray(depth, dtype=np.float64), "depth image", camera)
        valid = np.isfinite(image) & (image > 0)
        image, up = np.where(valid, image, np.nan), np.array([0, -np.sign(camera.fy), 0])
        points, scene = camera.back_project(image), None
        if mask is None and pick is None:
            measured, kept = valid, without_strays(points, valid)
            check_alone(points, kept)
        else:
            marked = np.nan_to_num(np.asarray(mask)) != 0 if pick is None else grown(points, pick, up)
            measured = valid & _sized(marked, "mask", camera)
            scene = Setting.around(measured, points, camera, up)
            kept = scene.mask
        placement = Placement.around(points[kept] if scene is None else scene.extent(points[kept], up))
        return cls(points[measured], np.where(kept, image, np.nan), camera, replace(placement, up=tuple(up)), scene)

    def first_view(self, size: int) -> np.ndarray:
        """The map (S, S) of the rig's first camera, NaN where it is unknown. That stands where the real one does."""
        rig, matrix = self.placement.rig, self.placement.matrix
        rays = rig.cameras(size)[0].rays() @ (matrix @ rig.poses[0])[:3, :3].T
        view = rig.encode(self.camera.look_up(self.depth, rays) / rays[..., 2])[0]
        if self.scene is not None:
            view[self.scene.is_open(rays, self.placement.centre[2] + FAR * self.placement.radius)] = np.nan
        return view

    def completed(self, maps: np.ndarray, category: str | None) -> Shape:
        """The measured points, then those of `maps` (V, S, S) that the camera neither measured nor ruled out."""
        rig, matrix = self.placement.rig, self.placement.matrix
        added = to_world(to_points(maps, rig, first_view=int(self.scene is None)), matrix)
        if self.scene is not None:
            added = added[~self.scene.is_empty(added)]
        return Shape(np.concatenate([self.points, added]), maps, rig, category, len(self.points), matrix)


def _sized(image: np.ndarray, name: str, camera: Pinhole) -> np.ndarray:
    if image.shape != (camera.height, camera.width):
        raise InputError(f"the {name} has shape {image.shape}; its camera's is {(camera.height, camera.width)}")
    return image


def complete(
    depth: ArrayLike,
    camera: Pinhole,
    category: str | None = None,
    *,
    mask: ArrayLike | None = None,
    pick: tuple[int, int] | None = None,
    seed: int = 0,
    model: Model | None = None,
    sampling: Sampling | None = None,
    progress: Progress = silent,
) -> Shape:
    """The whole of one object in `depth` (H, W), in the camera's frame and the depth's units.

    Depth is z, with 0 or NaN for no return. The object is where `mask` (H, W) is not 0, or at the pixel `pick` (u, v),
    or else it is all that the image shows. Its measured points come first, unchanged and in the image's order.
    """
    seen, model, sampling = Observation.of(depth, camera, mask, pick), model or Model(), sampling or Sampling()
    given = seen.first_view(model.size)[None]
    tick = ticker(progress, "completing", sampling.passes(completing=True, inpainting=bool(np.isnan(given).any())))
    maps = model.sample([seen.placement.rig], [category], [(seed,)], sampling, given, tick)
    return seen.completed(maps[0], category)
