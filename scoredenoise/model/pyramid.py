"""A cloud at five scales, each with a quarter of the points of the one before, and the planes that fit each."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import Graph, connect, fade, gather, local_spacing
from ..ops.neighbours import Neighbours, Search
from ..ops.rowwise import rowwise
from .apart import cloud_sizes
from .encoder import FINE_SCALE
from .levels import thin

SCALES = 5
REGION = 2
"""The scale whose points stand for regions."""
THINNING = 4
MIN_POINTS = 32
"""With fewer distinct points there is no surface to find. No scale has fewer."""
WIDEST = 2
"""At so many scales, no spacing is under the point's own, or a dense part would cut the edges of a sparse one."""
NEIGHBOURS, AVERAGED, PARENTS = 16, 7, 6
"""Searched at the same scale; averaged into a coarser point; searched at the next scale. The last has no weight."""


class Scale(NamedTuple):
    points: Tensor  # (N, 3) float64, in spatial order
    own: Neighbours
    spacing: Tensor  # (N,)
    rough_spacing: Tensor  # (N,)
    graph: Graph  # among the points; at the finest scale, without its edges
    fit: planes.Fit  # to that graph
    planes: Tensor  # (N, SCALES, 9) of this scale and of each coarser one; the coarsest fills the rest
    seeds: Tensor | None = None  # the rows around which the next scale's points were averaged
    children: Graph | None = None  # their part of `graph`
    parents: Graph | None = None  # from the next scale's points

    @property
    def moves(self) -> Tensor:
        """(N, SCALES, 3) onto the planes."""
        return self.planes[..., :3]

    @property
    def projectors(self) -> Tensor:
        """(N, SCALES, 6) across them."""
        return self.planes[..., 3:]


def build_pyramid(points: Tensor, search: Search, count: int = SCALES) -> list[Scale]:
    """The scales of (N, 3) distinct points in spatial order, the finest first."""
    own = search(points, points, NEIGHBOURS)
    spacing, rough = local_spacing(own)
    if count <= WIDEST:
        spacing = spacing.maximum(rough)
    graph = connect(points, points, own, FINE_SCALE * spacing, skip=1)
    fit = planes.fit(points, graph.rows, graph.weights)
    if count == 1:
        return [Scale(points, own, spacing, rough, graph, fit, fit.planes[:, None].repeat(1, SCALES, 1))]
    # A point with no edges is no seed, so that a far stray changes no other point.
    seeds = thin(points, own, THINNING, search, MIN_POINTS, barred=graph.weights[:, 0] == 0)
    children = Graph(*(gather(part, seeds) for part in graph))
    if count == SCALES:  # No block runs among the finest points, and these are a tenth of a run's memory.
        graph = graph._replace(edges=graph.edges.new_empty(0))
    coarser = build_pyramid(_averaged(seeds, points, own, children.weights), search, count - 1)
    above = coarser[0]
    near = search(above.points, points, PARENTS)
    parents = connect(above.points, points, near, gather(above.spacing, near.rows[:, 0]))
    found = _with_coarser(fit.planes, points, parents, above.planes, above.points)
    return [Scale(points, own, spacing, rough, graph, fit, found, seeds, children, parents), *coarser]


@rowwise
def _with_coarser(own: Tensor, points: Tensor, parents: Graph, above: Tensor, sources: Tensor) -> Tensor:
    return torch.cat([own[:, None], planes.follow(above[:, :-1], sources, points, parents.rows, parents.weights)], 1)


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
    """(N, 1) the RMS distance of the points around each one from their plane, at the scale where that is largest."""
    squares = (scale.fit.shares[:, 2:].relu() * (FINE_SCALE * scale.spacing[:, None]).square() for scale in pyramid)
    return _over_scales(torch.maximum, [around(*pair).sqrt() for pair in zip(squares, pyramid, strict=True)], pyramid)


def roundness(pyramid: list[Scale], search: Search) -> Tensor:
    """(N, 1) the share of the variance that is across the planes around each point, at the scale where it is least."""
    shares = [around(around(scale.fit.shares[:, 2:], scale), scale) for scale in pyramid]
    for share, scale in zip(shares[1:], pyramid[1:], strict=True):  # So few look flat by chance.
        share.masked_fill_(cloud_sizes(scale.points, search)[:, None] <= 2 * MIN_POINTS, 1)
    return _over_scales(torch.minimum, shares, pyramid)


def _over_scales(choose: Callable[[Tensor, Tensor], Tensor], values: list[Tensor], pyramid: list[Scale]) -> Tensor:
    if len(values) == 1:
        return values[0]
    return choose(values[0], handed_down(_over_scales(choose, values[1:], pyramid[1:]), pyramid[:2]))


@rowwise
def _averaged(seeds: Tensor, points: Tensor, own: Neighbours, edges: Tensor) -> Tensor:
    """The mean of each seed and its nearest points, but for those too far to have a weight among its `edges`."""
    weights = fade(own.distance[:, 1:AVERAGED][seeds]) * (edges[:, : AVERAGED - 2] > 0)
    offsets = points[own.rows[:, 1 : AVERAGED - 1][seeds]] - points[seeds][:, None]
    return points[seeds] + (offsets * weights[..., None]).sum(1) / (1 + weights.sum(1, keepdim=True))
