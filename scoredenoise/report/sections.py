"""Thin slices through a cloud, before and after."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .rows import AFTER, BEFORE, FATE, denoised, lowest, moves, nearest
from .surface import frames, sharpest_edge

_WIDE, _NARROW = 3000, 700
"""Points in the patch that a close-up cuts through."""
_INNER_POINTS = 400
_CANDIDATES = 60
_SLICE_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Section:
    before: np.ndarray
    """(M, 2) in the plane of the cut. The same points are in `after` and `fates`."""
    after: np.ndarray
    fates: np.ndarray
    thickness: float
    outline: np.ndarray
    """(4, 3), the corners of the cut in the cloud, in order."""


def at_largest_move(around: np.ndarray, up: np.ndarray) -> Section:
    """The cut that holds the whole move of the first of these rows, which are sorted by their distance from it."""
    move = around[0, AFTER] - around[0, BEFORE]
    move /= np.linalg.norm(move)
    inner = around[:_INNER_POINTS, BEFORE]
    axes = frames(inner)
    thin, middle, _ = ((inner - inner[0]) @ axes).std(axis=0)
    # Across the surface if there is one, or else upright.
    others = [axes[:, 0]] * int(thin < 0.4 * middle) + [up, axes[:, 2], axes[:, 1]]
    other = next(other for other in others if abs(other @ move) < 0.97)
    return _close_up(around[:_NARROW], around[0, BEFORE], _upright(np.cross(move, other), up))


def across_edge(rows: np.ndarray, up: np.ndarray) -> Section | None:
    """The cut at right angles to the sharpest edge among the denoised points, if they have one."""
    if (edge := sharpest_edge(denoised(rows)[:, AFTER])) is None:
        return None
    centre, direction = edge
    return _close_up(nearest(rows, centre, _NARROW), centre, _upright(direction, up))


def across_surface(rows: np.ndarray) -> Section:
    """The cut across a flat place among the half of the moves that are longest, with the surface laid level."""
    lengths = moves(rows)
    movers = rows[lengths >= np.median(lengths[lengths > 0])] if lengths.any() else rows
    candidates = movers[np.random.default_rng(0).choice(len(movers), _CANDIDATES), BEFORE]
    inner = rows[KDTree(rows[:, BEFORE]).query(candidates, range(1, min(_INNER_POINTS, len(rows)) + 1))[1], BEFORE]
    spreads = (inner @ frames(inner)).std(axis=1)
    flat = np.argsort(spreads[:, 0] / (spreads[:, 1] + np.finfo(float).tiny))[_CANDIDATES // 6]
    patch = nearest(rows, candidates[flat], _WIDE)
    normal = frames(patch[:_INNER_POINTS, AFTER])[:, 0]
    normal = normal * np.sign(normal[np.abs(normal).argmax()])
    along = frames(patch[:, BEFORE] - np.outer(patch[:, BEFORE] @ normal, normal))[:, 2]
    sideways = np.cross(along, normal)
    # At the cloud's rim, a cut through the first row would only graze the patch.
    centre = patch[0, AFTER] + sideways * np.median((patch[:, BEFORE] - patch[0, AFTER]) @ sideways)
    return _close_up(patch, centre, np.column_stack([along, normal]))


def overview(rows: np.ndarray, horizontal: int, vertical: int) -> Section:
    """The cut through the middle of the whole cloud, in the plane of two axes, in the rows' own coordinates."""
    centre = np.median(rows[:, BEFORE], axis=0)
    centre[[horizontal, vertical]] = 0
    return _cut(rows, centre, np.eye(3)[:, [horizontal, vertical]], min(max(len(rows) // 25, 60), _SLICE_POINTS))


def _upright(normal: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(3, 2) axes of the plane with this normal: one level, and one that rises."""
    normal = normal / np.linalg.norm(normal)
    level = np.cross(up if abs(up @ normal) < 0.99 else np.eye(3)[np.abs(normal).argmin()], normal)
    level /= np.linalg.norm(level)
    return np.column_stack([level, np.cross(normal, level)])


def _close_up(patch: np.ndarray, centre: np.ndarray, plane: np.ndarray) -> Section:
    return _cut(patch, centre, plane, min(max(len(patch) // 7, 60), 250))


def _cut(rows: np.ndarray, centre: np.ndarray, plane: np.ndarray, count: int) -> Section:
    """The `count` points that were nearest to a plane through `centre`, spanned by two (3, 2) axes."""
    distances = np.abs((rows[:, BEFORE] - centre) @ np.cross(*plane.T))
    inside = lowest(distances, count)
    before, after = ((rows[inside, part] - centre) @ plane for part in (BEFORE, AFTER))
    (left, bottom), (right, top) = before.min(axis=0), before.max(axis=0)
    outline = centre + [[left, bottom], [right, bottom], [right, top], [left, top]] @ plane.T
    return Section(before, after, rows[inside, FATE], 2 * float(distances[inside[-1]]), outline)
