"""Writing a file, whole or in chunks."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..atomic import atomic_path
from ..cloud import Cloud, Layout, has_position
from ..errors import InputError
from .arrays import from_array
from .base import Target, Writer, blaming
from .formats import PathLike, format_of
from .scans import POSES, ScansLayout
from .structured import from_records

_SAMPLE_RUNS, _RUN_ROWS = 10, 2000
_MARGIN = 1.1


@dataclass(frozen=True)
class Written:
    """What a write did."""

    path: Path
    count: int
    """Rows in the file."""
    dropped: tuple[str, ...]
    """The fields, and other things, that the format could not hold."""
    notes: tuple[str, ...]
    left_out: int = 0
    """Rows that the format could not hold."""


class Output:
    """A file that is yet to be written, whose precision is already known."""

    def __init__(
        self,
        path: PathLike,
        cloud: Cloud,
        bounds: np.ndarray | None = None,
        widen: bool = False,
        sample: np.ndarray | None = None,
    ) -> None:
        self.path, self.format = Path(path), format_of(path)
        bounds = None if bounds is None else np.nan_to_num(np.asarray(bounds, float), posinf=0, neginf=0)
        self._target = Target(self.path.name, self.format, widen, bounds, sample)
        with blaming(self.path):
            if not self.format.writable:
                raise InputError(f"{self.format.name} is only read; write another format, such as .ply")
            if self.path.is_dir() or not self.path.parent.is_dir():
                raise InputError("it is a folder" if self.path.is_dir() else "its folder does not exist")
            self._writer: Writer = self.format.load().writer(cloud, self._target)
        self.precision = self._writer.precision.name
        """How coordinates are stored, in words."""
        self.widens = self._writer.precision.widens
        """Whether `widen` would store them more finely."""
        self.rays_only = self.format.module == "depth"
        """Whether the file can only hold moves along the sensor's rays."""

    def round(self, points: np.ndarray) -> np.ndarray:
        """What a reader gets back for moved (M, 3) points. A point that has not moved is written as it was."""
        return self._writer.precision.round(points)

    def flag(self, cloud: Cloud, mask: np.ndarray) -> Cloud:
        """Mark the rows of an (N,) mask as outliers: as noise in LAS, and in a field "outlier" elsewhere."""
        return self._writer.flag(cloud, mask)

    def estimate_bytes(self, first: Cloud, count: int, added: Iterable[str] = ()) -> int:
        """A generous size for the file if it gets `count` moved rows like those of its first chunk.

        `added` names float32 fields that the rows will gain. A sample is written, and so is a file of no rows.
        """
        names, target = list(added), self._target
        # In runs, as LAZ codes each row by the one before it.
        sampled = np.arange(len(first)) % max(len(first) // _SAMPLE_RUNS, 1) < _RUN_ROWS

        def size(keep: np.ndarray) -> int:
            cloud = _as_moved(first if self.rays_only else first.rows(keep), names)
            with tempfile.TemporaryDirectory() as folder:
                trial = Output(Path(folder, self.path.name), first, target.bounds, target.widen, target.sample)
                return trial.write([cloud.with_points(trial.round(cloud.points))]).path.stat().st_size

        fixed = size(np.zeros_like(sampled))
        return math.ceil(_MARGIN * (fixed + (size(sampled) - fixed) * count / max(int(sampled.sum()), 1)))

    def write(self, clouds: Iterable[Cloud]) -> Written:
        """Write the chunks in order, holding few at a time. The file appears whole or not at all."""
        counts: list[int] = []
        chunks = self._prepared(clouds, counts)
        first = next(chunks)
        writer = self._writer
        with atomic_path(self.path) as scratch:
            try:
                with blaming(self.path):
                    writer.save(scratch, first, chain([first], chunks))
            except OSError as error:
                if error.errno is None or error.filename not in (None, str(scratch)):
                    raise
                raise OSError(error.errno, error.strerror, str(self.path)) from error
        layout = first.layout or Layout()
        merged = [layout.merged] if isinstance(layout, ScansLayout) and POSES not in writer.holds else []
        notes, dropped = (*layout.notes, *merged, *writer.notes), (*writer.dropped, *self._lost(first))
        return Written(self.path, sum(counts) - writer.skipped, dropped, notes, writer.skipped)

    def _prepared(self, clouds: Iterable[Cloud], counts: list[int]) -> Iterator[Cloud]:
        """The chunks as the writer takes them, with each one's length added to `counts`."""
        gridless = not self._writer.keeps_layout and "grid" not in self._writer.holds
        for cloud in clouds:
            if gridless and cloud.layout and not cloud.layout.blanks_are_rows:
                cloud = cloud.rows(~np.isnan(cloud.points).any(axis=1))
            counts.append(len(cloud))
            yield cloud
        if not counts:
            raise InputError(f"{self.path}: there is no cloud to write")

    def _lost(self, cloud: Cloud) -> list[str]:
        """What a conversion drops besides fields."""
        if self._writer.keeps_layout:
            return []
        posed = cloud.viewpoint is not None and (cloud.grid or np.any(cloud.viewpoint))
        has = {"faces": cloud.faces is not None, "grid": cloud.grid, "viewpoint": posed, "CRS": cloud.crs}
        names = [*(name for name, present in has.items() if present), *(cloud.layout or Layout()).extras]
        return [name for name in names if name not in self._writer.holds]


def _as_moved(cloud: Cloud, added: list[str]) -> Cloud:
    """The cloud with random moves and new fields, which have as many digits as real ones and compress no better."""
    rng, placed = np.random.default_rng(0), cloud.points[has_position(cloud.points)]
    steps = np.abs(np.diff(placed, axis=0)).max(axis=1)
    reach = np.median(steps[steps > 0]) / 2 if steps.any() else 0
    fields = {name: rng.standard_normal(len(cloud), np.float32) / 100 for name in added}
    return cloud.with_points(cloud.points + rng.normal(0, reach, cloud.points.shape)).with_fields(fields)


def prepare(
    path: PathLike,
    cloud: Cloud,
    bounds: np.ndarray | None = None,
    widen: bool = False,
    sample: np.ndarray | None = None,
) -> Output:
    """Plan the output for a cloud, or for the first of several chunks whose (2, 3) `bounds` are given.

    `widen` stores coordinates more finely than the input did: as float64, or with a smaller LAS scale. `sample` is
    (M, 3) points from all chunks, by which a conversion to LAS tells far rows; without it, the first chunk decides.
    """
    return Output(path, cloud, bounds, widen, sample)


def write(path: PathLike, cloud: Cloud | ArrayLike, widen: bool = False) -> Written:
    """Write a cloud, or an (N, 3 + k), (H, W, 3) or structured array, in the format that the extension names.

    A cloud that was read from that format keeps its encoding, types and metadata. An existing file is replaced.
    """
    if not isinstance(cloud, Cloud):
        array = np.asarray(cloud)
        cloud = from_records(array)[0] if array.dtype.names else from_array(array)
    return prepare(path, cloud, widen=widen).write([cloud])
