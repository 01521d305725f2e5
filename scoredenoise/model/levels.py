"""Choosing the points of the coarse levels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..ops.graph import fade, gather
from ..ops.neighbours import Neighbours, Search, spatial_order
from ..ops.rowwise import rowwise
from .apart import cloud_sizes, clouds_of
from .config import COARSENING

TIED, MOST_TIES = 1.001, 3
"""Neighbours within this multiple of the last rival's distance are tied with it, as on a grid, and are rivals too."""
LEAD = 1e-5
"""A lot wins only by this much, so that rounding does not choose among points whose surroundings are the same."""
LEAST = 3
"""Points that a level keeps even in the smallest cloud."""
DRAWN_FROM = 9
SCRAMBLE = 1.71, 2.33, 2.89
"""Long enough to wrap a lot around several times, and short enough that rounding seldom changes a winner."""


def draw_lots(points: Tensor, own: Neighbours) -> Tensor:
    """(N,) numbers from 0 to 1/2 that look random, and are continuous in the positions of each point's neighbours.

    So they depend on neither units, origin, the order of the rows, nor anything far away.
    """
    return _lots(points @ points.new_tensor(SCRAMBLE), own.rows[:, 1:DRAWN_FROM], own.distance[:, 1:DRAWN_FROM])


@rowwise
def _lots(heights: Tensor, rows: Tensor, distance: Tensor) -> Tensor:
    rises = (gather(heights, rows[:, :-1]) - heights[:, None]).float() + distance[:, :-1]
    turns = ((rises * fade(distance)).sum(1) / distance[:, -1]).nan_to_num(0, 0, 0) / 2
    return (turns - turns.round()).abs()


def thin(
    points: Tensor, own: Neighbours, group: int, search: Search, least: int = LEAST, barred: Tensor | bool = False
) -> Tensor:
    """The rows, in spatial order, whose lot is the lowest among their `group` nearest: a sample without clumps."""
    lots = draw_lots(points, own) + 2 * barred
    won = _winners(lots, Neighbours(*(part[:, : group + MOST_TIES] for part in own)), group)
    if (short := cloud_sizes(points, search, won) < least).any():
        clouds, order = clouds_of(points, search)[0], (lots + ~won).argsort()
        clouds, places = clouds[order].sort(stable=True)
        ranks = torch.arange(len(clouds), device=clouds.device) - torch.searchsorted(clouds, clouds)
        won = won.where(~short, torch.empty_like(won).index_copy_(0, order[places], ranks < least))
    kept = won.nonzero()[:, 0]
    return kept[spatial_order(gather(points, kept))]


@rowwise
def _winners(lots: Tensor, own: Neighbours, group: int) -> Tensor:
    rivals = own.distance[:, 1:] <= TIED * own.distance[:, :group][:, -1:]
    return ~((gather(lots, own.rows[:, 1:]) < lots[:, None] + LEAD) & rivals).any(1)


def even_levels(points: Tensor, own: Neighbours, thinning: Sequence[int], search: Search) -> list[Tensor]:
    """The network's coarse levels, each as rows of the one before. `own` is the points' neighbours."""
    levels: list[Tensor] = []
    for group in thinning:
        if levels:
            points = points[levels[-1]]
            own = search(points, points, min(max(group + MOST_TIES, DRAWN_FROM), len(points)))
        levels.append(thin(points, own, group, search))
    return levels


def random_levels(count: int, depth: int, generator: torch.Generator) -> list[Tensor]:
    """Levels of a fixed size, for training."""
    levels = []
    for _ in range(depth):
        shuffled = torch.rand(count, generator=generator, device=generator.device).argsort()
        count //= COARSENING
        levels.append(shuffled[:count].sort().values)
    return levels
