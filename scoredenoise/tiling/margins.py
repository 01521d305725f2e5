"""Tiles on a store, and the margin that each takes from the others."""

import numpy as np

from .cells import CELL, cut
from .store import Store
from .tile import Tile

POINT = np.dtype([("id", "i8"), ("xyz", "f8", 3)])


class Atlas:
    """An index of the tiles in a store.

    A point is in a tile's margin if it lies within `reach` of its *own* spacings of the tile. Sparse points thus come
    from far, and dense ones only from near, so a sparse tile does not take in a dense neighbour whole.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._outlines: list[tuple[int, int, np.ndarray, np.ndarray, float]] = []

    def append(self, number: int, ids: np.ndarray, points: np.ndarray) -> None:
        """Add (M,) ids and their (M, 3) points to a tile."""
        records = np.empty(len(ids), POINT)
        records["id"], records["xyz"] = ids, points
        self._store.append(f"points-{number}", records)

    def index(self, number: int) -> None:
        """Sort a tile into cells, once it has all its points."""
        records = self._store.get(f"points-{number}", POINT)
        order, cells = cut(records["xyz"])
        records = records.take(order)
        self._store.drop(f"points-{number}")
        self._store.append(f"points-{number}", records)
        self._store.append(f"cells-{number}", cells)
        self._outlines.append((number, 0, cells["low"].min(0), cells["high"].max(0), cells["spacing"].max()))

    def ids(self, number: int) -> np.ndarray:
        """The ascending ids of a tile's core."""
        return np.sort(self._store.get(f"points-{number}", POINT)["id"])

    def tile(self, number: int, reach: float, budget: int) -> Tile:
        """A tile with its margin, which is narrowed evenly if it would hold over `budget` points."""
        core = self._store.get(f"points-{number}", POINT)
        records = np.concatenate([core, self._margin(number, reach, budget)])
        order = np.argsort(records["id"])
        records = records.take(order)
        return Tile(number, records["xyz"].copy(), records["id"].copy(), order < len(core))

    def _margin(self, number: int, reach: float, budget: int) -> np.ndarray:
        outlines = np.array(self._outlines, CELL)  # Each tile as one large cell, with its number for a start.
        box = outlines[outlines["start"] == number][0]
        others = outlines["start"][(_cell_gaps(outlines, box) <= reach) & (outlines["start"] != number)]
        records, gaps = np.empty(0, POINT), np.empty(0)
        for other in others:
            more, more_gaps = self._within(other, box, reach)
            records, gaps = np.concatenate([records, more]), np.concatenate([gaps, more_gaps])
            if len(records) > budget:
                nearest = np.argpartition(gaps, budget)[:budget]
                records, gaps = records.take(nearest), gaps[nearest]
                reach = gaps.max()
        return records

    def _within(self, number: int, box: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The points of a tile that are within reach of a box, and how many of their spacings away they are."""
        cells = self._store.get(f"cells-{number}", CELL)
        cells = cells[_cell_gaps(cells, box) <= reach]
        counts = cells["count"]
        rows = np.repeat(cells["start"] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        records = self._store.get(f"points-{number}", POINT).take(rows)
        gaps = _gaps(records["xyz"], records["xyz"], np.repeat(cells["spacing"], counts), box)
        return records.compress(gaps <= reach), gaps[gaps <= reach]


def _cell_gaps(cells: np.ndarray, box: np.ndarray) -> np.ndarray:
    return _gaps(cells["low"], cells["high"], cells["spacing"], box)


def _gaps(low: np.ndarray, high: np.ndarray, spacing: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(N,) distances from boxes with (N, 3) corners to one box, in (N,) spacings; not finite where those are zero."""
    apart = np.maximum(np.maximum(low - box["high"], box["low"] - high), 0)
    with np.errstate(all="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", apart, apart)) / spacing
