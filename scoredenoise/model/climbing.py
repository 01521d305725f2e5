"""Running the network at one scale, and bringing every point of the cloud to the surface that it finds."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import fade
from ..ops.neighbours import Search, spatial_order
from ..ops.rowwise import rowwise
from .levels import even_levels
from .network import Network, Round

FITTED, FOLLOWED = 14, 6
"""Denoised points that fit a tangent plane, and planes that a point climbs to. The last of each has no weight."""


class Climb(NamedTuple):
    """What the network proposes for N points."""

    moves: Tensor  # (N, 3), straight to the surface
    slides: Tensor  # (N, 3), along it; zero where the network did not see the point itself
    stray: Tensor  # (N,) probability; likewise


def last_round(network: Network, points: Tensor, search: Search) -> Round:
    """The network's result on (N, 3) distinct points in spatial order."""
    own = search(points, points, network.config.neighbours)
    for last in network(points, even_levels(points, own, network.config.levels, search), search, own):  # noqa: B007
        pass
    return last


def climb(network: Network, points: Tensor, search: Search, followers: Tensor | None = None) -> Climb:
    """Denoise `points`. The result is theirs, or else that of `followers`, which the network never sees.

    A follower takes one whole step up the score of the nearest tangent planes.
    """
    last = last_round(network, points, search)
    order = spatial_order(last.points)
    anchors = last.points[order]
    rows, distance = search(anchors, anchors, FITTED)
    found = planes.fit(anchors, rows[:, :-1], fade(distance)).planes
    if followers is None:
        whole = (last.points - points).float()
        moves = planes.apply(torch.empty_like(found).index_copy_(0, order, found)[:, 3:], whole)
        return Climb(moves, whole - moves, network.stray_logit(last.features).sigmoid())
    found[:, :3] = 0  # A tangent plane passes through its point.
    rows, distance = search(anchors, followers, FOLLOWED)
    weights = _fade_past_nearest(distance)
    moves = planes.follow(found[:, None], anchors, followers, rows[:, :-1], weights)[:, 0, :3]
    return Climb(moves, torch.zeros_like(moves), torch.zeros_like(moves[:, 0]))


@rowwise
def _fade_past_nearest(distance: Tensor) -> Tensor:
    """(M, K - 1) weights that depend on the distances along a surface, however far a point is above it."""
    squared = (distance / (distance[:, -1:] + 1e-30)).square()
    return (1 - squared[:, :-1]).square() + 1e-9
