"""Finding lines of relief, such as a conduit on a wall, that are no higher than the noise."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import fade, gather
from ..ops.neighbours import Search
from ..ops.planes import dot
from ..ops.strips import strip_sums
from .pyramid import REGION, Scale

CHARTS = 6
"""Regions searched for each point. The last has no weight."""
WIDTH = 0.2
"""Of a strip, in the regions' spacings."""
LEVEL, OUTWARD = (0.857, 0.515, 0.0), (0.371, -0.557, 0.743)
"""Few surfaces face the first, so on any wall it gives a level first axis. Few contain the second."""


class Relief(NamedTuple):
    """Of the strip through each point along which the moves agree best."""

    move: Tensor  # (N, 3) their mean
    strength: Tensor  # (N,) that mean, in standard errors
    usual: Tensor  # (N,) the RMS of that over all directions
    crowding: Tensor  # (N,) the strip's points over those of an average strip; high along a scan line


def find_relief(pyramid: list[Scale], moves: Tensor, typical: Tensor, search: Search) -> Relief:
    """From (N, 3) moves onto a smooth surface, and the (N,) RMS length of those around, in any one unit."""
    points, regions = pyramid[0].points, pyramid[REGION]
    near = search(regions.points, points, CHARTS)
    rows, weights, across = near.rows[:, :-1], fade(near.distance), regions.projectors[:, 0]
    level, outward = (across.new_tensor(direction).expand(len(across), 3) for direction in (LEVEL, OUTWARD))
    normal = torch.nn.functional.normalize(planes.apply(across, outward))
    first = torch.nn.functional.normalize(level - normal * dot(level, normal)[:, None])
    axes = torch.cat([first, torch.linalg.cross(normal, first)], 1) / (WIDTH * regions.spacing[:, None])
    charts = gather(torch.cat([axes, normal], 1), rows)
    offsets = (points[:, None] - gather(regions.points, rows)).float()
    places = torch.stack([dot(offsets, charts[..., :3]), dot(offsets, charts[..., 3:6])], 2)
    heights = dot(charts[..., 6:], moves[:, None])
    totals, counts = strip_sums(places, heights, rows, weights, len(across)).unbind(2)

    # A point is counted once for each of its charts, here and in the sums.
    counts = counts + 1e-3
    strengths = totals / (counts.sqrt() * 3 * typical[:, None])
    best = (6 * strengths.square().clamp_max(1e4)).softmax(1)
    move = planes.mix(normal, rows, weights) * (best * totals / counts).sum(1, keepdim=True)
    crowding = (best * counts).sum(1) / counts.mean(1)
    return Relief(move, (best * strengths.abs()).sum(1), strengths.square().mean(1).sqrt(), crowding)
