"""The whole method on one set of points: scout, climb at the chosen scales, judge, and bound."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from ..ops.graph import gather, smoothed
from ..ops.neighbours import Search
from ..ops.planes import dot
from ..ops.rowwise import join, rowwise
from .apart import cloud_sizes
from .climbing import Climb, climb
from .cues import Hints
from .findings import Findings
from .frame_judge import FrameJudge
from .judge import Judge, Verdict, choose_scales
from .network import Network
from .pyramid import MIN_POINTS, REGION, Scale, around, build_pyramid, handed_down, handed_up, roundness, thickness

ISOLATED = 6.0
"""A point whose neighbours are this many times farther from it than from each other is a stray."""
SAMPLED = 0.25, 0.35
"""As the chance of being a sample of a shape goes from the first to the second, the network's own result takes over."""
LIGHT, SURER = (0.8, 1.15), 0.35
"""Under noise as light as the first, in spacings, a sample still looks even, so the chance must be this much more."""
HEAVY = 1.85, 2.1
"""Noise this thick, in the spacings of the noisy points, is more than the finest scale can undo."""
TAIL = 2.0
"""In a sample, a point needs this logit to be a stray: the network brings back the far ends of the noise."""
DOUBT = 0.25, 0.5
"""As the chance that a point is on no surface goes from the first to the second, its move fades to nothing."""
WOODED, AMONG_TREES = (0.12, 0.32), 0.12
"""As the share of foliage over some thousands of points goes from the first to the second, moves are cut to this many
spacings: a patch that looks like noise in the middle of a wood is more wood."""
ROUND = 0.115, 0.14
"""Where even the flattest scale has the second share of its variance across its planes, they are no surface's."""
THICKNESSES = 5.0
"""No move is longer than this many times the cloud's `thickness` around the point."""
UNUSUAL, ALWAYS_ALLOWED = 3.5, 0.75
"""Nor than the first times the mean move around it (twice that in a sample), unless under the second in spacings."""
CONTEXT = 1
"""Around the points that need it, the network also sees the neighbourhood of a scale this much coarser."""


class Networks(NamedTuple):
    network: Network
    judge: Judge
    frames: FrameJudge | None


class Overrides(NamedTuple):
    """(N,) figures of the surroundings that override the verdict."""

    sampled: Tensor
    roundness: Tensor
    foliage: Tensor
    thickness: Tensor


def denoise_points(
    model: Networks, points: Tensor, hints: Hints, search: Search, core: Tensor | None = None
) -> Findings:
    """Denoise (N, 3) distinct float64 points in spatial order, at least MIN_POINTS of them.

    If only the findings of a `core` (N,) of them are wanted, the finest scale is denoised only near that.
    """
    pyramid = build_pyramid(points, search)
    scouting = model.judge.scout(pyramid, hints)
    finest = pyramid[0] = pyramid[0]._replace(planes=points.new_empty(0))  # Frees them: the residuals have the rest.
    sampled = _sampled(scouting.guesses, pyramid) * (hints.rays is None)
    chosen = choose_scales(scouting.regrets, model.judge.config.cost, pyramid) * (sampled == 0)
    proposal = _propose(model.network, pyramid, chosen, core, search)
    verdict = model.judge.decide(pyramid, hints, scouting, proposal, chosen, search)

    ball, loose = roundness(pyramid, search), verdict.loose.sigmoid()[:, None]
    wide_ball, foliage = _widely(torch.cat([ball, loose], 1), pyramid, 0, 1).unbind(1)
    near = Overrides(sampled, ball[:, 0].maximum(wide_ball), foliage, thickness(pyramid)[:, 0])
    moves, bound, apart, stray, left_alone = _held_back(verdict, proposal, near, finest.spacing, finest.rough_spacing)
    moves = _bounded(moves, finest.spacing, bound, smoothed(moves[:, 3], finest.own), sampled)
    uncertainty = (verdict.uncertainty.square() + around(apart, finest)[:, 0]).sqrt()
    return Findings(moves, finest.spacing, uncertainty, stray, left_alone)


@rowwise
def _held_back(
    verdict: Verdict, proposal: Climb, near: Overrides, spacing: Tensor, rough: Tensor
) -> tuple[Tensor, ...]:
    """(N, 4) moves with their lengths, a bound on those, how much a sample's differ from the verdict, and two flags."""
    sampled = near.sampled[:, None]
    moves = verdict.moves * (1 - _ramp(near.roundness, *ROUND))[:, None]
    # The network was trained for samples, and a blend would undo its even spread.
    moves = moves.lerp(proposal.moves + proposal.slides, sampled)
    stray = (verdict.stray > TAIL * near.sampled) | (rough > ISOLATED * spacing)
    trust = 1 - _ramp(verdict.loose.sigmoid(), *DOUBT)
    moves = (moves * (trust * ~stray)[:, None]).nan_to_num(0, 0, 0)
    bound = (THICKNESSES * near.thickness).minimum(AMONG_TREES * spacing / _ramp(near.foliage, *WOODED).square())
    apart = sampled * (proposal.moves - verdict.moves)
    return join([moves, dot(moves, moves).sqrt()]), bound, dot(apart, apart)[:, None], stray, trust.eq(0) & ~stray


def _propose(network: Network, pyramid: list[Scale], chosen: Tensor, core: Tensor | None, search: Search) -> Climb:
    """Run the network at each scale, on no more of it than the points that chose that scale need."""
    points = pyramid[0].points
    proposal = Climb(*(points.new_zeros(len(points), *shape, dtype=torch.float32) for shape in ([3], [3], [])))
    if core is not None:
        chosen = chosen.where((chosen > 0) | core | _near(core, pyramid, 0, REGION + 1), len(pyramid))
    for index in chosen.bincount()[: len(pyramid)].nonzero()[:, 0].tolist():
        wanted = chosen == index
        needed = _near(wanted, pyramid, index, index + CONTEXT)
        if index == 0:
            needed |= wanted
        if not (needed := needed & (cloud_sizes(pyramid[index].points, search, needed) >= MIN_POINTS)).any():
            continue
        seen = needed.nonzero()[:, 0]
        if index:
            rows = wanted.nonzero()[:, 0]
            found = climb(network, gather(pyramid[index].points, seen), search, gather(points, rows))
            proposal.moves.index_copy_(0, rows, found.moves)
        else:
            for column, values in zip(proposal, climb(network, gather(points, seen), search), strict=True):
                column[wanted & needed] = values[wanted[seen]]
    return proposal


def _near(wanted: Tensor, pyramid: list[Scale], index: int, top: int) -> Tensor:
    """A mask of the points of scale `index` that are neighbours, at scale `top`, of the `wanted` (N,) of the finest."""
    if top >= len(pyramid) or wanted.all():
        return torch.ones_like(pyramid[index].spacing, dtype=torch.bool)
    near = wanted.float()[:, None]
    for scale in pyramid[:top]:
        assert scale.seeds is not None
        near = gather(near, scale.seeds) + handed_up(near, scale)
    return handed_down(near + around(near, pyramid[top]), pyramid[index : top + 1])[:, 0] > 0


def _sampled(guesses: Tensor, pyramid: list[Scale]) -> Tensor:
    """(N,) from 0 to 1. It is decided over a wide area, as a sample's thin parts look over-dense."""
    wide = _widely(torch.stack([guesses[:, 1].sigmoid(), guesses[:, 2] - 1], 1), pyramid, REGION, 10)
    chance, noise = wide[:, 0], wide[:, 1].exp()
    return _ramp(chance * (1 - _ramp(noise, *HEAVY)) - SURER * (1 - _ramp(noise, *LIGHT)), *SAMPLED)


def _widely(values: Tensor, pyramid: list[Scale], index: int, times: int) -> Tensor:
    """The (M, C) values of scale `index`, averaged several `times` at the coarsest scale, for the N points."""
    values = reduce(handed_up, pyramid[index:-1], values)
    for _ in range(times):
        values = around(values, pyramid[-1])
    return handed_down(values, pyramid)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


@rowwise
def _bounded(moves: Tensor, spacing: Tensor, bound: Tensor, usual: Tensor, sampled: Tensor) -> Tensor:
    """Cut (N, 4) moves with their lengths to the `bound`, and to a multiple of the `usual` that noise cannot pass."""
    allowed = (ALWAYS_ALLOWED * spacing).maximum(UNUSUAL * (1 + sampled) * usual).minimum(bound)
    return moves[:, :3] * (allowed / moves[:, 3]).nan_to_num(0, 1, 0).clamp_max(1)[:, None]
