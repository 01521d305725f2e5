"""Drawing noisy batches on the device, with fixed shapes."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..model.levels import random_levels
from ..noise import MODELS
from ..ops.neighbours import spatial_order
from ..shapes.draws import Rng, chance, log_uniform, rotation, weighted
from . import patches as columns
from .objectives import Truth

NOISE_SHARES = {
    "gaussian": 0.6,
    "laplace": 0.1,
    "anisotropic": 0.06,
    "unidirectional": 0.08,
    "uniform": 0.07,
    "discrete": 0.09,
}
SETTINGS = 1 << 13
DRAWS = 1 << 17
APART = 1e5
"""Patches are laid in a row, this many spacings apart, and denoised as one cloud."""


class Batch(NamedTuple):
    """B patches of P points. Rows go patch by patch."""

    noisy: Tensor  # (B * P, 3)
    truth: Truth
    stray: Tensor  # (B * P,): 1 for strays that noise cannot explain
    importance: Tensor  # (B,)
    order: Tensor  # (B * P,): a spatial order of `noisy`
    levels: list[Tensor]  # of `noisy[order]`
    jitter: Tensor  # (B * P, 3), standard normal


class Batches:
    """Each patch is turned or mirrored, and gets noise of a random kind and size unless it has a sensor's."""

    def __init__(self, patches: Tensor, count: int, depth: int) -> None:
        self.patches, self.count, self.depth = patches, count, depth
        self.kinds, self.deviations, self.turns, self.draws = (table.to(patches.device) for table in _tables())

    def draw(self, generator: torch.Generator) -> Batch:
        def pick(limit: int, *shape: int) -> Tensor:
            return torch.randint(limit, (self.count, *shape), generator=generator, device=self.patches.device)

        def turned(vectors: Tensor, turns: Tensor) -> Tensor:  # not a matrix product, which a GPU may round
            return (vectors[..., None] * turns[:, None]).sum(2)

        patch, turns, setting = self.patches[pick(len(self.patches))], self.turns[pick(SETTINGS)], pick(SETTINGS)
        clean, normals, errors = (turned(patch[..., c], turns) for c in (columns.CLEAN, columns.NORMAL, columns.ERROR))
        fresh = turned(self.draws[self.kinds[setting, None], pick(DRAWS, patch.shape[1])], self.turns[setting])
        errors = errors + fresh * self.deviations[setting, None, None] * patch[..., columns.GAIN, None]
        clearance, spacing = patch[..., columns.CLEARANCE], patch[..., columns.SPACING]
        deviation = errors.square().mean((1, 2)).sqrt()
        stray = clearance > 0.9 * spacing + 3.5 * deviation[:, None]
        # Sensors and heavy noise give gradients several times larger, which would drown out the others.
        importance = 1.4 * (1 + deviation).rsqrt() * (0.45 + 0.55 * patch[..., columns.GAIN].amax(1))
        clean = clean.double()
        clean[..., 0] += APART * torch.arange(self.count, device=clean.device)[:, None]
        noisy = (clean + errors).flatten(0, 1)
        truth = Truth(clean.flatten(0, 1), normals.flatten(0, 1), spacing.flatten(), (clearance == 0).float().flatten())
        levels = random_levels(len(noisy), self.depth, generator)
        jitter = torch.randn(noisy.shape, generator=generator, device=noisy.device)
        return Batch(noisy, truth, stray.float().flatten(), importance, spatial_order(noisy), levels, jitter)


@cache
def _tables() -> tuple[Tensor, ...]:
    """Each setting's kind of noise, deviation and turn; and for each kind, draws with a deviation of 1."""
    rng = np.random.default_rng(0)
    kinds = [weighted(rng, NOISE_SHARES) for _ in range(SETTINGS)]
    deviations, turns = [_deviation(rng, kind) for kind in kinds], [_turn(rng) for _ in kinds]
    draws = [model.draw(rng, DRAWS) / model.deviation for model in MODELS.values()]
    tables = (torch.from_numpy(np.array(values, np.float32)) for values in (deviations, turns, draws))
    return torch.tensor([list(MODELS).index(kind) for kind in kinds]), *tables


def _deviation(rng: Rng, kind: str) -> float:
    """In spacings, on each axis."""
    if chance(rng, 0.09):
        return 0.0 if chance(rng, 0.6) else log_uniform(rng, 0.02, 0.2)
    return log_uniform(rng, 0.22, 4.8) * MODELS[kind].deviation ** (0.5 if kind == "laplace" else 1)


def _turn(rng: Rng) -> np.ndarray:
    """An orthogonal matrix. Many keep the axes, as much real data does."""
    axes = rng.permutation(np.eye(3)) * rng.choice([-1, 1], 3)
    return axes if chance(rng, 0.3) else axes @ rotation(rng)
