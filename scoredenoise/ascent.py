"""Gradient ascent with decaying steps, on any score."""

from collections.abc import Callable

from torch import Tensor


def ascend(score: Callable[[Tensor], Tensor], positions: Tensor, steps: int, size: float, decay: float) -> Tensor:
    """x <- x + size * decay^t * score(x), for t from 0 to steps - 1 (Luo and Hu, 2021)."""
    for step in range(steps):
        positions = positions.add(score(positions), alpha=size * decay**step)
    return positions
