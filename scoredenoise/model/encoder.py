"""The edge-convolution encoder: a U-shaped pass over the cloud and its coarse levels."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..ops.block import BlockWeights, block
from ..ops.graph import Graph, connect
from ..ops.neighbours import Neighbours, Search
from .config import COARSENING, Architecture

# Neighbours searched, and the graph's scale in spacings of the finer of its two levels.
POOL = 24, 2.0
ACROSS = 16, 1.5 * COARSENING**0.5
SPREAD = 7, 2.2
FINE_SCALE = 1.5


def matrix(inputs: int, outputs: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(inputs, outputs) * gain / inputs**0.5)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.source, self.target = matrix(width, width, 0.5), matrix(width, width, 0.5)
        self.geometry = matrix(8, width, 1.5)
        self.expand, self.reduce = matrix(2 * width, 2 * width), matrix(width, width, 0.5)
        self.target_bias, self.expand_bias = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(2 * width))

    def forward(self, sources: Tensor, targets: Tensor, graph: Graph) -> Tensor:
        return block(sources, targets, graph, BlockWeights(*(getattr(self, name) for name in BlockWeights._fields)))


class CoarseLevel(nn.Module):
    """Pools features onto a subset of the points, convolves there and on any coarser level, and spreads them back."""

    def __init__(self, config: Architecture, depth: int) -> None:
        super().__init__()
        self.pool, self.spread = Block(config.width), Block(config.width)
        self.across = nn.ModuleList(Block(config.width) for _ in range(config.coarse_blocks))
        self.coarser = CoarseLevel(config, depth - 1) if depth > 1 else None

    def forward(
        self, features: Tensor, points: Tensor, spacing: Tensor, levels: Sequence[Tensor], search: Search
    ) -> Tensor:
        few, few_spacing = points.index_select(0, levels[0]), spacing.index_select(0, levels[0])

        def graph(sources: Tensor, targets: Tensor, unit: Tensor, k: int, scale: float) -> Graph:
            found = search(sources, targets, min(k, len(sources)))
            return connect(sources, targets, found, unit * scale, skip=int(sources is targets))

        coarse = self.pool(features, features.index_select(0, levels[0]), graph(points, few, few_spacing, *POOL))
        across = graph(few, few, few_spacing, *ACROSS)
        for index, layer in enumerate(self.across):
            if self.coarser is not None and index == len(self.across) // 2:
                coarse = self.coarser(coarse, few, few_spacing * COARSENING**0.5, levels[1:], search)
            coarse = layer(coarse, coarse, across)
        return self.spread(coarse, features, graph(few, points, spacing, *SPREAD))


class Encoder(nn.Module):
    """One round's update of the (N, C) features: two fine blocks, with `depth` coarse levels between them."""

    def __init__(self, config: Architecture, depth: int) -> None:
        super().__init__()
        self.before, self.after = Block(config.width), Block(config.width)
        self.coarse = CoarseLevel(config, depth) if depth else None

    def forward(
        self,
        features: Tensor,
        points: Tensor,
        own: Neighbours,
        spacing: Tensor,
        levels: Sequence[Tensor],
        search: Search,
    ) -> Tensor:
        graph = connect(points, points, own, spacing * FINE_SCALE, skip=1)
        features = self.before(features, features, graph)
        if self.coarse is not None:
            features = self.coarse(features, points, spacing, levels, search)
        return self.after(features, features, graph)
