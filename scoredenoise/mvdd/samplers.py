"""Samplers. Each is a function of a denoiser and a source of noise, so an analytic denoiser can test it."""

from collections.abc import Callable
from itertools import pairwise
from math import log, sqrt

from torch import Tensor

from .schedule import ALPHA_BAR, BETA, SIGMA, STEPS, few_levels

Denoise = Callable[[Tensor, float], Tensor]
"""From clean data plus sigma times unit noise, and sigma, to an estimate of the clean data."""
Noise = Callable[[], Tensor]
"""Fresh unit noise in the data's shape."""


def reverse_step(denoise: Denoise, x: Tensor, t: int, noise: Noise) -> Tensor:
    """Line 4 of Algorithm 1, with sqrt(1 - ALPHA_BAR) in the denominator, where the paper misprints alpha."""
    signal, spread = sqrt(ALPHA_BAR[t]), sqrt(1 - ALPHA_BAR[t])
    epsilon = (x - signal * denoise(x / signal, float(SIGMA[t]))) / spread
    mean = (x - float(BETA[t]) / spread * epsilon) / sqrt(1 - BETA[t])
    return mean + sqrt(BETA[t]) * noise() if t > 1 else mean


def ancestral(denoise: Denoise, noise: Noise) -> Tensor:
    """Algorithm 1."""
    x = noise()
    for t in range(STEPS, 0, -1):
        x = reverse_step(denoise, x, t, noise)
    return x


def two_pass(denoise: Denoise, denoise_given: Denoise, given: Tensor, noise: Noise) -> Tensor:
    """Algorithm 2, for data (B, V, ...) whose first view is `given` (B, ...).

    The first pass sees that view as noisy as the rest, and steps down and up again. The second sees it clean.
    """
    x = noise()
    for t in range(STEPS, 0, -1):
        x[:, 0] = sqrt(ALPHA_BAR[t]) * given + sqrt(1 - ALPHA_BAR[t]) * noise()[:, 0]
        x = sqrt(1 - BETA[t]) * reverse_step(denoise, x, t, noise)
        if t > 1:
            x = x + sqrt(BETA[t]) * noise()
        x = reverse_step(denoise_given, x, t, noise)
    x[:, 0] = given
    return x


def few_step(denoise: Denoise, noise: Noise, steps: int, churn: float = 1.0) -> Tensor:
    """DPM-Solver++(2M) in its stochastic form (Lu et al., 2022). With no `churn` it solves the ODE."""
    levels = few_levels(steps).tolist()
    x, previous = levels[0] * noise(), None
    for sigma, lower in pairwise(levels):
        clean, stride = denoise(x, sigma), log(sigma / lower)
        target = clean if previous is None else clean + (clean - previous[0]) * (stride / previous[1] / 2)
        kept = (lower / sigma) ** (1 + churn)
        x = kept * x + (1 - kept) * target + lower * sqrt(1 - (lower / sigma) ** (2 * churn)) * noise()
        previous = clean, stride
    return denoise(x, levels[-1])
