"""The one path: chunks of a cloud, guards, tiles, the model, allowed moves, checks, chunks again."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from ..model.engine import Estimate, ModelOptions, Observations, unmoved
from ..progress import Progress
from ..tiling import Runner, Store, Tiler
from .batches import BatchTiler, batch_ends
from .checks import checked
from .controls import Controls
from .directions import with_direction
from .frames import as_frame
from .guards import Guards
from .limits import Rounding, with_limits
from .moves import Moves
from .selection import Selection


class Stream[T](ABC):
    """Where a run's points come from and go to. The defaults are those of one chunk in memory."""

    first: Cloud
    count: int
    """The rows of all chunks."""
    store: Store
    """Where tiles wait."""
    mask: Any = None
    """The rows to denoise, if there is one chunk."""
    sizes: Sequence[int] = ()
    """The rows of each cloud, if the one chunk is a list of them."""
    rays_only = False
    """Whether the output can only hold moves along its own rays."""

    def read(self, stage: str) -> Iterator[Cloud]:
        """Every chunk, in order."""
        yield self.first

    def reserve(self, bytes_a_point: int) -> None:  # noqa: B027
        """Refuse a run whose tiles would not fit in the store."""

    def prepare(self) -> None:  # noqa: B027
        """Settle the output's precision, once every chunk has been seen."""

    @abstractmethod
    def round(self, points: np.ndarray) -> np.ndarray:
        """The float64 values that the output would hold for (M, 3) points."""

    @abstractmethod
    def write(self, moves: Iterator[Moves], tiler: Tiler) -> T:
        """Make the output from the moves of each chunk."""


def denoise_stream[T](stream: Stream[T], controls: Controls, runner: Runner, tile_points: int, progress: Progress) -> T:
    """Denoise anything. An array is a stream of one chunk, and a small cloud is one tile."""
    job = Job(stream, controls, tile_points, frames=runner.frames)
    stream.reserve(job.tiler.bytes_a_point)
    job.add(stream)
    job.denoise(runner, progress)
    return job.write(stream)


class Job:
    """Call `add` on each stream, then `denoise`, then `write` on each again. The first settles what the model is told.

    Several streams need a `lattice`, which gives a point that two of them hold the very same (M, 3) coordinates.
    With `frames`, one stream that is a depth frame is given to the model as an image, in one tile.
    """

    def __init__(
        self,
        first: Stream[Any],
        controls: Controls,
        tile_points: int,
        lattice: Rounding | None = None,
        frames: bool = False,
    ) -> None:
        self._lattice = lattice
        self._select = lru_cache(1)(partial(Selection, controls=controls, mask=first.mask))
        self._begin = lru_cache(1)(partial(_begin, select=self._select, asked=controls))
        chunk, crs = self._select(first.first), first.first.crs
        self._crs, self._along = crs, self._begin(first)[1].along
        is_whole = len(first.first) == first.count and not controls.batch
        self._options = ModelOptions(
            normals=controls.normals or self._along == "normal",
            accuracy=controls.accuracy,
            upright=crs is not None and not (crs.geographic or crs.geocentric),
            frame=as_frame(chunk) if frames and is_whole and self._along == "ray" else None,
        )
        ends = [] if lattice or self._options.frame else batch_ends(chunk, controls.batch, first.sizes)
        example = self._observed(chunk)
        plan = first.count if self._options.frame else tile_points, example, unmoved(example, self._options, rows=0)
        self.tiler = BatchTiler(ends, *plan) if ends else Tiler(first.store, *plan)

    def add(self, stream: Stream[Any], lent: bool = False) -> range:
        """Read a stream, and return its rows in the tiler. One that is `lent` only gives margins."""
        (guards, controls), start = self._begin(stream), self.tiler.count
        if self._lattice:
            self._check_fits(stream, controls)
        self.tiler.lending = lent
        try:
            for chunk in map(self._select, stream.read("Reading")):
                guards.add(chunk)
                self.tiler.add(self._observed(chunk))
            guards.check()
            stream.prepare()
        except Exception:
            self.tiler.truncate(start)
            raise
        return range(start, self.tiler.count)

    def denoise(self, runner: Runner, progress: Progress) -> None:
        """Run the model on every tile."""
        self.tiler.run(runner, self._options, progress)

    def write[T](self, stream: Stream[T], start: int = 0) -> T:
        """Make the output of the stream whose rows begin at `start`. Streams are written in the order they came."""
        controls, chunks = self._begin(stream)[1], map(self._select, stream.read("Writing"))
        self.tiler.seek(start)
        moves = (Moves(chunk, self._estimate(chunk), controls, stream.round) for chunk in chunks)
        return stream.write(checked(moves, stream.count), self.tiler)

    def _check_fits(self, stream: Stream[Any], controls: Controls) -> None:
        for misfit, cause in (
            (stream.first.crs != self._crs, "its CRS is not the first file's"),
            (controls.along != self._along, f"its points move along '{controls.along}', and the first file's do not"),
            (batch_ends(self._select(stream.first), controls.batch), "it is a batch of clouds"),
        ):
            if misfit:
                raise InputError(f"cannot be denoised together with the others, as {cause}")

    def _observed(self, chunk: Selection) -> Observations:
        if self._options.frame:
            return Observations(chunk.before, pixels=chunk.rows)
        given = chunk.observations(self._along)
        if not self._lattice:
            return given
        classes = np.zeros(len(given.points), np.uint8) if given.classes is None else given.classes
        return given._replace(points=chunk.isotropic(self._lattice(chunk.before)), classes=classes)

    def _estimate(self, chunk: Selection) -> Estimate:
        found = self.tiler.take(len(chunk.rows))
        if not self._lattice:
            return found
        last_bits = chunk.isotropic(chunk.before) - chunk.isotropic(self._lattice(chunk.before))
        return found._replace(points=found.points + last_bits)


def _begin(stream: Stream[Any], select: Callable[[Cloud], Selection], asked: Controls) -> tuple[Guards, Controls]:
    """A stream's guards, and the controls as its first chunk settles them."""
    first = select(stream.first)
    guards = Guards(first.cloud, stream.count, asked)
    return guards, with_limits(with_direction(asked, first, stream.rays_only), first.cloud)
