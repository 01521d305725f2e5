"""The report's rows: (M, 7) numbers, which are a point before, the point after, and its fate."""

from enum import IntEnum

import numpy as np

BEFORE, AFTER, FATE = slice(0, 3), slice(3, 6), 6


class Fate(IntEnum):
    """Whether a point was denoised, or else why it was left alone."""

    DENOISED = 0
    EXCLUDED = 1
    NO_SURFACE = 2
    STRAY = 3


def no_rows() -> np.ndarray:
    return np.empty((0, FATE + 1))


def moves(rows: np.ndarray) -> np.ndarray:
    """(M,) lengths of the moves."""
    return np.linalg.norm(rows[:, AFTER] - rows[:, BEFORE], axis=1)


def denoised(rows: np.ndarray) -> np.ndarray:
    """The rows that were not left alone."""
    return rows[rows[:, FATE] == Fate.DENOISED]


def distinct(rows: np.ndarray) -> np.ndarray:
    """The first row at each position. Copies would be each other's whole neighbourhood, and slow the trees."""
    return rows[np.sort(np.unique(np.ascontiguousarray(rows[:, BEFORE]).view("V24").ravel(), return_index=True)[1])]


def nearest(rows: np.ndarray, centre: np.ndarray, count: int) -> np.ndarray:
    """The rows that were nearest to a position, the nearest first."""
    return rows[lowest(np.linalg.norm(rows[:, BEFORE] - centre, axis=1), count)]


def lowest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the lowest values, in rising order of those."""
    few = np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))
    return few[np.argsort(values[few], kind="stable")]
