"""A trained network with its samplers: seeds in, maps out."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..devices import bfloat16_where_fast, resolve_device, without_autocast
from ..errors import InputError
from . import samplers, schedule
from .conditioning import Condition
from .fusion import fuse
from .rigs import BACKGROUND, THRESHOLD, VIEWS, Rig
from .storage import load_network
from .views import Views

FUSE_BELOW = schedule.SIGMA[20]
"""The noise level of the last 20 of 1000 steps."""


@dataclass(frozen=True)
class Sampling:
    """How to sample. The three switches are there to measure what each part adds."""

    sampler: str = "fast"
    """`fast`, or `ancestral` for the paper's 1000 steps: Algorithm 1, or Algorithm 2 when a view is given."""
    steps: int = 32
    """Of the fast sampler."""
    fusion: bool = True
    epipolar_attention: bool = True
    global_attention: bool = True

    def __post_init__(self) -> None:
        if self.sampler not in ("fast", "ancestral"):
            raise InputError(f"no sampler '{self.sampler}': choose from fast, ancestral")
        if not 4 <= self.steps <= schedule.STEPS:
            raise InputError(f"the sampler takes 4 to {schedule.STEPS} steps, not {self.steps}")

    def passes(self, completing: bool, inpainting: bool = False) -> int:
        """How many times the network runs."""
        whole = self.steps if self.sampler == "fast" else schedule.STEPS * (1 + completing)
        return whole + inpainting * self.inpainting_steps

    @property
    def inpainting_steps(self) -> int:
        """Of the fast sampler, to fill in the unknown part of a given view."""
        return max(4, self.steps // 2)


class Model:
    """Loads once, for any number of shapes."""

    def __init__(self, weights: str | os.PathLike[str] = "mvdd", device: str | torch.device | None = None) -> None:
        self.device = resolve_device(device)
        self.network = load_network(weights, self.device)
        self.categories, self.size = self.network.config.categories, self.network.config.size

    def label(self, category: str | None) -> int:
        """The network's index of a class, or of an unknown one."""
        if category is not None and category not in self.categories:
            raise InputError(f"this model has no category '{category}': choose from {', '.join(self.categories)}")
        return len(self.categories) if category is None else self.categories.index(category)

    @torch.inference_mode()
    @without_autocast()
    def sample(
        self,
        rigs: Sequence[Rig],
        categories: Sequence[str | None],
        seeds: Sequence[Sequence[int]],
        sampling: Sampling,
        given: np.ndarray | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> np.ndarray:
        """Unfiltered maps (B, V, S, S). Each pass calls `tick`.

        Their first views are `given` (B, S, S), if it is. Where that is NaN, it is filled in first.
        """
        switches = torch.tensor([[sampling.epipolar_attention, sampling.global_attention]] * len(rigs))
        labels = torch.tensor([self.label(category) for category in categories], device=self.device)
        condition = Condition(Views.of(rigs, self.device), labels, switches.float().to(self.device))
        first = None if given is None else torch.tensor(given, dtype=torch.float32, device=self.device)
        noise = self._noise(seeds)
        if first is not None and first.isnan().any():
            first = self._inpainted(first, condition, noise, sampling.inpainting_steps, tick)
        denoise = self._denoiser(condition, first, sampling.fusion, tick)
        if sampling.sampler == "fast":
            maps = samplers.few_step(denoise, noise, sampling.steps)
        elif first is None:
            maps = samplers.ancestral(denoise, noise)
        else:
            maps = samplers.two_pass(self._denoiser(condition, None, False, tick), denoise, first, noise)
        return maps.cpu().numpy()

    def _inpainted(
        self, first: Tensor, condition: Condition, noise: samplers.Noise, steps: int, tick: Callable[[], None]
    ) -> Tensor:
        """Sample all eight views, hold the known pixels of the first, and show their points to the others."""
        free = self._denoiser(condition._replace(hint=first.nan_to_num(BACKGROUND)[:, None]), None, False, tick)

        def denoise(noisy: Tensor, level: float) -> Tensor:
            clean = free(noisy, level)
            return _with_first(clean, clean[:, 0].where(first.isnan(), first))

        filled = samplers.few_step(denoise, noise, steps)[:, 0]
        return filled.where(filled > THRESHOLD, BACKGROUND)

    def _denoiser(
        self, condition: Condition, given: Tensor | None, fusion: bool, tick: Callable[[], None]
    ) -> samplers.Denoise:
        def denoise(noisy: Tensor, level: float) -> Tensor:
            sigma = torch.full(noisy.shape[:2], level, device=self.device)
            if given is not None:
                noisy, sigma[:, 0] = _with_first(noisy, given), 0
            with bfloat16_where_fast(self.device):
                clean = self.network(noisy, sigma, condition)[0].clamp(-1, 1)
            if fusion and level <= FUSE_BELOW:
                clean = fuse(clean, condition.views)
            tick()
            return clean if given is None else _with_first(clean, given)

        return denoise

    def _noise(self, seeds: Sequence[Sequence[int]]) -> samplers.Noise:
        """One generator a shape, so that a shape does not depend on what else is in its batch."""
        states = [int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) for seed in seeds]
        generators = [torch.Generator(self.device).manual_seed(state) for state in states]
        shape = (VIEWS, self.size, self.size)
        return lambda: torch.stack([torch.randn(shape, generator=g, device=self.device) for g in generators])


def _with_first(maps: Tensor, first: Tensor) -> Tensor:
    return torch.cat([first[:, None], maps[:, 1:]], dim=1)
