"""A batch's loss: the objectives, applied to every round and balanced between patches."""

import torch
from torch import Tensor
from torch.nn import functional

from ..model.network import Network
from ..ops.graph import gather
from ..ops.neighbours import search
from . import objectives
from .batches import Batch
from .objectives import Objective, squared

FLOOR = 0.008
"""Errors far under this, in squared spacings, are not worth reducing."""


def supervised_loss(network: Network, batch: Batch, patches: int, objective: Objective, frozen: int = 0) -> Tensor:
    """Each term is the log of a patch's mean error, so that all noise levels count alike.

    The first `frozen` rounds get no gradient, and run on the kernels of inference.
    """
    truth, order = batch.truth, batch.order
    inverse = torch.empty_like(order).scatter(0, order, torch.arange(len(order), device=order.device))
    real, spacing = truth.real.view(patches, -1), truth.spacing

    def means(errors: Tensor) -> Tensor:
        return (errors.view(patches, -1) * real).sum(1) / real.sum(1)

    def term(errors: Tensor, floor: Tensor | float = 0.0) -> Tensor:
        return ((means(errors) + FLOOR + floor).log() * batch.importance).mean()

    coming = network(gather(batch.noisy, order), batch.levels)
    with torch.no_grad():
        for _ in range(frozen):
            next(coming)
    rounds = list(coming)
    result, last = gather(rounds[-1].points, inverse), rounds[-1]
    with torch.no_grad():
        match = objectives.match(result.detach(), truth, objective)
        # The true pairing is a matching too, and the better one when there is little noise.
        paired = means(squared(result - truth.points, spacing)) < means(
            squared(result - match.target, spacing) + match.spread
        )
        paired = paired[:, None].expand_as(real).flatten()
        target, spread = torch.where(paired[:, None], truth.points, match.target), match.spread * ~paired
        feet, normals = gather(truth.points, match.nearest), gather(truth.normals, match.nearest)
        planes = gather(feet, order), gather(normals * truth.real[:, None], order), gather(spacing, order)
        back = gather(order, search(last.points.detach(), truth.points, 1).rows[:, 0])
        noise = means(squared(batch.noisy - truth.points, spacing))
        expected = noise / (1 + 4 * noise) + noise / 160  # roughly what a good model leaves
    chamfer = term(objectives.chamfer_error(result, truth, match.nearest, back), objective.tolerance * expected)
    loss = objective.chamfer * (1 + objective.tolerance) * chamfer
    for done in rounds:
        points, weight = gather(done.points, inverse), 1 if done is last else objective.early
        loss = loss + weight * term(squared(points - target, spacing) + spread)
        loss = loss + weight * objective.surface * term(objectives.surface_error(points - feet, normals, spacing))
        if objective.covering:
            covering = gather(objectives.covering_error(done, *planes, batch.jitter), inverse)
            loss = loss + objective.covering * (1 if done is last else 0.25) * term(covering)
    stray_logit = gather(network.stray_logit(last.features), inverse)
    strays = functional.binary_cross_entropy_with_logits(stray_logit, batch.stray)
    strays = strays + (batch.stray * squared(result - batch.noisy, spacing).log1p()).mean() / 4
    return loss + objective.stray * strays


def unsupervised_loss(network: Network, batch: Batch, patches: int) -> Tensor:
    rounds = network(gather(batch.noisy, batch.order), batch.levels)
    errors = [objectives.unsupervised_error(done, batch.jitter, patches).mean() for done in rounds]
    return torch.stack(errors).log().mean()
