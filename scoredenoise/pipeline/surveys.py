"""Which files are tiles of one survey, and in what parts a large survey is denoised."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from .. import io
from ..atomic import real

if TYPE_CHECKING:
    from ..io.las.footprint import Footprint

PART_POINTS = 100_000_000
"""Files share their tiles up to this many points, which bounds the scratch space and the wait for an output."""
_SAME_GROUND = 0.1
"""Two boxes that share this much of the smaller one are not neighbours."""
_GAP_SPACINGS, _GAP_SHARE = 20, 0.25
"""Neighbours are no more spacings apart than the first, nor further than the second of the larger one's length."""
_REACHES = 4
"""A lender's mean spacing stands for its local ones, and so the reach is multiplied by this."""


@dataclass(frozen=True)
class Part:
    """Files that are denoised in the same tiles."""

    files: tuple[Path, ...]
    lenders: Mapping[Path, np.ndarray] = field(default_factory=dict)
    """The survey's other files that are near, each with the (2, 2) box in x and y from which it lends points."""
    points: int = 0
    """In `files`, if their headers say."""
    rival: Path | None = None
    """A file over the same ground, which is why the only one of `files` is alone."""


def plan(paths: list[Path], together: bool | None, reach: float) -> list[Part]:
    """Each path in one part, in the order of the parts' first files. `reach` is the model's, in spacings."""
    if together and paths:
        return [Part(tuple(paths))]
    footprints = _footprints(paths) if together is None and len(paths) > 1 else {}
    parts: list[Part] = []
    for same_crs in _grouped(footprints, lambda path: footprints[path].crs):
        for survey, rival in _surveys({path: footprints[path] for path in same_crs}):
            parts += [Part(tuple(survey), rival=rival)] if rival else _parts(survey, footprints, reach)
    parts += [Part((path,)) for path in paths if path not in footprints]
    places = {path: place for place, path in enumerate(paths)}
    return sorted(parts, key=lambda part: places[part.files[0]])


def _footprints(paths: list[Path]) -> dict[Path, Footprint]:
    paths = [path for path in paths if path.is_file() and io.is_cloud_file(path) and io.format_of(path).module == "las"]
    if len(paths) < 2:
        return {}
    from ..io.las.footprint import read_footprint

    return {path: footprint for path in paths if (footprint := read_footprint(path))}


def _grouped(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return list(groups.values())


def _surveys(footprints: dict[Path, Footprint]) -> Iterator[tuple[list[Path], Path | None]]:
    """Sets of files that neighbours connect, and in which no two cover the same ground; or a file and its rival.

    Where some do, their folders may tell the dates apart. Within a folder nothing does, so those files stay alone.
    """
    paths, layout = list(footprints), _Layout(list(footprints.values()))
    rivals = np.array([len(layout.around(index)[1]) for index in range(len(paths))])
    folders = _grouped(paths, lambda path: real(path.parent)) if rivals.any() else []
    if len(folders) > 1:
        for folder in folders:
            yield from _surveys({path: footprints[path] for path in folder})
        return
    joined = DisjointSet()
    for index, path in enumerate(paths):
        neighbours, others = layout.around(index)
        # Of two rivals, the one with more goes, such as a merged copy beside its tiles. If they tie, both do.
        if (rivals[others] <= rivals[index]).any():
            yield [path], paths[others[0]]
            continue
        joined.add(path)
        for other in (paths[neighbour] for neighbour in neighbours if paths[neighbour] in joined):
            joined.merge(path, other)
    yield from ((survey, None) for survey in _grouped(list(joined), joined.__getitem__))


class _Layout:
    """Boxes, and how they lie to each other. Pairs are not kept, as all may cover the same ground."""

    def __init__(self, footprints: list[Footprint]) -> None:
        boxes = np.array([footprint.box for footprint in footprints])
        self._centres, self._spacings = boxes.mean(axis=1), np.array([footprint.spacing for footprint in footprints])
        # A box with no width still has to be inside another, or not.
        self._sides = np.maximum(boxes[:, 1] - boxes[:, 0], 1e-6)
        self._tree, self._longest = KDTree(self._centres), self._sides.max()

    def around(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of a box's neighbours, and of those that cover the same ground."""
        near = np.array(self._tree.query_ball_point(self._centres[index], (1 + _GAP_SHARE) * self._longest, np.inf))
        near = np.sort(near[near != index])
        own, sides = self._sides[index], self._sides[near]
        gaps = np.abs(self._centres[near] - self._centres[index]) - (own + sides) / 2
        shared = np.minimum(-gaps, np.minimum(own, sides)).clip(0).prod(axis=1)
        same = shared >= _SAME_GROUND * np.minimum(own.prod(), sides.prod(axis=1))
        spacings, lengths = np.maximum(self._spacings[near], self._spacings[index]), np.maximum(own, sides).max(axis=1)
        close = gaps.max(axis=1) <= np.minimum(_GAP_SPACINGS * spacings, _GAP_SHARE * lengths)
        return near[close & ~same], near[same]


def _parts(survey: list[Path], footprints: Mapping[Path, Footprint], reach: float) -> Iterator[Part]:
    boxes, counts = (
        np.array([footprints[p].box for p in survey]),
        np.array([footprints[p].count for p in survey], float),
    )
    reaches = _REACHES * reach * np.array([footprints[path].spacing for path in survey])
    for members in _halved(np.arange(len(survey)), boxes.mean(axis=1), counts):
        around = np.array([boxes[members, 0].min(axis=0), boxes[members, 1].max(axis=0)])
        gaps = np.maximum(boxes[:, 0] - around[1], around[0] - boxes[:, 1]).max(axis=1)
        near = np.setdiff1d(np.flatnonzero(gaps <= reaches), members)
        lenders = {survey[index]: around + reaches[index] * np.array([[-1], [1]]) for index in near}
        yield Part(tuple(survey[index] for index in np.sort(members)), lenders, int(counts[members].sum()))


def _halved(members: np.ndarray, centres: np.ndarray, counts: np.ndarray) -> Iterator[np.ndarray]:
    """Compact groups of the numbered files, each one file or at most `PART_POINTS`."""
    if len(members) == 1 or counts[members].sum() <= PART_POINTS:
        yield members
        return
    order = np.argsort(centres[members, np.ptp(centres[members], axis=0).argmax()], kind="stable")
    for half in np.array_split(members[order], 2):
        yield from _halved(half, centres, counts)
