"""What the judge is told about each point. Every cue is a ratio of lengths, so units and origin drop out."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..ops import planes
from ..ops.graph import fade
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
    cues: Tensor  # (N, 4 P)


def residuals(moves: Tensor, scale: Scale) -> Residuals:
    """Noise gives moves that are as long as their neighbours' and point any way. Erased relief does not."""
    moves = (moves / scale.spacing[:, None, None]).clamp(-1e4, 1e4)
    squared = dot(moves, moves)
    mean, typical = around(moves.flatten(1), scale).view_as(moves), around(squared, scale) + FINEST**2
    shared = dot(mean, mean) / typical, (dot(moves, mean) / (typical + squared / 4))
    return Residuals(moves, typical.sqrt(), torch.cat([_size(squared), _size(typical), *shared], 1))


def shape_cues(scale: Scale) -> tuple[Tensor, Residuals]:
    """(N, SHAPE_CUES): how the points lie around each one, and how far they are from the planes of coarser scales."""
    kinds = [min(kind, scale.moves.shape[1] - 1) for kind in range(SCALES)]
    found, fit, unit = residuals(scale.moves[:, kinds], scale), scale.fit, scale.spacing[:, None]
    steps, projectors = found.moves.diff(dim=1), scale.projectors[:, kinds[:3:2]]
    centres, height = fit.centres / unit, _bounded(found.moves[:, 2] / found.typical[:, 2:3])
    # On a scan's lattice, a point is in the middle of its few nearest, and they are in a line or a plane.
    close = planes.fit(scale.points, scale.own.rows[:, 1 : AVERAGED - 1], fade(scale.own.distance[:, 1:AVERAGED]))
    middle, flatness = close.centres / unit, _size(close.shares[:, 1:].relu())
    cues = [
        # Noise is as long-tailed and as rough on one side as on the other. A wood has a flat floor and a ragged top.
        height * dot(height, height)[:, None] / 2,
        height * (flatness[:, 1:] + 0.7),
        flatness,
        _size(dot(middle, middle))[:, None],
        _size(dot(height, height))[:, None],
        found.cues,
        _size(dot(steps, steps) / found.typical[:, 1:].square()),
        height,
        projectors[..., 2],
        projectors[..., :3].sum(2) - 1,
        _size(fit.shares[:, 1:].relu()),
        fit.spreads[:, 2:3] * 2,
        _size(dot(centres, centres))[:, None],
        (scale.own.distance[:, [1, 2, 3, 5, 8, 15]] / unit).clamp(0.01, 100).log(),
    ]
    return torch.cat(cues, 1), found


def hint_cues(scale: Scale, found: Residuals, hints: Hints) -> Tensor:
    """(N, HINT_CUES), zero for what is not known."""
    cues = scale.spacing.new_zeros(len(scale.spacing), HINT_CUES)
    if (rays := hints.rays) is not None:
        cues[:, 0] = 1
        cues[:, 1] = 2 * dot(rays, planes.apply(scale.projectors[:, 2], rays)) - 1
        cues[:, 2] = 3 * dot(rays, planes.apply(scale.fit.spreads, rays))
        cues[:, 3] = _bounded(dot(rays, found.moves[:, 2]) / found.typical[:, 2])
    if hints.accuracy is not None:
        cues[:, 4], cues[:, 5] = 1, (hints.accuracy / scale.spacing).clamp(FINEST, 100).log() / 2
    cues[:, 6] = float(hints.upright)
    return cues


def climb_cues(
    pyramid: list[Scale], found: Residuals, climb: Climb, chosen: Tensor, search: Search
) -> tuple[Tensor, Residuals, Tensor]:
    """(N, CLIMB_CUES) of the network's proposal at the `chosen` (N,) scales, and its residuals.

    Last come its (N, 2, 3) means over a few points and along a strip, in spacings: the relief that it may erase.
    """
    scale = pyramid[0]
    own = residuals(climb.moves[:, None], scale)
    move, typical, slides = own.moves, own.typical, climb.slides / scale.spacing[:, None]
    rows, weights = scale.own.rows[:, : AVERAGED - 1], fade(scale.own.distance[:, :AVERAGED])
    close, apart = planes.mix(move[:, 0], rows, weights), found.moves - move
    wide = (around(typical.square(), scale) + FINEST**2).sqrt()
    relief = find_relief(pyramid, move[:, 0], wide[:, 0], search)
    cues = [
        own.cues,
        _bounded(3 * relief.move / wide),
        _bounded(3 * dot(relief.move, move[:, 0])[:, None] / wide.square()),
        _bounded(3 * dot(relief.move, relief.move)[:, None].sqrt() / wide),
        _bounded(3 * torch.stack([relief.strength, relief.usual, relief.crowding - 0.5], 1) - 1.5),
        _bounded(move[:, 0] / typical),
        _bounded(close / typical),
        dot(close, close)[:, None].sqrt().div(typical).clamp_max(4),
        _size(dot(apart, apart) / typical.square()),
        _bounded(dot(found.moves, move) / (found.typical * typical)),
        _size(dot(slides, slides))[:, None],
        climb.stray[:, None] * 3,
        torch.eye(SCALES, device=move.device)[chosen],
    ]
    return torch.cat(cues, 1), own, torch.stack([close, relief.move], 1)


def _size(squared: Tensor) -> Tensor:
    return (squared + FINEST**2).clamp_max(1e8).log() / 3 + 0.5


def _bounded(values: Tensor) -> Tensor:
    return values * (1 + values.square() / 9).rsqrt()
