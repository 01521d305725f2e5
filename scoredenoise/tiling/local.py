"""Denoising tiles in this process."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import itemgetter

import numpy as np
import torch

from ..columns import each, joined, on_host
from ..errors import ScoreDenoiseError
from ..model.engine import Engine, Estimate, ModelOptions, Observations, unmoved
from .margins import Tile
from .store import MemoryStore
from .tiler import MIN_TILE_POINTS, Tiler


class LocalRunner:
    """Runs an engine on one tile after another, and splits a tile that the device has no memory for."""

    def __init__(self, engine: Engine, piece_points: float = math.inf) -> None:
        self._engine, self._piece_points = engine, piece_points
        # A piece that had to be small cannot afford the whole margin.
        self.reach, self.place = min(engine.reach, piece_points**0.5), str(engine.device)
        self.frames = engine.model.frames is not None

    def run(self, tiles: Iterable[Tile], options: ModelOptions) -> Iterator[tuple[int, Estimate]]:
        for tile in tiles:
            yield tile.number, self.denoise(tile, options)

    def denoise(self, tile: Tile, options: ModelOptions) -> Estimate:
        """The estimate of a tile's core. Every point that this package denoises goes through here."""
        try:
            found = self._engine.run(tile.given._replace(core=tile.core), options)
        except torch.OutOfMemoryError:
            found = None  # The exception holds the failed run's tensors until this block ends.
        if found is None:
            found = self._in_pieces(tile.given, options)
        return found if tile.core is None else each(lambda values: values.compress(tile.core, axis=0), found)

    def _in_pieces(self, given: Observations, options: ModelOptions) -> Estimate:
        count = len(given.points)
        piece_points = int(min(self._piece_points, count) / 3)
        if piece_points < MIN_TILE_POINTS:
            raise ScoreDenoiseError(f"{self.place} has no memory for even {count:,} points; free some, or use the CPU")
        if given.clouds is not None:  # Pieces of space would mix a batch's clouds.
            edges = [0, *(np.flatnonzero(np.diff(given.clouds)) + 1), count]
            clouds = (each(itemgetter(slice(*span)), given._replace(clouds=None)) for span in pairwise(edges))
            return joined([each(on_host, self.denoise(Tile(0, cloud), options)) for cloud in clouds])
        tiler = Tiler(MemoryStore(), piece_points, given, unmoved(given, options, rows=0))
        tiler.add(given)
        tiler.run(LocalRunner(self._engine, piece_points), options)
        return tiler.take(count)
