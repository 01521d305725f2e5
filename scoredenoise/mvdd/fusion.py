"""Making the views agree: depth fusion, and the final filter."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .rigs import BACKGROUND, SLOPE, THRESHOLD, VIEWS
from .views import Views, back_project, heights, to_image

PIXELS = 1.5
"""Psi: how far from its own pixel a point may return."""
RELATIVE_DEPTH = 0.012
"""Epsilon: how much its depth may change on the way, for maps of 64 pixels. It scales with a pixel's size."""


class Sightings(NamedTuple):
    """How each view sees the points of every view. Each field is (B, V, V, S²), the seeing view first."""

    height: Tensor
    gap: Tensor  # how far the point is in front of that view's surface
    found: Tensor  # whether that view has a surface within a pixel
    smooth: Tensor  # whether the surface is clear of edges there


def sightings(points: Tensor, maps: Tensor, views: Views) -> Sightings:
    """Look up `points` (B, V, S², 3) in every map."""
    x, y, height = to_image(points[:, None], views.axes[:, :, None, None], views.distance[:, :, None, None])
    foreground, places = (maps > THRESHOLD).float(), torch.stack([x, y], dim=-1).flatten(0, 1)
    planes = torch.stack([heights(maps) * foreground, foreground], dim=2).flatten(0, 1)
    (total, weight), (nearest, hit) = (
        F.grid_sample(planes, places, mode, align_corners=False).unflatten(0, (-1, VIEWS)).unbind(2)
        for mode in ("bilinear", "nearest")
    )
    blended = total / weight.clamp_min(1e-6)
    step = (hit > 0) & ((blended - nearest).abs() > 4 / maps.shape[-1])
    return Sightings(height, height - torch.where(step, nearest, blended), weight > 0.1, (weight > 0.999) & ~step)


def confirmations(maps: Tensor, views: Views) -> tuple[Tensor, Sightings]:
    """Whether each pixel, sent onto another view's surface and back, returns within psi and epsilon."""
    size, points = maps.shape[-1], back_project(maps, views)
    seen, distance = sightings(points, maps, views), views.distance[:, :, None, None]
    outward = points[:, None] + distance[..., None] * views.axes[:, :, None, None, 2]
    landed = points[:, None] + outward * (seen.gap / (distance - seen.height))[..., None]
    own = views.axes[:, None, :, None], views.distance[:, None, :, None]
    (x, y, height), (new_x, new_y, new_height) = to_image(points[:, None], *own), to_image(landed, *own)
    near = torch.hypot(new_x - x, new_y - y) * size / 2 < PIXELS
    level = (new_height - height).abs() < RELATIVE_DEPTH * 64 / size * (own[1] - height)
    others = ~torch.eye(VIEWS, dtype=torch.bool, device=maps.device)[..., None]
    return near & level & seen.found & others & (maps > THRESHOLD).flatten(2)[:, None], seen


def fuse(maps: Tensor, views: Views) -> Tensor:
    """Average each pixel's depth with the depths at which its ray meets the surfaces of the views that confirm it.

    The depths that return from the round trip would not do: between views at right angles they carry no correction.
    """
    confirms, seen = confirmations(maps, views)
    lift = 2 / maps.shape[-1]
    above, below = (sightings(back_project(maps + SLOPE * h, views), maps, views) for h in (lift / 2, -lift / 2))
    slope = torch.where(confirms & seen.smooth & above.smooth & below.smooth, (above.gap - below.gap) / lift, 0)
    slope = slope.clamp_min(0)  # below 0, that view sees the far side of a thin part
    rise = -(slope * seen.gap).sum(1) / (1 + slope.square().sum(1))  # each view's depth counts as equally exact
    return maps + SLOPE * rise.view_as(maps)


def keep_confirmed(maps: Tensor, views: Views) -> Tensor:
    """Turn the pixels that no other view confirms into background."""
    return torch.where(confirmations(maps, views)[0].any(1).view_as(maps), maps, BACKGROUND)
