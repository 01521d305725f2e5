"""How far apart overlapping strips or stations put the same surface."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from .overlaps import BlockSample
from .planes import fit_planes

MOST_PAIRS = 200
"""Those that overlap most are measured."""
_PATCHES = {24: 600, 120: 200, 480: 60}
"""Points in a patch, and how many are tried. Under noise or an offset of over a spacing, only large ones will do."""
_FEWEST = 12
_FLAT, _PARALLEL, _FARTHEST = 0.3, 0.95, 4
_SIGNIFICANT = 6
"""Standard errors; many, as the patches share points."""
_LEVEL, _STEEP = 0.7, 0.5
"""Bounds on the z of a normal."""


@dataclass(frozen=True)
class Offset:
    """Measured on flat patches that both sources saw, with the same points before and after denoising."""

    kind: str
    """Either "strip", by LAS point source ID, or "station", by the number of the scan from 0."""
    first: int
    second: int
    patches: int
    scatter: float
    """The robust standard deviation of the gaps at the patches, before. A tilt between the sources adds to it."""
    vertical_before: float | None
    """The median height of the second over the first, on level patches; None if there are too few."""
    vertical_after: float | None
    horizontal_before: float | None
    """The length of the horizontal shift that best explains the steep patches; None if there are too few."""
    horizontal_after: float | None

    @property
    def largest(self) -> tuple[float, float]:
        """The size before and after of whichever part was the larger before."""
        parts = (self.vertical_before, self.vertical_after), (self.horizontal_before, self.horizontal_after)
        return max((abs(before or 0), abs(after or 0)) for before, after in parts)

    @property
    def hidden(self) -> bool:
        """Whether it was more than noise explains, and denoising took away over half of it."""
        before, after = self.largest
        return before > _SIGNIFICANT * self.scatter / self.patches**0.5 and after < before / 2


def measure_offsets(sample: BlockSample, kind: str, upright: bool = True) -> tuple[Offset, ...]:
    """The offset of each pair, the largest first. Unless `upright`, the origin is the Earth's centre."""
    if (found := sample.overlapping()) is None:
        return ()
    rows, sources, blocks = found
    rows = rows if upright else _levelled(rows)
    names, sources = np.unique(sources, return_inverse=True)
    members = np.split(np.argsort(sources, kind="stable"), np.cumsum(np.bincount(sources))[:-1])

    @cache
    def indexed(source: int) -> tuple[np.ndarray, KDTree]:
        own = rows[members[source]]
        return own, KDTree(own[:, :3])

    offsets = []
    for a, b in _pairs(sources, blocks):
        shared = np.intersect1d(blocks[members[a]], blocks[members[b]])
        probes = min((own[np.isin(blocks[own], shared)] for own in (members[a], members[b])), key=len)
        gaps, sound = np.empty((0, 5)), 0.0
        for size, most in _PATCHES.items():
            count = min(6 * len(probes) // size, most)
            if sound < 0.5 and count >= _FEWEST:
                more = _gaps(rows[probes[:count], :3], size, indexed(a), indexed(b))
                if len(more) >= _FEWEST and len(more) / count > 2 * sound:
                    gaps, sound = more, len(more) / count
        figures = [*_vertical(gaps), *_horizontal(gaps)]
        if any(figure is not None for figure in figures):
            offsets.append(Offset(kind, int(names[a]), int(names[b]), len(gaps), _scatter(gaps), *figures))
    return tuple(sorted(offsets, key=lambda offset: -offset.largest[0]))


def _levelled(rows: np.ndarray) -> np.ndarray:
    """Geocentric rows, turned so that z is up at their middle."""
    middle = np.median(rows[:, :3], axis=0)
    axes = np.linalg.svd(middle[None])[2][::-1]
    axes *= np.sign(axes[2] @ middle)
    return (rows.reshape(-1, 3) @ axes.T).reshape(-1, 6)


def _pairs(sources: np.ndarray, blocks: np.ndarray) -> Iterator[tuple[int, int]]:
    """The pairs of sources that both have a patch's worth of points in some cube, by the number of such cubes."""
    counts = sparse.csr_array((np.ones(len(sources)), (sources, np.unique(blocks, return_inverse=True)[1])))
    present = (counts >= min(_PATCHES)).astype(np.int32)
    large = np.argsort(-present.sum(axis=1), kind="stable")[: 5 * MOST_PAIRS]
    shared = sparse.triu(present[large] @ present[large].T, 1).tocoo()
    for index in np.argsort(-shared.data, kind="stable")[:MOST_PAIRS]:
        a, b = sorted(large[[shared.row[index], shared.col[index]]].tolist())
        yield a, b


def _gaps(probes: np.ndarray, size: int, *sources: tuple[np.ndarray, KDTree]) -> np.ndarray:
    """(P, 5) for the probes where both sources are flat: a normal, and the gap along it before and after."""
    patches = []
    for rows, tree in sources:
        # The nearest points to a probe off the surface are those that noise took towards it, so ask again on it.
        rough = fit_planes(rows[tree.query(probes, size)[1], :3])
        feet = probes - rough.normals * ((probes - rough.centres) * rough.normals).sum(axis=1, keepdims=True)
        patch = rows[tree.query(feet, size)[1]]
        patches.append((fit_planes(patch[..., :3]), patch[..., 3:].mean(axis=1)))
    (a, a_after), (b, b_after) = patches
    # The narrower patch has the less certain slope, and the wider plane is carried to its centre.
    normals = np.where(a.spreads[:, 1:2] > b.spreads[:, 1:2], a.normals, b.normals)
    between, widths = b.centres - a.centres, np.maximum(a.spreads[:, 1], b.spreads[:, 1])
    before, after = (between * normals).sum(axis=1), ((b_after - a_after) * normals).sum(axis=1)
    sound = np.abs((a.normals * b.normals).sum(axis=1)) > _PARALLEL
    sound &= (a.spreads[:, 0] < _FLAT * a.spreads[:, 1]) & (b.spreads[:, 0] < _FLAT * b.spreads[:, 1])
    sound &= (np.abs(before) < _FARTHEST * widths) & ((between**2).sum(axis=1) - before**2 < widths**2)
    return np.column_stack([normals, before, after])[sound]


def _scatter(gaps: np.ndarray) -> float:
    """About the one shift that fits best."""
    misses = gaps[:, 3] - gaps[:, :3] @ np.linalg.lstsq(gaps[:, :3], gaps[:, 3])[0]
    return float(1.4826 * np.median(np.abs(misses)))


def _vertical(gaps: np.ndarray) -> list[float | None]:
    level = gaps[np.abs(gaps[:, 2]) > _LEVEL]
    return np.median(level[:, 3:] / level[:, 2:3], axis=0).tolist() if len(level) >= _FEWEST else [None, None]


def _horizontal(gaps: np.ndarray) -> list[float | None]:
    """Least absolute deviations, by reweighting. A direction that few walls face is left out."""
    steep = gaps[np.abs(gaps[:, 2]) < _STEEP]
    if len(steep) < _FEWEST:
        return [None, None]
    _, strengths, axes = np.linalg.svd(steep[:, :2], full_matrices=False)
    facing, lengths = steep[:, :2] @ axes[strengths > strengths[0] / 4].T, list[float | None]()
    for values, rise in zip(steep[:, 3:].T, _vertical(gaps), strict=True):
        values, weights = values - (rise or 0) * steep[:, 2], np.ones(len(steep))
        for _ in range(10):
            shift = np.linalg.lstsq(facing * weights[:, None], values * weights)[0]
            misses = np.abs(facing @ shift - values)
            weights = np.maximum(misses, np.median(misses) / 2 or 1) ** -0.5
        lengths.append(float(np.linalg.norm(shift)))
    return lengths
