"""The cosine schedule, equation 9. Each array is indexed by the step t, from 0 (clean) to STEPS."""

import numpy as np

STEPS, OFFSET, LARGEST_BETA = 1000, 0.008, 0.999

_f = np.cos((np.arange(STEPS + 1) / STEPS + OFFSET) / (1 + OFFSET) * np.pi / 2) ** 2
BETA = np.concatenate([[0], np.minimum(1 - _f[1:] / _f[:-1], LARGEST_BETA)])
ALPHA_BAR = np.cumprod(1 - BETA)
SIGMA = np.sqrt((1 - ALPHA_BAR) / ALPHA_BAR)
"""The noise in x_t / sqrt(ALPHA_BAR), which is the clean maps plus SIGMA times unit noise."""


def few_levels(count: int, highest: float = 80.0, lowest: float = 0.04) -> np.ndarray:
    """`count` falling noise levels, closest together where the layout and the outlines are decided."""
    first, last = np.arcsinh((np.log([highest, lowest]) - 1) / 2)
    return np.exp(1 + 2 * np.sinh(np.linspace(first, last, count)))
