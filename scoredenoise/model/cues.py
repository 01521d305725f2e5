"""What the judge is told about each point. Every cue is a ratio of lengths, so units and origin drop out."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import fade
from ..ops.layout import by_column, by_row, join
from ..ops.neighbours import Search
from ..ops.planes import dot
from .climbing import Climb
from .pyramid import AVERAGED, SCALES, Scale, around
from .relief import find_relief

SHAPE_CUES, HINT_CUES, CLIMB_CUES = 51, 7, 36
FINEST = 0.003
"""Lengths under this many spacings all look alike."""


class Hints(NamedTuple):
    """What is known about a cloud besides its points."""

    rays: Tensor | None = None  # (N, 3) float32 unit vectors from the sensor. The points then stay on them.
    accuracy: float | None = None  # the sensor's standard deviation
    upright: bool = False  # z is known to be up


class Residuals(NamedTuple):
    """P kinds of move for each of N points, in spacings, beside those of their neighbours."""

    moves: Tensor  # (N, P, 3)
    typical: Tensor  # (N, P): the neighbours' RMS length, at least FINEST


def residuals(moves: Tensor, scale: Scale) -> tuple[list[Tensor], Residuals]:
    """Four (N, P) cues: noise gives moves as long as their neighbours' that point any way. Erased relief does not."""
    moves = (moves / scale.spacing[:, None, None]).clamp_(-1e4, 1e4)
    squared = dot(moves, moves)
    mean, typical = by_column(around(join([moves, squared]), scale)).tensor_split([-moves.shape[1]], 1)
    mean, typical = mean.view_as(moves), typical + FINEST**2
    shared = dot(mean, mean) / typical, dot(moves, mean) / (typical + squared / 4)
    return [_size(squared), _size(typical), *shared], Residuals(moves, typical.sqrt())


def shape_cues(scale: Scale) -> tuple[list[Tensor], Residuals]:
    """SHAPE_CUES columns: how the points lie around each one, and how far they are from the coarser scales' planes."""
    every, unit = scale.planes, scale.spacing[:, None]
    if missing := SCALES - every.shape[1]:
        every = join([every, *[every[:, -1]] * missing]).view(len(every), SCALES, -1)
    cues, found = residuals(every[..., :3], scale)
    steps, projectors, distance = found.moves.diff(dim=1), every[:, :3:2, 3:], by_column(scale.own.distance)
    height = _bounded(found.moves[:, 2] / found.typical[:, 2:3])
    # On a scan's lattice, a point is in the middle of its few nearest, and they are in a line or a plane.
    close = planes.fit(scale.points, scale.own.rows[:, 1 : AVERAGED - 1], by_row(fade(distance[:, 1:AVERAGED])))
    middle, centres = (by_column(fit.centres) / unit for fit in (close, scale.fit))
    flatness, shares = (_size(by_column(fit.shares)[:, 1:].relu()) for fit in (close, scale.fit))
    return [
        # Noise is as long-tailed and as rough on one side as on the other. A wood has a flat floor and a ragged top.
        height * dot(height, height)[:, None] / 2,
        height * (flatness[:, 1:] + 0.7),
        flatness,
        _size(dot(middle, middle)),
        _size(dot(height, height)),
        *cues,
        _size(dot(steps, steps) / found.typical[:, 1:].square()),
        height,
        projectors[..., 2],
        projectors[..., 0] + projectors[..., 1] + projectors[..., 2] - 1,
        shares,
        scale.fit.spreads[:, 2] * 2,
        _size(dot(centres, centres)),
        *((distance[:, rank] / scale.spacing).clamp_(0.01, 100).log_() for rank in (1, 2, 3, 5, 8, 15)),
    ], found


def hint_cues(scale: Scale, found: Residuals, hints: Hints) -> list[Tensor]:
    """HINT_CUES columns, zero for what is not known."""
    zero = torch.zeros_like(scale.spacing)
    seen, told = [zero] * 4, [zero] * 2
    if (rays := hints.rays) is not None:
        seen = [
            zero + 1,
            2 * dot(rays, planes.apply(scale.projectors[:, 2], rays)) - 1,
            3 * dot(rays, planes.apply(by_column(scale.fit.spreads), rays)),
            _bounded(dot(rays, found.moves[:, 2]) / found.typical[:, 2]),
        ]
    if hints.accuracy is not None:
        told = [zero + 1, (hints.accuracy / scale.spacing).clamp(FINEST, 100).log() / 2]
    return [*seen, *told, zero + hints.upright]


def climb_cues(
    pyramid: list[Scale], found: Residuals, climb: Climb, chosen: Tensor, search: Search
) -> tuple[list[Tensor], list[Tensor]]:
    """CLIMB_CUES columns of the network's proposal at the `chosen` (N,) scales, and three (N, 3) moves in spacings.

    Those are the proposal, and its means over a few points and along a strip: the relief that it may erase.
    """
    scale = pyramid[0]
    cues, (moves, typical) = residuals(by_column(climb.moves)[:, None], scale)
    move, slides, apart = moves[:, 0], by_column(climb.slides) / scale.spacing[:, None], found.moves - moves
    rows, weights = scale.own.rows[:, : AVERAGED - 1], by_row(fade(by_column(scale.own.distance[:, :AVERAGED])))
    close = by_column(planes.mix(move, rows, weights))
    wide = (around(typical.square(), scale) + FINEST**2).sqrt()
    relief = find_relief(pyramid, move, wide[:, 0], search)
    return [
        *cues,
        _bounded(3 * relief.move / wide),
        _bounded(3 * dot(relief.move, move)[:, None] / wide.square()),
        _bounded(3 * dot(relief.move, relief.move)[:, None].sqrt() / wide),
        _bounded(3 * join([relief.strength, relief.usual, relief.crowding - 0.5]) - 1.5),
        _bounded(move / typical),
        _bounded(close / typical),
        dot(close, close)[:, None].sqrt().div(typical).clamp_max(4),
        _size(dot(apart, apart) / typical.square()),
        _bounded(dot(found.moves, moves) / (found.typical * typical)),
        _size(dot(slides, slides)),
        climb.stray * 3,
        *(chosen == index for index in range(SCALES)),
    ], [move, close, relief.move]


def _size(squared: Tensor) -> Tensor:
    return (squared + FINEST**2).clamp_max_(1e8).log_().mul_(1 / 3).add_(0.5)


def _bounded(values: Tensor) -> Tensor:
    return values.square().mul_(1 / 9).add_(1).rsqrt_().mul_(values)
