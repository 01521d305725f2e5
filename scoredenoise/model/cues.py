"""What the judge is told about each point. Every cue is a ratio of lengths, so units and origin drop out."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import fade
from ..ops.neighbours import Search
from ..ops.planes import dot
from ..ops.rowwise import join, rowwise
from .climbing import Climb
from .pyramid import AVERAGED, SCALES, Scale, around
from .relief import Relief, find_relief

SHAPE_CUES, HINT_CUES, CLIMB_CUES = 51, 7, 36
FINEST = 0.003
"""Lengths under this many spacings all look alike."""


class Hints(NamedTuple):
    """What is known about a cloud besides its points."""

    rays: Tensor | None = None  # (N, 3) float32 unit vectors from the sensor. The points then stay on them.
    accuracy: float | None = None  # the sensor's standard deviation
    upright: bool = False  # z is known to be up

    def table(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """For the (N,) points `like`: (N, 3) rays, and (N, 3) whether they are known, the accuracy and `upright`.

        What is not known is zero.
        """
        told = like.new_tensor([0, 0, 0, self.rays is not None, self.accuracy or 0, self.upright]).expand(len(like), 6)
        return told[:, :3] if self.rays is None else self.rays, told[:, 3:]


class Residuals(NamedTuple):
    """P kinds of move for each of N points, in spacings and with their squared lengths, and the neighbours' means."""

    own: Tensor  # (N, P, 4)
    mean: Tensor  # (N, P, 4)

    @property
    def moves(self) -> Tensor:
        return self.own[..., :3]

    @property
    def typical(self) -> Tensor:
        """(N, P) the neighbours' RMS length, at least FINEST."""
        return (self.mean[..., 3] + FINEST**2).sqrt()

    def cues(self) -> list[Tensor]:
        """Four (N, P): noise gives moves as long as their neighbours' that point any way. Erased relief does not."""
        squared, mean, typical = self.own[..., 3], self.mean[..., :3], self.mean[..., 3] + FINEST**2
        shared = dot(mean, mean) / typical, dot(self.moves, mean) / (typical + squared / 4)
        return [_size(squared), _size(typical), *shared]


def residuals(moves: Tensor, scale: Scale) -> Residuals:
    """Of (N, P, 3) moves, or of planes."""
    own = _in_spacings(moves, scale.spacing)
    return Residuals(own, around(own.flatten(1), scale).view_as(own))


@rowwise
def _in_spacings(moves: Tensor, spacing: Tensor) -> Tensor:
    moves = (moves[..., :3] / spacing[:, None, None]).clamp(-1e4, 1e4)
    return torch.cat([moves, dot(moves, moves)[..., None]], 2)


def point_cues(scale: Scale, found: Residuals, hints: Hints) -> Tensor:
    """(N, SHAPE_CUES + HINT_CUES), given the residuals to the scale's planes."""
    # On a scan's lattice, a point is in the middle of its few nearest, and they are in a line or a plane.
    close = planes.fit(scale.points, scale.own.rows[:, 1 : AVERAGED - 1], fade(scale.own.distance[:, 1:AVERAGED]))
    return _point_cues(scale, close, found, *hints.table(scale.spacing))


@rowwise
def _point_cues(scale: Scale, close: planes.Fit, found: Residuals, rays: Tensor, told: Tensor) -> Tensor:
    return join([*_shape_cues(scale, close, found), *_hint_cues(scale, found, rays, told)])


def _shape_cues(scale: Scale, close: planes.Fit, found: Residuals) -> list[Tensor]:
    """How the points lie around each one, and how far they are from the coarser scales' planes."""
    steps, projectors, typical = found.moves[:, 1:] - found.moves[:, :-1], scale.projectors[:, :3:2], found.typical
    height = _bounded(found.moves[:, 2] / typical[:, 2:3])
    middle, centres = (fit.centres / scale.spacing[:, None] for fit in (close, scale.fit))
    flatness, shares = (_size(fit.shares[:, 1:].relu()) for fit in (close, scale.fit))
    return [
        # Noise is as long-tailed and as rough on one side as on the other. A wood has a flat floor and a ragged top.
        height * dot(height, height)[:, None] / 2,
        height * (flatness[:, 1:] + 0.7),
        flatness,
        _size(dot(middle, middle)),
        _size(dot(height, height)),
        *found.cues(),
        _size(dot(steps, steps) / typical[:, 1:].square()),
        height,
        projectors[..., 2],
        projectors[..., :3].sum(2) - 1,
        shares,
        scale.fit.spreads[:, 2] * 2,
        _size(dot(centres, centres)),
        *((scale.own.distance[:, rank] / scale.spacing).clamp(0.01, 100).log() for rank in (1, 2, 3, 5, 8, 15)),
    ]


def _hint_cues(scale: Scale, found: Residuals, rays: Tensor, told: Tensor) -> list[Tensor]:
    """Zero for what is not known."""
    seen, accuracy, upright = told.unbind(1)
    return [
        seen,
        2 * dot(rays, planes.apply(scale.projectors[:, 2], rays)) - seen,
        3 * dot(rays, planes.apply(scale.fit.spreads, rays)),
        _bounded(dot(rays, found.moves[:, 2]) / found.typical[:, 2]),
        accuracy > 0,
        (accuracy > 0) * (accuracy / scale.spacing).clamp(FINEST, 100).log() / 2,
        upright,
    ]


class Proposed(NamedTuple):
    """The network's proposal in spacings, and the relief that it may erase: its means nearby and along a strip."""

    residuals: Residuals
    close: Tensor  # (N, 3)
    wide: Tensor  # (N, 1) its RMS length over the neighbours' neighbours
    relief: Relief


@rowwise
def climb_cues(spacing: Tensor, found: Residuals, proposed: Proposed, climb: Climb, chosen: Tensor) -> Tensor:
    """(N, CLIMB_CUES) of the network's proposal at the `chosen` (N,) scales."""
    (own, close, wide, relief), slides = proposed, climb.slides / spacing[:, None]
    move, typical, apart = own.moves[:, 0], own.typical, found.moves - own.moves
    return join(
        [
            *own.cues(),
            _bounded(3 * relief.move / wide),
            _bounded(3 * dot(relief.move, move)[:, None] / wide.square()),
            _bounded(3 * dot(relief.move, relief.move)[:, None].sqrt() / wide),
            _bounded(3 * join([relief.strength, relief.usual, relief.crowding - 0.5]) - 1.5),
            _bounded(move / typical),
            _bounded(close / typical),
            (dot(close, close)[:, None].sqrt() / typical).clamp_max(4),
            _size(dot(apart, apart) / typical.square()),
            _bounded(dot(found.moves, own.moves) / (found.typical * typical)),
            _size(dot(slides, slides)),
            climb.stray * 3,
            *(chosen.eq(index) for index in range(SCALES)),
        ]
    )


def examine(pyramid: list[Scale], climb: Climb, search: Search) -> Proposed:
    scale = pyramid[0]
    found = residuals(climb.moves[:, None], scale)
    move = found.moves[:, 0].contiguous()
    close = planes.mix(move, scale.own.rows[:, : AVERAGED - 1], fade(scale.own.distance[:, :AVERAGED]))
    wide = (around(found.mean[..., 3] + FINEST**2, scale) + FINEST**2).sqrt()
    return Proposed(found, close, wide, find_relief(pyramid, move, wide[:, 0], search))


def _size(squared: Tensor) -> Tensor:
    return (squared + FINEST**2).clamp_max(1e8).log() * (1 / 3) + 0.5


def _bounded(values: Tensor) -> Tensor:
    return (values.square() * (1 / 9) + 1).rsqrt() * values
