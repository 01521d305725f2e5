"""The judge: a small network over the pyramid that decides where the score network runs, and what to make of it."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..ops.block import inherit, linear, perceptron, project
from ..ops.graph import Graph
from ..ops.neighbours import Search
from ..ops.planes import dot, shares_of
from ..ops.rowwise import join, rowwise, some_rows
from .climbing import Climb
from .cues import (
    CLIMB_CUES,
    HINT_CUES,
    SHAPE_CUES,
    Hints,
    Proposed,
    Residuals,
    climb_cues,
    examine,
    point_cues,
    residuals,
)
from .encoder import Block, matrix
from .pyramid import REGION, SCALES, THINNING, Scale, around, handed_down, handed_up

CANDIDATES = SCALES + 2
"""Staying, the plane of each scale, and the network's proposal."""
SHARPNESS = 3.0
SMOOTHING = 4
"""Regrets are averaged this many times over the regions: a small island costs the network all its surroundings."""
GRAZING = 0.25
"""Below this cosine between ray and normal (75 degrees), a move along the ray would be unbounded, and fades out."""


@dataclass(frozen=True)
class JudgeShape:
    width: int = 48
    cost: float = 0.4
    """The share by which the network must lower the error to be worth running on every point. On a quarter of them,
    a quarter of that will do."""

    def __post_init__(self) -> None:
        if self.width not in range(16, 257, 16) or not 0 <= self.cost <= 10:
            raise ValueError(f"not a valid judge: {self}")


class Scouting(NamedTuple):
    """What the judge makes of the points alone."""

    regrets: Tensor  # (R, SCALES): for each region, how much worse than the best it is to run the network at a scale
    guesses: Tensor  # (R, 3): the logits of `loose` and of being a sample of a shape; 1 + log(noise / spacing)
    cues: Tensor  # (N, SHAPE_CUES + HINT_CUES)
    residuals: Residuals
    features: list[Tensor]  # of the scales from 1 to REGION


class Verdict(NamedTuple):
    """One row a point. Lengths are in the points' units."""

    moves: Tensor  # (N, 3), which do not slide
    uncertainty: Tensor  # (N,)
    loose: Tensor  # (N,) logit of being in foliage or the like, or just under it
    stray: Tensor  # (N,) logit
    candidates: Tensor  # (N, CANDIDATES - 1, 3): the moves of all but staying
    errors: Tensor  # (N, CANDIDATES): the logarithm of each one's expected error, less a constant for each point


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight, self.bias = matrix(inputs, outputs, gain), nn.Parameter(torch.zeros(outputs))

    def forward(self, left: Tensor, right: Tensor | None = None) -> Tensor:
        return linear(left, left[:, :0] if right is None else right, self.weight, self.bias)

    def normalised(self, features: Tensor) -> Tensor:
        return project(features, self.weight, self.bias)


class Judge(nn.Module):
    """`scout` looks at the points, from fine to coarse. `decide` adds the network's proposal, and comes back down."""

    def __init__(self, config: JudgeShape) -> None:
        super().__init__()
        self.config, width = config, config.width

        def blocks(count: int) -> nn.ModuleList:
            return nn.ModuleList(Block(width) for _ in range(count))

        self.embed = nn.ModuleList(Linear(SHAPE_CUES * (1 + (scale > 0)) + HINT_CUES, width) for scale in range(SCALES))
        self.pool, self.across = blocks(SCALES - 1), blocks(SCALES - 1)
        self.spread, self.again = blocks(SCALES - 1 - REGION), blocks(SCALES - 1 - REGION)
        self.regret = Linear(width, SCALES + 3, 0.3)
        self.embed_climb = Linear(SHAPE_CUES + HINT_CUES + CLIMB_CUES, width)
        self.late_pool, self.late_across, self.late_spread = blocks(REGION), blocks(REGION + 2), blocks(REGION)
        self.hidden, self.outputs = Linear(width, 2 * width), Linear(2 * width, 2 * CANDIDATES + 6, 0.1)

    def scout(self, pyramid: list[Scale], hints: Hints) -> Scouting:
        found = residuals(pyramid[0].planes, pyramid[0])
        cues = point_cues(pyramid[0], found, hints)
        features, means = [self.embed[0](cues)], cues
        for index, scale in enumerate(pyramid[1:]):
            means = handed_up(means, pyramid[index]).mul_(1 if index else 2)
            shape = point_cues(scale, residuals(scale.planes, scale), Hints())[:, :SHAPE_CUES]
            own = self.embed[index + 1](shape, means)
            pooled = _pool(self.pool[index], features[-1], own, pyramid[index])
            features.append(self.across[index](pooled, pooled, scale.graph))
        for index in reversed(range(REGION, SCALES - 1)):
            heard = _spread(self.spread[index - REGION], features[index + 1], features[index], pyramid[index].parents)
            features[index] = self.again[index - REGION](heard, heard, pyramid[index].graph)
        regrets, guesses = self.regret.normalised(features[REGION]).split([SCALES, 3], 1)
        return Scouting(regrets / 3, 2 * guesses, cues, found, features[1 : REGION + 1])

    def decide(
        self,
        pyramid: list[Scale],
        hints: Hints,
        scouting: Scouting,
        climb: Climb,
        chosen: Tensor,
        search: Search,
        rows: Tensor | slice = slice(None),
    ) -> Verdict:
        """`climb` is the network's proposal at the `chosen` (N,) scales. The verdict is on the points `rows`."""
        finest, (middle, wide) = pyramid[0], scouting.features
        proposed = examine(pyramid, climb, search)
        fine = self.embed_climb(scouting.cues, climb_cues(finest.spacing, scouting.residuals, proposed, climb, chosen))
        middle = _pool(self.late_pool[0], fine, middle, finest)
        middle = self.late_across[0](middle, middle, pyramid[1].graph)
        wide = _pool(self.late_pool[1], middle, wide, pyramid[1])
        for layer in self.late_across[1:3]:
            wide = layer(wide, wide, pyramid[2].graph)
        middle = _spread(self.late_spread[1], wide, middle, pyramid[1].parents)
        middle = self.late_across[3](middle, middle, pyramid[1].graph)
        assert finest.parents is not None
        fine = _spread(self.late_spread[0], middle, fine[rows], some_rows(finest.parents, rows))
        outputs = perceptron(fine, self.hidden.weight, self.hidden.bias, self.outputs.weight, self.outputs.bias)
        del fine
        return _verdict(outputs, *some_rows((finest.spacing, scouting.residuals, proposed, hints.rays), rows))


@rowwise
def _verdict(outputs: Tensor, spacing: Tensor, found: Residuals, proposed: Proposed, rays: Tensor | None) -> Verdict:
    errors, leanings, gates, others = outputs.split([CANDIDATES, CANDIDATES, 3, 3], 1)
    size, loose, stray = others.unbind(1)
    options = join([found.moves, proposed.residuals.moves, proposed.close, proposed.relief.move]) * spacing[:, None]
    options = options.unflatten(1, (-1, 3))
    if rays is not None:
        options = along_rays(options, rays[:, None])
    weights = (leanings - SHARPNESS * errors.detach()).softmax(1)
    moves = (_amounts(weights, (gates - 3).sigmoid())[..., None] * options).sum(1)
    uncertainty = spacing * found.typical[:, 3].sqrt() * (size - 1.5).clamp(-9, 5).exp()
    return Verdict(moves, uncertainty, 2 * loose - 2, 2 * stray - 4, options[:, :-2], errors)


def _amounts(weights: Tensor, gates: Tensor) -> Tensor:
    """How much to take of each plane, of the proposal and of its two kinds of relief, from (N, 3) gates from 0 to 1.

    Taking back what a point's neighbours share keeps relief. On a curve, a plane is four times as far off as that of
    the scale before, so a step away from the next plane cancels that.
    """
    away, none = weights[:, 1:SCALES] * (0.6 * gates[:, 2:]), 0 * weights[:, 0]
    return join([weights[:, 1:-1] + join([away, none]) - join([none, away]), weights[:, -1], -2.5 * gates[:, :2]])


def choose_scales(regrets: Tensor, cost: float, pyramid: list[Scale]) -> Tensor:
    """(N,) the scale at which the network should see each point's region."""
    regrets = regrets + cost / THINNING ** torch.arange(SCALES, device=regrets.device)
    for _ in range(SMOOTHING):
        regrets = around(regrets, pyramid[REGION])
    return handed_down(regrets, pyramid[: REGION + 1]).argmin(1)


def along_rays(moves: Tensor, rays: Tensor) -> Tensor:
    """The moves along unit `rays` that reach the same planes as `moves` do along their normals."""
    squared, facing = dot(moves, moves), dot(moves, rays)
    return rays * (facing * squared / torch.maximum(facing.square(), GRAZING**2 * squared).clamp_min(1e-37))[..., None]


def _pool(layer: nn.Module, fine: Tensor, coarse: Tensor, scale: Scale) -> Tensor:
    """Each coarse point hears from its seed, and from the seed's neighbours."""
    assert scale.seeds is not None and scale.children is not None
    rows = scale.seeds[:, None].int()
    return layer(fine, inherit(fine, coarse, rows, coarse.new_full(rows.shape, 0.5)), scale.children)


def _spread(layer: nn.Module, coarse: Tensor, fine: Tensor, parents: Graph | None) -> Tensor:
    """Each fine point takes on the features of the coarse points near it, and then hears from them."""
    assert parents is not None
    return layer(coarse, inherit(coarse, fine, parents.rows, shares_of(parents.weights)), parents)
