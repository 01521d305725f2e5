"""Tiles on a store, and the margin that each takes from the others."""

from typing import Any, NamedTuple

import numpy as np
import torch

from ..columns import ROW, record_type, unpack
from ..errors import ScoreDenoiseError
from ..io.arrays import ranges
from ..ops.neighbours import nearest
from .cells import BOX, CELL, cut
from .store import DAMAGED, Store

_OUTLINE = np.dtype([("number", "i8"), *BOX])
_NEAR_TILES = 10
_LINKS = 32
_WIDENINGS = 1, 1.5, 2.5, 4, 8


class Tile(NamedTuple):
    """Some of a cloud's points, in the cloud's order, with the margin that they need to be denoised as in the whole."""

    number: int
    given: Any
    """A named tuple of columns, with (M, 3) float64 `points` among them."""
    core: np.ndarray | None = None
    """(M,) bool, False in the margin. None if the tile is the whole cloud."""


class TileIndex:
    """The tiles in a store, whose records have the columns of `example`.

    A point is in a tile's margin if it lies within `reach` of its *own* spacings of the tile. Sparse points thus come
    from far, and dense ones only from near, so a sparse tile does not take in a dense neighbour whole. Neighbours
    are also found across empty space, so the margin includes the cells nearest to each part of the tile, however far.
    """

    def __init__(self, store: Store, example: Any) -> None:
        self._store, self._kind, self._record = store, type(example), record_type(example)
        self._outlines: list[tuple[int, np.ndarray, np.ndarray, float]] = []
        self._count = 0

    def append(self, number: int, records: np.ndarray) -> None:
        """Add records to a tile."""
        self._store.append(f"points-{number}", records)
        self._count += len(records)

    def finish(self, number: int) -> None:
        """Sort a tile into cells, once it has all its points."""
        records = self._records(number)
        order, cells = cut(records["points"])
        records = records.take(order)
        self._store.drop(f"points-{number}")
        self._store.append(f"points-{number}", records)
        self._store.append(f"cells-{number}", cells)
        self._outlines.append((number, cells["low"].min(0), cells["high"].max(0), cells["spacing"].max()))

    def rows(self, number: int) -> np.ndarray:
        """The ascending row numbers of a tile's core."""
        return np.sort(self._records(number)[ROW])

    def tile(self, number: int, reach: float, budget: int) -> Tile:
        """A tile with its margin, which is narrowed evenly if it would hold over `budget` points.

        The model looks for so many neighbours however far they are, so the margin of a narrow strip is widened until it
        has the points that a sheet has within reach.
        """
        core, least = self._records(number), min(np.pi * reach**2, budget)
        for widening in _WIDENINGS:
            margin = self._margin(number, reach * widening, budget)
            if len(margin) >= min(least, self._count - len(core)):
                break
        records = np.concatenate([core, margin])
        order = np.argsort(records[ROW])
        return Tile(number, unpack(records.take(order), self._kind), order < len(core))

    def _records(self, number: int) -> np.ndarray:
        if not len(records := self._store.get(f"points-{number}", self._record)):
            raise ScoreDenoiseError(DAMAGED)
        return records

    def _margin(self, number: int, reach: float, budget: int) -> np.ndarray:
        outlines = np.array(self._outlines, _OUTLINE)
        box, others = outlines[outlines["number"] == number][0], outlines[outlines["number"] != number]
        by_distance = np.argsort(_gaps(others["low"], others["high"], 1, box), kind="stable")
        linked = self._linked(number, others["number"][by_distance[:_NEAR_TILES]])
        records, gaps, limit = np.empty(0, self._record), np.empty(0), reach
        for other in np.union1d(others["number"][_cell_gaps(others, box) <= reach], list(linked)).astype(int):
            more, more_gaps = self._within(other, box, limit, linked.get(other, False) & (limit == reach))
            records, gaps = np.concatenate([records, more]), np.concatenate([gaps, more_gaps])
            if len(records) > budget:
                kept = np.argpartition(gaps, budget)[:budget]
                records, gaps = records.take(kept), gaps[kept]
                limit = gaps.max()
        return records

    def _linked(self, number: int, others: np.ndarray) -> dict[int, np.ndarray]:
        """For each other tile, a mask of its cells that are the nearest thing to some part of this tile."""
        own, *probes = (self._store.get(f"cells-{tile}", CELL)["probes"] for tile in (number, *others))
        points = torch.from_numpy(np.concatenate([own, *probes]).reshape(-1, 3))
        found = nearest(points, min(_LINKS, len(points)), points[: own.size // 3]).numpy()
        linked = np.zeros(len(points) // own.shape[1], bool)
        linked[found // own.shape[1]] = True
        return dict(zip(others, np.split(linked, np.cumsum([len(own), *map(len, probes)]))[1:-1], strict=True))

    def _within(
        self, number: int, box: np.ndarray, reach: float, linked: np.ndarray | bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The points of a tile that are within reach of a box or in a linked cell, and their spacings from the box."""
        cells = self._store.get(f"cells-{number}", CELL)
        chosen = (_cell_gaps(cells, box) <= reach) | linked
        cells, ceilings = cells[chosen], np.where(linked & chosen, reach, np.inf)[chosen]
        records = self._records(number).take(ranges(cells["start"], cells["count"]))
        gaps = _gaps(records["points"], records["points"], cells["spacing"].repeat(cells["count"]), box)
        gaps = np.fmin(gaps, ceilings.repeat(cells["count"]))
        return records.compress(gaps <= reach), gaps[gaps <= reach]


def _cell_gaps(cells: np.ndarray, box: np.ndarray) -> np.ndarray:
    return _gaps(cells["low"], cells["high"], cells["spacing"], box)


def _gaps(low: np.ndarray, high: np.ndarray, spacing: np.ndarray | float, box: np.ndarray) -> np.ndarray:
    """(N,) distances from boxes with (N, 3) corners to one box, in (N,) spacings; not finite where those are zero."""
    apart = np.maximum(np.maximum(low - box["high"], box["low"] - high), 0)
    with np.errstate(all="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", apart, apart)) / spacing
