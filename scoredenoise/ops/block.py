"""The encoder's residual block: an edge convolution and a gated MLP."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from . import backends
from .cpu import block as cpu
from .edge_conv import edge_conv
from .structures import EPSILON, BlockWeights, Graph


def normalise(features: Tensor) -> Tensor:
    """RMS norm. torch's own CUDA kernel for it is slow on rows this short."""
    return features * torch.rsqrt(features.norm(dim=1, keepdim=True).square() / features.shape[1] + EPSILON)


def linear_plain(left: Tensor, right: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    """A linear layer on the columns of (N, A) and (N, B) together."""
    return torch.addmm(bias, left, matrix[: left.shape[1]]).addmm_(right, matrix[left.shape[1] :])


def project_plain(features: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    """A linear layer on normalised (N, C) features."""
    return torch.addmm(bias, normalise(features), matrix)


def perceptron_plain(features: Tensor, first: Tensor, first_bias: Tensor, second: Tensor, bias: Tensor) -> Tensor:
    """Two layers on normalised (N, C) features."""
    return torch.addmm(bias, project_plain(features, first, first_bias).relu_(), second)


def inherit_plain(sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """The normalised (M, C) `targets`, plus the normalised (N, C) `sources` in `rows` (M, K) by (M, K) weights."""
    return normalise(targets) + embedding_bag(rows, normalise(sources), per_sample_weights=weights, mode="sum")


def block_plain(sources: Tensor, targets: Tensor, graph: Graph, w: BlockWeights) -> Tensor:
    """The (M, C) `targets` after they have heard from their neighbours among the (N, C) `sources`."""
    own = normalise(targets)
    sent = (own if sources is targets else normalise(sources)) @ w.source
    messages = edge_conv(sent, torch.addmm(w.target_bias, own, w.target), w.geometry, graph)
    gate, value = torch.addmm(w.expand_bias, torch.cat([own, messages], 1), w.expand).chunk(2, 1)
    return torch.addmm(targets, gate.relu() * value, w.reduce)


def linear(left: Tensor, right: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return (cpu.linear if backends.numba_inference(left) else linear_plain)(left, right, matrix, bias)


def project(features: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    return (cpu.project if backends.numba_inference(features) else project_plain)(features, matrix, bias)


def perceptron(features: Tensor, *layers: Tensor) -> Tensor:
    return (cpu.perceptron if backends.numba_inference(features) else perceptron_plain)(features, *layers)


def inherit(sources: Tensor, targets: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """As `inherit_plain`, but `targets` may be overwritten."""
    return (cpu.inherit if backends.numba_inference(targets) else inherit_plain)(sources, targets, rows, weights)


def block(sources: Tensor, targets: Tensor, graph: Graph, w: BlockWeights) -> Tensor:
    """As `block_plain`, but `targets` may be overwritten."""
    return (cpu.block if backends.numba_inference(targets) else block_plain)(sources, targets, graph, w)
