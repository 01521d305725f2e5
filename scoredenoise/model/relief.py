"""Finding lines of relief, such as a conduit on a wall, that are no higher than the noise."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..ops import planes
from ..ops.graph import fade
from ..ops.neighbours import Search
from ..ops.planes import dot
from ..ops.strips import best_strips
from ..ops.structures import Charts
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
    near, across = search(regions.points, points, CHARTS), regions.projectors[:, 0]
    level, outward = (across.new_tensor(direction).expand(len(across), 3) for direction in (LEVEL, OUTWARD))
    normal = normalize(planes.apply(across, outward))
    first, width = normalize(level - normal * dot(level, normal)[:, None]), WIDTH * regions.spacing[:, None]
    axes = torch.stack([first / width, torch.linalg.cross(normal, first) / width, normal], 1)
    charts = Charts(regions.points, axes, near.rows[:, :-1].contiguous(), fade(near.distance))
    # A point is counted once for each of its charts, so its noise is the larger.
    mean, *others = best_strips(points, moves, 3 * typical, charts).unbind(1)
    return Relief(planes.mix(normal, charts.rows, charts.weights) * mean[:, None], *others)
