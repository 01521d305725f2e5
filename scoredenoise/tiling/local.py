"""Denoising tiles in this process."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from ..errors import ScoreDenoiseError
from ..model.engine import Engine, Estimate
from .store import MemoryStore
from .tile import Tile
from .tiler import MIN_TILE_POINTS, Tiler


class LocalRunner:
    """Runs an engine on one tile after another, and splits a tile that the device has no memory for."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.reach, self.place = engine.reach, str(engine.device)

    def run(self, tiles: Iterable[Tile], normals: bool) -> Iterator[tuple[int, Estimate]]:
        for tile in tiles:
            yield tile.number, denoise_tile(self.engine, tile, normals)


def denoise_tile(engine: Engine, tile: Tile, normals: bool, piece_points: float = math.inf) -> Estimate:
    """The estimate of a tile's core. Every point that this package denoises goes through here."""
    try:
        estimate = engine.run(tile.points, tile.ids, normals=normals)
    except torch.OutOfMemoryError:
        estimate = None  # The exception holds the failed run's tensors until this block ends.
    if estimate is None:
        estimate = _in_pieces(engine, tile, normals, int(min(piece_points, len(tile.points)) / 3))
    if tile.core is None:
        return estimate
    return Estimate._make(None if values is None else values.compress(tile.core, axis=0) for values in estimate)


def _in_pieces(engine: Engine, tile: Tile, normals: bool, piece_points: int) -> Estimate:
    if piece_points < MIN_TILE_POINTS:
        raise ScoreDenoiseError(
            f"{engine.device} has no memory for even {len(tile.points):,} points; free some, or use the CPU"
        )
    tiler = Tiler(MemoryStore(), piece_points, normals)
    tiler.add(tile.points)
    tiler.run(_Pieces(engine, engine.reach, tile.ids, piece_points))
    return tiler.take(len(tile.points))


@dataclass(frozen=True)
class _Pieces:
    """Runs the pieces of one tile, under the ids that their points have in the whole cloud."""

    engine: Engine
    reach: float
    ids: np.ndarray
    piece_points: int
    place: str = "pieces"

    def run(self, tiles: Iterable[Tile], normals: bool) -> Iterator[tuple[int, Estimate]]:
        for tile in tiles:
            piece = replace(tile, ids=self.ids[tile.ids])
            yield tile.number, denoise_tile(self.engine, piece, normals, self.piece_points)
