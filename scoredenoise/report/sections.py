"""Thin slices through a cloud, before and after."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from .sampler import moves
from .surface import frames

_PATCH_POINTS = 3000
_INNER_POINTS = 400
_CANDIDATES = 60
_SLICE_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Section:
    before: np.ndarray
    """(M, 2) in the plane of the cut. The same points are in `after`."""
    after: np.ndarray
    centre: np.ndarray
    thickness: float


def close_ups(rows: np.ndarray, count: int = 3) -> list[Section]:
    """Cuts at full density, far apart, through the half of the points that moved most, where they form a surface."""
    lengths, tree = moves(rows), KDTree(rows[:, :3])
    movers = np.flatnonzero((lengths >= np.median(lengths)) & ((lengths > 0) | ~lengths.any()))
    candidates = rows[np.random.default_rng(0).choice(movers, _CANDIDATES), :3]
    size = min(_PATCH_POINTS, len(rows))
    patches = tree.query(candidates, range(1, size + 1))[1]
    inner = rows[patches[:, :_INNER_POINTS], :3]
    spreads = (inner @ frames(inner)).std(axis=1)
    sheets = np.sort(np.argsort(spreads[:, 0] / (spreads[:, 1] + np.finfo(float).tiny))[: _CANDIDATES // 3])
    chosen = [sheets[0]]
    while len(chosen) < count:
        apart = np.linalg.norm(candidates[sheets, None] - candidates[chosen], axis=-1).min(axis=1)
        chosen.append(sheets[apart.argmax()])
    return [_close_up(rows[patches[index]]) for index in chosen]


def _close_up(patch: np.ndarray) -> Section:
    """The cut across the surface near the first of these rows, which are sorted by their distance from it."""
    normal = frames(patch[:_INNER_POINTS, 3:])[:, 0]
    normal = normal * np.sign(normal[np.abs(normal).argmax()])
    flat = patch[:, :3] - np.outer(patch[:, :3] @ normal, normal)
    along = frames(flat)[:, 2]
    sideways = np.cross(along, normal)
    # At the cloud's rim, a cut through the first row would only graze the patch.
    centre = patch[0, 3:] + sideways * np.median((patch[:, :3] - patch[0, 3:]) @ sideways)
    return _cut(patch, centre, np.column_stack([along, normal]), max(len(patch) // 12, 60))


def overview(rows: np.ndarray, horizontal: int, vertical: int) -> Section:
    """The cut through the middle of the whole cloud, in the plane of two axes, in the rows' own coordinates."""
    centre = np.median(rows[:, :3], axis=0)
    centre[[horizontal, vertical]] = 0
    return _cut(rows, centre, np.eye(3)[:, [horizontal, vertical]], min(max(len(rows) // 25, 60), _SLICE_POINTS))


def _cut(rows: np.ndarray, centre: np.ndarray, plane: np.ndarray, count: int) -> Section:
    """The `count` points that were nearest to a plane through `centre`, spanned by two (3, 2) axes."""
    distances = np.abs((rows[:, :3] - centre) @ np.cross(*plane.T))
    nearest = np.argsort(distances)[:count]
    before, after = ((rows[nearest, part] - centre) @ plane for part in (slice(3), slice(3, 6)))
    return Section(before, after, centre, 2 * float(distances[nearest[-1]]))
