"""The judge's loss on one lesson. Errors count as a share of the noise around them, so harm to exact points is dear."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import smooth_l1_loss

from ..model.climbing import Climb
from ..model.cues import Hints
from ..model.judge import REGION, Judge, Verdict, along_rays, choose_scales
from ..model.pyramid import SCALES, Scale, around, build_pyramid, handed_up
from ..ops.neighbours import search
from ..ops.planes import dot
from ..ops.rowwise import join
from ..shapes.draws import Rng, chance, log_uniform, pick, rotation
from ..shapes.scanner.measuring import DOUBTFUL, LEAF, STRAY

LEAST_NOISE = 0.015
"""In spacings: clean points count as having this much."""
SLIDING = 0.5
"""The weight of what a move adds to the error along the surface, beside the error across it."""
SCORED, SMALL_PART, LEAST_PART = 0.25, 300, 25
"""The share of points that get a verdict, or as many as SMALL_PART of a part. Parts under LEAST_PART are not scored."""
CAUTION = 1.5
"""By how much more it counts to take foliage for a surface than the other way round."""
CROPPED_FROM = 5000
WEIGHTS = {
    "surface": 1.0,
    "parts": 1.5,
    "errors": 0.2,
    "regrets": 0.6,
    "guesses": 0.3,
    "uncertainty": 0.02,
    "loose": 0.4,
    "stray": 1.5,
    "sampled": 0.35,
}


class Answers(NamedTuple):
    errors: Tensor  # (N, 3) from the true positions to the points
    normals: Tensor  # (N, 3)
    noise: Tensor  # (N,) the squared error that is usual around each point
    part: Tensor  # (N,)
    loose: Tensor  # (N,): 1 for leaves and for the points among them

    def across(self, moves: Tensor) -> Tensor:
        """(N, P) squared distances to the surface after (N, P, 3) moves, or to the true position without one."""
        errors, normals = self.errors[:, None] + moves, self.normals[:, None]
        return torch.where(dot(normals, normals) > 0, dot(errors, normals).square(), dot(errors, errors))

    def harm(self, moves: Tensor) -> Tensor:
        """(N, P) squared errors after (N, P, 3) moves, in the noise's terms. Sliding away from the truth counts."""
        across, after = self.across(moves), self.errors[:, None] + moves
        before = dot(self.errors, self.errors)[:, None] - self.across(torch.zeros_like(moves[:, :1]))
        return (across + SLIDING * (dot(after, after) - across - before).relu()) / self.noise[:, None]


def lesson_losses(judge: Judge, lesson: np.ndarray, rng: Rng, device: torch.device) -> dict[str, Tensor]:
    """The terms of `WEIGHTS`. The lesson is turned, and the judge is sometimes given hints."""
    level = chance(rng, 0.7)
    turn = _heading(rng) if level else rotation(rng)
    sampled = bool(lesson["sampled"][0])
    if len(lesson) > CROPPED_FROM and chance(rng, 0.6):  # More lessons a step teach more than larger ones.
        apart = np.square(lesson["point"] - rng.choice(lesson["point"][lesson["part"] >= LEAF])).sum(1)
        lesson = lesson[apart <= np.quantile(apart, log_uniform(rng, 0.25, 0.7))]

    def column(name: str, turned: bool = True) -> Tensor:
        values = torch.from_numpy(np.ascontiguousarray(lesson[name])).to(device)
        values = values.double() if name == "point" else values.float()
        return values @ values.new_tensor(turn) if turned else values

    with torch.no_grad():
        pyramid, proposals = build_pyramid(column("point"), search), column("moves")
        rays, errors, normals = (column(name) for name in ("ray", "error", "normal"))
        truth = _truth(errors, normals, column("part", False).long(), pyramid[0])
        deviation = dot(truth.errors, truth.errors)[truth.part >= LEAF].mean().sqrt().item()
        hints = Hints(
            rays if rays.any() and chance(rng, 0.3 if lesson["upright"][0] else 0.55) else None,
            deviation * log_uniform(rng, 0.7, 1.6) if deviation > 0 and chance(rng, 0.2) else None,
            level and bool(lesson["upright"][0]) and chance(rng, 0.4),
        )
        regrets = _regrets(truth, proposals, pyramid, hints)
    scouting = judge.scout(pyramid, hints)
    with torch.no_grad():
        exploring = proposals.new_tensor(rng.normal(0, pick(rng, [0.01, 0.01, 0.1]), SCALES))
        chosen = choose_scales(scouting.regrets + exploring, judge.config.cost * log_uniform(rng, 0.3, 3), pyramid)
        chosen *= not (sampled and chance(rng, 0.8))
        seen = chosen == 0
        moves = proposals[torch.arange(len(chosen), device=device), chosen]
        climb = Climb(moves, column("slides") * seen[:, None], column("stray", False) * seen)
        _, part, sizes = truth.part.unique(return_inverse=True, return_counts=True)
        share = (SMALL_PART / sizes[part]).clamp(SCORED, 1)
        rows = (share.new_tensor(rng.random(len(share))) < share).nonzero()[:, 0]
    verdict = judge.decide(pyramid, hints, scouting, climb, chosen, search, rows)
    if sampled:
        truth = truth._replace(errors=truth.errors + climb.slides)
    losses = _verdict_losses(verdict, Answers(*(values[rows] for values in truth)), 1 / share[rows])
    losses["regrets"] = smooth_l1_loss(_centred(scouting.regrets), _centred(regrets), beta=0.3)
    wanted = torch.stack([truth.loose, (truth.noise.sqrt() / pyramid[0].spacing).log()], 1)
    (loose, noise), guesses = handed_up(handed_up(wanted, pyramid[0]), pyramid[1]).unbind(1), scouting.guesses
    losses["guesses"] = cross_entropy(guesses[:, 0], loose.clamp(0, 1), 1 + CAUTION * loose)
    losses["guesses"] += smooth_l1_loss(guesses[:, 2] - 1, noise)
    losses["sampled"] = cross_entropy(guesses[:, 1], torch.full_like(loose, sampled)) * (1 + sampled)
    return losses


def _verdict_losses(verdict: Verdict, truth: Answers, weights: Tensor) -> dict[str, Tensor]:
    real = weights * (truth.part >= LEAF)

    def mean(values: Tensor, weights: Tensor = real) -> Tensor:
        return (values * weights).sum() / weights.sum().clamp_min(1)

    candidates = join([torch.zeros_like(verdict.moves), verdict.candidates]).view(len(weights), -1, 3)
    errors = (truth.harm(candidates) + 0.02).clamp_max(400).log() / 2
    surprise = (truth.across(verdict.moves.detach()[:, None])[:, 0] + 1e-4 * truth.noise) / verdict.uncertainty.square()
    stray = (truth.part == STRAY).float()
    surface = (mean(tempered(truth.harm(verdict.moves[:, None])[:, 0])) + 0.002).sqrt()
    return {
        "surface": surface.clamp_max(1) + surface.clamp_min(1).log(),
        "parts": _part_loss(verdict.moves, truth),
        "errors": mean(smooth_l1_loss(_centred(verdict.errors), _centred(errors), reduction="none").mean(1)),
        "uncertainty": mean(verdict.uncertainty.log() + 10 * (surprise / 20).log1p()),
        "loose": mean(cross_entropy(verdict.loose, truth.loose, 1 + CAUTION * truth.loose, reduction="none")),
        "stray": mean(
            cross_entropy(verdict.stray, stray, 1 + stray, reduction="none"), weights * (truth.part != DOUBTFUL)
        ),
    }


def _part_loss(moves: Tensor, truth: Answers) -> Tensor:
    """By how much each thing, however small, is shifted as a whole or ends further from its true points."""
    _, part, sizes = truth.part.clamp_min(DOUBTFUL).unique(return_inverse=True, return_counts=True)
    after, surface = truth.errors + moves, (truth.part >= 0).float()
    columns = [after, truth.errors, *(v[:, None] for v in (dot(after, after), dot(truth.errors, truth.errors)))]
    values = torch.cat([*columns, truth.noise[:, None], surface[:, None]], 1)
    means = values.new_zeros(len(sizes), values.shape[1]).index_add(0, part, values) / sizes[:, None]
    means = means[(sizes >= LEAST_PART) & (means[:, 9] > 0)]
    noise = torch.maximum(means[:, 7], means[:, 8])
    bias, own_bias = ((dot(shift, shift) / noise + 1e-4).sqrt() for shift in (means[:, :3], means[:, 3:6]))
    excess = 2 * (bias - own_bias.clamp_min(0.15)).relu() + ((means[:, 6] / noise + 1e-4).sqrt() - 1).relu()
    return excess.log1p().sum() / (len(means) + 2)


def _truth(errors: Tensor, normals: Tensor, part: Tensor, scale: Scale) -> Answers:
    real = (part >= LEAF).float()
    errors = errors * real[:, None]
    across = Answers(errors, normals, real, part, real).across(torch.zeros_like(errors[:, None]))[:, 0]
    sums = torch.stack([0.9 * across + 0.1 * dot(errors, errors), real], 1)
    for _ in range(4):
        sums = (sums + 7 * around(sums, scale)) / 8
    noise = sums[:, 0] / (sums[:, 1] + 1e-6)
    # Shared noise is small in places by chance, which nothing can know.
    relative = (noise / scale.spacing.square()).median()
    noise = (noise + (relative * scale.spacing.square()).clamp_max(noise.median())) / 2
    leaves = (part == LEAF).float()[:, None]
    loose = torch.maximum(leaves, (5 * around(around(leaves, scale), scale) - 0.25).clamp(0, 1))[:, 0]
    return Answers(errors, normals, noise + (LEAST_NOISE * scale.spacing.clamp_max(2)).square(), part, loose)


def _regrets(truth: Answers, proposals: Tensor, pyramid: list[Scale], hints: Hints) -> Tensor:
    """(R, SCALES). A proposal matters only where it beats staying and the planes, which cost nothing."""
    moves = join([proposals, torch.zeros_like(proposals[:, :1]), pyramid[0].moves]).view(len(proposals), -1, 3)
    moves = moves if hints.rays is None else along_rays(moves, hints.rays[:, None])
    errors = handed_up(tempered(truth.harm(moves)) * (truth.part >= LEAF)[:, None], pyramid[0])
    network, free = errors[:, :SCALES], errors[:, SCALES:]
    both = torch.cat([network.minimum(1.5 * free.amin(1, keepdim=True)), network.minimum(1.5 * free[:, :1])], 1)
    useful, alone = ((around(handed_up(both, pyramid[1]), pyramid[REGION]) + 0.002).log() / 2).chunk(2, 1)
    return 0.8 * useful + 0.2 * alone


def tempered(squared: Tensor, knee: float = 6.0) -> Tensor:
    """Squared errors that grow only as their roots past the knee, so that a few points do not drown the others."""
    return 2 * knee * ((1 + squared / knee).sqrt() - 1)


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(1, keepdim=True)


def _heading(rng: Rng) -> np.ndarray:
    """A turn about z, or a mirror image of one."""
    angle, mirror = rng.uniform(0, 7) * chance(rng, 0.8), pick(rng, [-1, 1])
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, sine, 0], [-sine * mirror, cosine * mirror, 0], [0, 0, 1]])
