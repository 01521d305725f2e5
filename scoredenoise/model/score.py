"""The score network, and the ensemble that joins its local functions into one score."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from ..ops.block import project
from ..ops.graph import fade
from ..ops.neighbours import Neighbours
from ..ops.rowwise import join, rowwise
from ..ops.score import Field, ensemble
from .encoder import matrix

HIDDEN = 32
NEAREST_BONUS = math.exp(1.5)


class ScoreNetwork(nn.Module):
    """Turns each point's features into a local score function, which starts as zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.code, self.code_bias = matrix(width, HIDDEN), nn.Parameter(torch.zeros(HIDDEN))
        self.first, self.second = matrix(3, HIDDEN, 0.5), nn.Parameter(torch.zeros(4, HIDDEN))

    def forward(self, features: Tensor, points: Tensor) -> Field:
        return Field(points, project(features, self.code, self.code_bias), self.first, self.second * 0.25)


def ensemble_score(field: Field, found: Neighbours, spacing: Tensor, anchors: int) -> Callable[[Tensor], Tensor]:
    """The score of M positions near the queries of `found`, each from that query's nearest `anchors`."""
    rows, prior = _priors(Neighbours(*(part[:, : anchors + 1] for part in found)))
    return lambda positions: ensemble(field, positions, rows, prior, spacing)


@rowwise
def _priors(found: Neighbours) -> tuple[Tensor, Tensor]:
    nearest = 0 * found.distance[:, 0] + NEAREST_BONUS
    return found.rows[:, :-1], join([nearest, fade(found.distance)[:, 1:]])
