"""The one path: chunks of a cloud, guards, tiles, the model, allowed moves, checks, chunks again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, Generic, TypeVar

import numpy as np

from ..cloud import Cloud
from ..model.engine import ModelOptions, unmoved
from ..progress import Progress
from ..tiling import Runner, Store, Tiler
from .batches import BatchTiler, batch_ends
from .checks import checked
from .controls import Controls
from .directions import with_direction
from .guards import Guards
from .limits import with_limits
from .moves import Moves
from .selection import Selection

T = TypeVar("T")


class Stream(ABC, Generic[T]):
    """Where a run's points come from and go to. The defaults are those of one chunk in memory."""

    first: Cloud
    count: int
    """The rows of all chunks."""
    store: Store
    """Where tiles wait."""
    mask: Any = None
    """The rows to denoise, if there is one chunk."""
    rays_only = False
    """Whether the output can only hold moves along its own rays."""

    def read(self, stage: str) -> Iterator[Cloud]:
        """Every chunk, in order."""
        yield self.first

    def reserve(self, bytes_a_point: int) -> None:
        """Refuse a run whose tiles would not fit in the store."""

    def prepare(self) -> None:
        """Settle the output's precision, once every chunk has been seen."""

    @abstractmethod
    def round(self, points: np.ndarray) -> np.ndarray:
        """The float64 values that the output would hold for (M, 3) points."""

    @abstractmethod
    def write(self, moves: Iterator[Moves], tiler: Tiler) -> T:
        """Make the output from the moves of each chunk."""


def denoise_stream(stream: Stream[T], controls: Controls, runner: Runner, tile_points: int, progress: Progress) -> T:
    """Denoise anything. An array is a stream of one chunk, and a small cloud is one tile."""
    select = lru_cache(1)(partial(Selection, controls=controls, mask=stream.mask))
    first = select(stream.first)
    guards = Guards(first.cloud, stream.count, controls)
    controls = with_limits(with_direction(controls, first, stream.rays_only), first.cloud)
    options = ModelOptions(
        normals=controls.normals or controls.along == "normal",
        accuracy=controls.accuracy,
        upright=(crs := first.cloud.crs) is not None and not (crs.geographic or crs.geocentric),
    )

    example = first.observations(controls.along)
    plan, ends = (tile_points, example, unmoved(example, options, rows=0)), batch_ends(first, controls.batch)
    tiler = BatchTiler(ends, *plan) if ends else Tiler(stream.store, *plan)
    stream.reserve(tiler.bytes_a_point)
    for chunk in map(select, stream.read("Reading")):
        guards.add(chunk)
        tiler.add(chunk.observations(controls.along))
    guards.check()
    stream.prepare()

    tiler.run(runner, options, progress)

    chunks = map(select, stream.read("Writing"))
    moves = (Moves(chunk, tiler.take(len(chunk.rows)), controls, stream.round) for chunk in chunks)
    return stream.write(checked(moves, stream.count), tiler)
