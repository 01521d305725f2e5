"""What a sample would miss: the count of every move by its length, the largest moves, and the place of the largest."""

import numpy as np

from .rows import BEFORE, lowest, moves, nearest, no_rows

_BINS = 128
_LARGEST = 5000
_AROUND = 15_000


class Tail:
    """Takes in a cloud's chunks in one pass, in bounded memory."""

    def __init__(self) -> None:
        self.counts, self.width = np.zeros(_BINS, np.int64), 0.0
        """How many points moved by up to one `width`, by up to two, and so on."""
        self.largest = no_rows()
        """The rows that moved furthest, the furthest first."""
        self.around = no_rows()
        """The rows nearest to the first of those, from its own chunk, the one before, and all later ones."""
        self._previous = no_rows()

    @property
    def longest(self) -> float:
        return float(moves(self.largest[:1]).max(initial=0))

    def add(self, rows: np.ndarray) -> None:
        lengths, longest = moves(rows), self.longest
        self._count(lengths[lengths > 0])
        far = lowest(-lengths, _LARGEST)
        both = np.concatenate([self.largest, rows[far[lengths[far] > 0]]])
        self.largest = both[np.argsort(-moves(both), kind="stable")[:_LARGEST]]
        if len(self.largest):
            earlier = self._previous if self.longest > longest else self.around
            self.around = nearest(np.concatenate([earlier, rows]), self.largest[0, BEFORE], _AROUND)
        self._previous = rows

    def _count(self, lengths: np.ndarray) -> None:
        if not len(lengths):
            return
        self.width = self.width or float(lengths.max()) / _BINS
        while lengths.max() > self.width * _BINS:
            self.counts, self.width = np.pad(self.counts.reshape(-1, 2).sum(axis=1), (0, _BINS // 2)), self.width * 2
        self.counts += np.bincount(np.ceil(lengths / self.width).astype(int).clip(1, _BINS) - 1, minlength=_BINS)

    def peaks(self, count: int, apart: float, axes: tuple[int, int]) -> np.ndarray:
        """The rows of the largest moves, less those within `apart` of a larger one, in the plane of two axes."""
        peaks, left = no_rows(), self.largest
        while len(left) and len(peaks) < count:
            peaks = np.concatenate([peaks, left[:1]])
            left = left[np.linalg.norm(left[:, axes] - left[0, axes], axis=1) > apart]
        return peaks
