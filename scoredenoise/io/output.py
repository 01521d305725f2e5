"""Writing a file, whole or in chunks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..atomic import atomic_path
from ..cloud import Cloud, Layout
from ..errors import InputError
from .arrays import from_array
from .base import Target, Writer, blaming
from .formats import PathLike, format_of

LAS_NOISE = 7


@dataclass(frozen=True)
class Written:
    """What a write did."""

    path: Path
    count: int
    """Rows in the file."""
    dropped: tuple[str, ...]
    """The fields, and other things, that the format could not hold."""
    notes: tuple[str, ...]


class Output:
    """A file that is yet to be written, whose precision is already known."""

    def __init__(self, path: PathLike, cloud: Cloud, bounds: np.ndarray | None = None, widen: bool = False) -> None:
        self.path, self.format = Path(path), format_of(path)
        with blaming(self.path):
            if not self.format.writable:
                raise InputError(f"{self.format.name} is only read; write another format, such as .ply")
            if self.path.is_dir() or not self.path.parent.is_dir():
                raise InputError("it is a folder" if self.path.is_dir() else "its folder does not exist")
            self._writer: Writer = self.format.load().writer(cloud, Target(self.format, widen, bounds))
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
        """Mark the rows of an (N,) mask as outliers: with class 7 in LAS, and in a field "outlier" elsewhere."""
        if self.format.module != "las":
            return cloud.with_fields({"outlier": mask.astype(np.uint8)})
        classes = np.zeros(len(cloud), np.uint8) if cloud.classes is None else cloud.classes
        name = (cloud.find("classification") or ["classification"])[0]
        return cloud.with_fields({name: np.where(mask, LAS_NOISE, classes)})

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
        notes = [*(first.layout or Layout()).notes, *writer.notes]
        if writer.skipped:
            notes.append(f"{writer.skipped:,} rows without a position were left out, as {self.format.name} has no NaN")
        return Written(self.path, sum(counts) - writer.skipped, (*writer.dropped, *self._lost(first)), tuple(notes))

    def _prepared(self, clouds: Iterable[Cloud], counts: list[int]) -> Iterator[Cloud]:
        """The chunks as the writer takes them, with each one's length added to `counts`."""
        gridless = not self._writer.keeps_layout and "grid" not in self._writer.holds
        for cloud in clouds:
            if gridless and cloud.layout and not cloud.layout.blanks_are_rows:
                cloud = replace(cloud, grid=None).without(np.isnan(cloud.points).any(axis=1))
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
        lost = [name for name, present in has.items() if present and name not in self._writer.holds]
        return [*lost, *(cloud.layout or Layout()).extras]


def prepare(path: PathLike, cloud: Cloud, bounds: np.ndarray | None = None, widen: bool = False) -> Output:
    """Plan the output for a cloud, or for the first of several chunks whose (2, 3) `bounds` are given.

    `widen` stores coordinates more finely than the input did: as float64, or with a smaller LAS scale.
    """
    return Output(path, cloud, bounds, widen)


def write(path: PathLike, cloud: Cloud | ArrayLike, widen: bool = False) -> Written:
    """Write a cloud, or an (N, 3 + k) or (H, W, 3) array, in the format that the extension names.

    A cloud that was read from that format keeps its encoding, types and metadata. An existing file is replaced.
    """
    whole = cloud if isinstance(cloud, Cloud) else from_array(np.asarray(cloud))
    return prepare(path, whole, widen=widen).write([whole])
