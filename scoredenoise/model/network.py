"""The denoising network: rounds of encoding and ascent, on a graph that is rebuilt as the points move."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..ascent import ascend
from ..ops.block import project
from ..ops.graph import local_spacing, shrink
from ..ops.neighbours import Neighbours, Search, search
from ..ops.rowwise import rowwise
from ..ops.score import Field
from .config import Architecture
from .encoder import Encoder, matrix
from .score import ScoreNetwork, ensemble_score


class Round(NamedTuple):
    """What one round found. Lengths are in the points' units."""

    points: Tensor  # (N, 3), after the ascent
    field: Field  # anchored at the points before it
    own: Neighbours  # of those anchors
    spacing: Tensor  # (N,)
    rough_spacing: Tensor  # (N,)
    features: Tensor  # (N, C), which the next round may overwrite


class Network(nn.Module):
    def __init__(self, config: Architecture) -> None:
        super().__init__()
        self.config = config
        self.start = nn.Parameter(torch.randn(config.width) * 0.3)
        self.history = nn.ParameterList(matrix(5, config.width) for _ in config.depths[1:])
        self.encoders = nn.ModuleList(Encoder(config, depth) for depth in config.depths)
        self.scores = nn.ModuleList(ScoreNetwork(config.width) for _ in config.depths)
        self.head, self.head_bias = matrix(config.width, 1, 0.1), nn.Parameter(torch.tensor([-4.0]))

    def forward(
        self, noisy: Tensor, levels: Sequence[Tensor], search: Search = search, own: Neighbours | None = None
    ) -> Iterator[Round]:
        """Denoise (N, 3) distinct points in spatial order. Each of `levels` picks rows of the level before it.

        `own` spares the first search. Gradients flow through the features and the moves, not the graph's geometry.
        """
        config, points, features = self.config, noisy, self.start.repeat(len(noisy), 1)
        for index, (encoder, score_network) in enumerate(zip(self.encoders, self.scores, strict=True)):
            fixed = points.detach()
            if index or own is None:
                own = search(fixed, fixed, config.neighbours)
            spacing, rough = local_spacing(own)
            if index == 0:
                first_spacing = spacing
            else:
                spacing = spacing.clamp(first_spacing / 4, first_spacing * 2)
                history = _history(fixed, noisy, spacing, first_spacing)
                add = features.addmm if torch.is_grad_enabled() else features.addmm_
                features = add(history, self.history[index - 1])
            features = encoder(features, fixed, own, spacing, levels, search)
            field = score_network(features, fixed)
            score = ensemble_score(field, own, spacing, config.anchors)
            reached = ascend(score, fixed, config.ascent_steps, config.step_size, config.step_decay)
            points = reached + (points - fixed) if points.requires_grad else reached
            yield Round(points, field, own, spacing, rough, features)

    def stray_logit(self, features: Tensor) -> Tensor:
        """From the last round's features, the (N,) logit of being a stray."""
        return project(features, self.head, self.head_bias)[:, 0]


@rowwise
def _history(points: Tensor, noisy: Tensor, spacing: Tensor, first_spacing: Tensor) -> Tensor:
    """(N, 5) how far each point has moved, and how its spacing has changed."""
    return torch.cat([shrink((points - noisy).float() / spacing[:, None]), (spacing / first_spacing).log()[:, None]], 1)
