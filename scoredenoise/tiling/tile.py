"""The unit of work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..model.engine import Estimate


@dataclass(frozen=True, eq=False)
class Tile:
    """Some of a cloud's points, and the margin that they need to be denoised as in the whole cloud."""

    number: int
    points: np.ndarray
    """(M, 3) float64."""
    ids: np.ndarray
    """(M,) int64, ascending: each point's rank in the whole cloud."""
    core: np.ndarray | None = None
    """(M,) bool, False in the margin. None if the tile is the whole cloud."""


class Runner(Protocol):
    """Where tiles are denoised."""

    @property
    def reach(self) -> float:
        """The margin that the model needs, in local spacings."""

    @property
    def place(self) -> str:
        """Its name, for people."""

    def run(self, tiles: Iterable[Tile], normals: bool) -> Iterator[tuple[int, Estimate]]:
        """Yield each tile's number and the estimate of its core, in any order, holding only a few tiles at once."""
