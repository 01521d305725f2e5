"""The signed vertical change of each class."""

from dataclasses import dataclass

import numpy as np

_NO_CLASS = 256


@dataclass(frozen=True)
class HeightChange:
    """After less before, over all points of a class, moved or not."""

    classification: int | None
    """None for the points that have no class from 0 to 255."""
    points: int
    moved: int
    mean: float
    rms: float
    lowest: float
    highest: float


class Heights:
    """Exact sums and extremes for each class."""

    def __init__(self) -> None:
        self._sums = np.zeros((4, _NO_CLASS + 1))
        self._lowest, self._highest = np.full(_NO_CLASS + 1, np.inf), np.full(_NO_CLASS + 1, -np.inf)

    def add(self, rises: np.ndarray, moved: np.ndarray, classes: np.ndarray | None) -> None:
        """Take in (M,) changes of height, whether each point moved at all, and its class."""
        bins = np.full(len(rises), _NO_CLASS)
        if classes is not None:
            known = (classes >= 0) & (classes <= 255) & (classes == np.floor(classes))
            bins[known] = classes[known]
        self._sums += [np.bincount(bins, weights, _NO_CLASS + 1) for weights in (None, moved, rises, rises**2)]
        np.minimum.at(self._lowest, bins, rises)
        np.maximum.at(self._highest, bins, rises)

    def changes(self) -> tuple[HeightChange, ...]:
        """One for each class that has points."""
        rows = np.vstack([self._sums, self._lowest, self._highest]).T.tolist()
        return tuple(
            HeightChange(None if c == _NO_CLASS else c, int(n), int(moved), total / n, (squares / n) ** 0.5, low, high)
            for c, (n, moved, total, squares, low, high) in enumerate(rows)
            if n
        )
