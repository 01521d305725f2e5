"""Polygons as triangles."""

import numpy as np

from ..errors import InputError
from .arrays import ranges


def triangulate(corners: np.ndarray, counts: np.ndarray, vertices: int) -> np.ndarray | None:
    """(F, 3) int64 fans of the polygons whose `corners` follow one another, `counts[i]` each; None if there is none."""
    if len(corners) and not (corners.min() >= 0 and corners.max() < vertices):
        raise InputError(f"a face refers to a vertex that is not among the file's {vertices:,}")
    corners, counts = corners.astype(np.int64), counts.astype(np.int64)
    if len(counts) and (counts == 3).all():
        return corners.reshape(-1, 3)
    starts, fans = np.cumsum(counts) - counts, np.maximum(counts - 2, 0)
    second = ranges(starts + 1, fans)
    return corners[np.column_stack([np.repeat(starts, fans), second, second + 1])] if len(second) else None


def unstrip(corners: np.ndarray, counts: np.ndarray, vertices: int) -> np.ndarray | None:
    """The triangles of strips, in which -1 starts a new strip."""
    corners = np.insert(corners.astype(np.int64), np.cumsum(counts), -1)
    index = np.arange(len(corners))
    flipped = (index - np.maximum.accumulate(np.where(corners < 0, index, -1)))[:-2] % 2 == 0
    triangles = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
    triangles[flipped] = triangles[flipped, ::-1]
    triangles = triangles[(triangles >= 0).all(axis=1)]
    return triangulate(triangles.ravel(), np.full(len(triangles), 3), vertices)
