"""What the denoiser is trained to minimise. Every error is squared, one a point, and in spacings."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.network import Round
from ..ops.graph import gather
from ..ops.neighbours import search
from ..ops.normals import fit_normals
from ..ops.score import local_scores

CANDIDATES = 16
DISK = 0.8
"""The radius, in spacings, of the piece of tangent plane that each clean point stands for."""
COVERED = (0, 1, 3, 6)
"""Ranks of the neighbours that the covering objective asks each anchor about."""
JITTER = 0.4
MEAN_OF = 16
THICK = 0.09
"""Unsupervised targets fade when under this share of the neighbours' variance is along their normal."""


@dataclass(frozen=True)
class Objective:
    """Weights of the terms beside the matching loss, and the settings of the matching."""

    surface: float = 0.4
    covering: float = 0.12
    chamfer: float = 6.0
    tolerance: float = 2.0
    """Chamfer errors count linearly up to this many times what the noise leads one to expect, so hard shapes matter."""
    early: float = 0.03
    """The weight of each round before the last."""
    stray: float = 16.0
    matching_steps: int = 16
    matching_blur: float = 0.08


class Truth(NamedTuple):
    """The clean side of a batch. Row i is the true position of noisy point i."""

    points: Tensor  # (N, 3)
    normals: Tensor  # (N, 3), zero where there is no surface
    spacing: Tensor  # (N,)
    real: Tensor  # (N,): 1, or 0 for a point that was added as a stray


class Match(NamedTuple):
    """Where each denoised point should be, and the clean point nearest to it."""

    target: Tensor  # (N, 3)
    spread: Tensor  # (N,): the squared blur of the target, which no move can remove
    nearest: Tensor  # (N,) rows


def match(points: Tensor, truth: Truth, objective: Objective) -> Match:
    """A nearly one-to-one matching of least squared distance, by Sinkhorn's iteration over near pairs."""
    found = search(truth.points, points, CANDIDATES)
    scale = gather(truth.spacing, found.rows)
    cost = (found.distance / scale).square().clamp_max(1e3) + 1e3 * (1 - gather(truth.real, found.rows))
    price = torch.zeros_like(truth.spacing)
    for step in range(1, objective.matching_steps + 1):
        blur = objective.matching_blur ** (step / objective.matching_steps)
        plan = ((gather(price, found.rows) - cost) / blur).softmax(1)
        taken = torch.zeros_like(price).index_add(0, found.rows.flatten(), (plan * truth.real[:, None]).flatten())
        price = price - 1.5 * blur * taken.clamp(0.2, 5).log()
    offsets = (gather(truth.points, found.rows) - points[:, None]).float()
    mean = (plan[..., None] * offsets).sum(1)
    spread = (plan * ((offsets - mean[:, None]) / scale[..., None]).square().sum(2)).sum(1)
    return Match(points + mean, spread, found.rows.gather(1, cost.argmin(1, keepdim=True))[:, 0])


def squared(offsets: Tensor, spacing: Tensor) -> Tensor:
    return offsets.float().square().sum(-1) / spacing.square()


def surface_error(offsets: Tensor, normals: Tensor, spacing: Tensor) -> Tensor:
    """From the disk around a clean point, given the offsets from that point. Past its rim, a point has left an edge."""
    across = ((offsets.float() * normals).sum(1) / spacing).square()
    return across + (squared(offsets, spacing) - across - DISK**2).relu()


def chamfer_error(points: Tensor, truth: Truth, nearest: Tensor, back: Tensor) -> Tensor:
    """Half of each direction: `nearest` has each point's clean row, and `back` each clean point's denoised row."""
    there = squared(points - gather(truth.points, nearest), truth.spacing)
    return (there + squared(gather(points, back) - truth.points, truth.spacing)) / 2


def _covered(done: Round, jitter: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One neighbour of each anchor, a position near it, and the anchor's own (N, 3) score there."""
    count = len(done.spacing)
    anchors = torch.arange(count, device=jitter.device)
    ranks = sum((anchors % len(COVERED) == i) * rank for i, rank in enumerate(COVERED))
    rows = done.own.rows[anchors, ranks]
    positions = gather(done.field.anchors, rows) + JITTER * done.spacing[:, None] * jitter
    scores = local_scores(done.field, positions, anchors[:, None], done.spacing)[:, 0, :3]
    return rows, positions, scores * done.spacing[:, None]


def covering_error(done: Round, feet: Tensor, normals: Tensor, spacing: Tensor, jitter: Tensor) -> Tensor:
    """The neighbourhood-covering objective: all around its anchor, a local score should lead to the surface.

    Point i's surface is the plane through `feet[i]`. Only the component along the normal counts, which leaves the
    score free to spread points out.
    """
    rows, positions, scores = _covered(done, jitter)
    miss = (positions - gather(feet, rows)).float() + scores
    return ((miss * gather(normals, rows)).sum(1) / spacing).square()


def unsupervised_error(done: Round, jitter: Tensor, patches: int) -> Tensor:
    """Section C of the supplement: a local score should lead to the mean of the query's nearest noisy points.

    The target keeps only its part along the normal, because the rest gathers points into clumps. It fades as the
    flattest quarter of a patch gets thin: little noise is then left, and it would only shrink curves and thin parts.
    """
    _, positions, scores = _covered(done, jitter)
    rows = search(done.field.anchors, positions, MEAN_OF).rows
    normals, near = (
        fit_normals(done.field.anchors, rows),
        (gather(done.field.anchors, rows) - positions[:, None]).float(),
    )
    shifts = near.mean(1)
    spread = near - shifts[:, None]
    thickness = (spread * normals[:, None]).sum(2).square().sum(1) / spread.square().sum((1, 2))
    flattest = thickness.view(patches, -1).sort(1).values[:, len(thickness) // patches // 4, None]
    target = ((shifts * normals).sum(1).view(patches, -1) * (flattest / THICK).clamp_max(1)).flatten()
    return squared(scores - normals * target[:, None], done.spacing)
