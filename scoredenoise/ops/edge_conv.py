"""Edge convolution: the messages that each target gathers from its neighbours."""

from typing import Any

import torch
from torch import Tensor

from . import backends
from .cpu import edge_conv as cpu
from .graph import Graph, gather


def edge_conv_plain(sources: Tensor, targets: Tensor, geometry: Tensor, graph: Graph) -> Tensor:
    """m_i = sum over j of w_ij relu(s_j + t_i + e_ij P) (1 + e_ij Q), where the (8, C) `geometry` stacks P and Q.

    `sources` is (N, C), and `targets` and the result are (M, C).
    """
    hidden = gather(sources, graph.rows) + targets[:, None] + graph.edges @ geometry[:4]
    return (hidden.relu() * (1 + graph.edges @ geometry[4:]) * graph.weights[..., None]).sum(1)


def edge_conv(sources: Tensor, targets: Tensor, geometry: Tensor, graph: Graph) -> Tensor:
    """The same without storing any (M, K, C) tensor. No gradient flows to the graph."""
    if backends.on_triton(sources):
        from .cuda import edge_conv as cuda

        return cuda.forward(sources, targets, geometry, *graph)
    if backends.on_numba(sources):
        return _NumbaEdgeConv.apply(sources, targets, geometry, *graph)
    return edge_conv_plain(sources, targets, geometry, graph)


class _NumbaEdgeConv(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        return cpu.forward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *cpu.backward(gradient, *ctx.saved_tensors), None, None, None
