"""What either judge makes of a cloud."""

from typing import NamedTuple

from torch import Tensor


class Findings(NamedTuple):
    """One row a point. Lengths are in the points' units."""

    moves: Tensor  # (N, 3)
    spacing: Tensor  # (N,)
    uncertainty: Tensor  # (N,)
    stray: Tensor  # (N,) bool
    left_alone: Tensor  # (N,) bool
