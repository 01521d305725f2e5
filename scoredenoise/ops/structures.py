"""The tuples and constants that an operation shares with its twins."""

from typing import NamedTuple

from torch import Tensor


class Neighbours(NamedTuple):
    """Each query's neighbours, nearest first."""

    rows: Tensor  # (M, K) int32
    distance: Tensor  # (M, K) float32


SHRINK = 3.0
"""Offsets are shrunk smoothly to under this length, in units of the graph's scale."""
CUTOFF = 12.0
"""An edge's weight falls to zero between half this length and this length, so that far points have no effect."""
FADE = 4.0
"""Weights fall to zero over the last 1 / FADE of the distance to the last neighbour, so that ties do not matter."""
WEIGHT_FLOOR = 0.5


class Graph(NamedTuple):
    rows: Tensor  # (M, K) int32, into the sources
    edges: Tensor  # (M, K, 4): the shrunk offset and its length
    weights: Tensor  # (M, K), which add up to just under 1


class Charts(NamedTuple):
    """Flat maps of a surface, and which K of them each of N points is on."""

    centres: Tensor  # (R, 3) float64
    axes: Tensor  # (R, 3, 3): two along the surface, which measure offsets in strip widths, and the unit normal
    rows: Tensor  # (N, K) int32
    weights: Tensor  # (N, K)


LINE = 0.06
"""Points are taken for a line when their second variance is under this share of their first."""
TIED = 0.02
"""Softens the projector where the two least variances are about equal, as its direction is then chance."""
ROUNDING = 1e-7
"""A variance under this share of the neighbours' mean squared distance is taken for none."""

EPSILON = 1e-4


class BlockWeights(NamedTuple):
    source: Tensor  # (C, C)
    target: Tensor  # (C, C)
    target_bias: Tensor  # (C,)
    geometry: Tensor  # (8, C)
    expand: Tensor  # (2C, 2C)
    expand_bias: Tensor  # (2C,)
    reduce: Tensor  # (C, C)


class Field(NamedTuple):
    """One local score function an anchor: a two-layer MLP of the offset from it, biased by its code."""

    anchors: Tensor  # (N, 3)
    codes: Tensor  # (N, H)
    first: Tensor  # (3, H)
    second: Tensor  # (4, H): a vector and a confidence
