"""A cloud at five scales, each with a quarter of the points of the one before, and the planes that fit each."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import Graph, connect, fade, gather, local_spacing
from ..ops.neighbours import Neighbours, Search
from .encoder import FINE_SCALE
from .levels import thin

SCALES = 5
REGION = 2
"""The scale whose points stand for regions."""
THINNING = 4
MIN_POINTS = 32
"""With fewer distinct points there is no surface to find. No scale has fewer."""
NEIGHBOURS, AVERAGED, PARENTS = 16, 7, 6
"""Searched at the same scale; averaged into a coarser point; searched at the next scale. The last has no weight."""


class Scale(NamedTuple):
    points: Tensor  # (N, 3) float64, in spatial order
    own: Neighbours
    spacing: Tensor  # (N,)
    rough_spacing: Tensor  # (N,)
    graph: Graph  # among the points
    fit: planes.Fit  # to that graph
    moves: Tensor  # (N, S, 3) onto the planes of this scale and of each coarser one
    projectors: Tensor  # (N, S, 6) across those planes
    seeds: Tensor | None = None  # the rows around which the next scale's points were averaged
    children: Graph | None = None  # their part of `graph`
    parents: Graph | None = None  # from the next scale's points


def build_pyramid(points: Tensor, search: Search, count: int = SCALES) -> list[Scale]:
    """The scales of (N, 3) distinct points in spatial order, the finest first."""
    own = search(points, points, NEIGHBOURS)
    spacing, rough = local_spacing(own)
    graph = connect(points, points, own, FINE_SCALE * spacing, skip=1)
    fit = planes.fit(points, graph.rows, graph.weights)
    found = fit.planes[:, None]
    if count == 1:
        return [Scale(points, own, spacing, rough, graph, fit, found[..., :3], found[..., 3:])]
    # A point with no edges is no seed, so that a far stray changes no other point.
    seeds = thin(points, own, THINNING, MIN_POINTS, barred=graph.weights.sum(1) == 0)
    children = Graph(*(gather(part, seeds) for part in graph))
    coarser = build_pyramid(_averaged(points, own, children, seeds), search, count - 1)
    above = coarser[0]
    near = search(above.points, points, PARENTS)
    parents = connect(above.points, points, near, above.spacing[near.rows[:, 0]])
    theirs = torch.cat([above.moves, above.projectors], 2)
    found = torch.cat([found, planes.follow(theirs, above.points, points, parents.rows, parents.weights)], 1)
    return [
        Scale(points, own, spacing, rough, graph, fit, found[..., :3], found[..., 3:], seeds, children, parents),
        *coarser,
    ]


def handed_down(values: Tensor, pyramid: list[Scale]) -> Tensor:
    """(M, C) values of the last of these scales, interpolated to the first."""
    for scale in reversed(pyramid[:-1]):
        assert scale.parents is not None
        values = planes.mix(values, scale.parents.rows, scale.parents.weights)
    return values


def handed_up(values: Tensor, scale: Scale) -> Tensor:
    """The means of a scale's (N, C) values around each point of the next."""
    assert scale.children is not None
    return planes.mix(values, scale.children.rows, scale.children.weights)


def around(values: Tensor, scale: Scale) -> Tensor:
    """The means of (N, C) values over each point's neighbours."""
    return planes.mix(values, scale.graph.rows, scale.graph.weights)


def thickness(pyramid: list[Scale]) -> Tensor:
    """(N,) the RMS distance of the points around each one from their plane, at the scale where that is largest."""
    scale = pyramid[0]
    own = around(scale.fit.shares[:, 2:].relu() * (1.5 * scale.spacing[:, None]).square(), scale).sqrt()
    return (
        own[:, 0] if len(pyramid) == 1 else own.maximum(handed_down(thickness(pyramid[1:])[:, None], pyramid[:2]))[:, 0]
    )


def roundness(pyramid: list[Scale]) -> Tensor:
    """(N, 1) the share of the variance that is across the planes around each point, at the scale where it is least."""
    own = around(around(pyramid[0].fit.shares[:, 2:], pyramid[0]), pyramid[0])
    last = len(pyramid) == 1 or len(pyramid[1].points) <= 2 * MIN_POINTS  # So few look flat by chance.
    return own if last else own.minimum(handed_down(roundness(pyramid[1:]), pyramid[:2]))


def _averaged(points: Tensor, own: Neighbours, children: Graph, seeds: Tensor) -> Tensor:
    """The mean of each seed and its nearest points, but for those too far to have an edge."""
    weights = fade(own.distance[seeds, 1:AVERAGED]) * (children.weights[:, : AVERAGED - 2] > 0)
    centres = points[seeds]
    offsets = points[own.rows[seeds, 1 : AVERAGED - 1]] - centres[:, None]
    return centres + (offsets * weights[..., None]).sum(1) / (1 + weights.sum(1, keepdim=True))
