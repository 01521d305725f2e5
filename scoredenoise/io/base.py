"""What each format's module gives to `Source` and `Output`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..cloud import Cloud, Layout
from ..errors import InputError
from .formats import Format
from .precision import Precision

MAX_WHOLE_BYTES = 4 * 2**30
"""The largest file that is read when its format or encoding cannot be read in chunks."""
MAX_COLUMNS = 4096


@dataclass(frozen=True)
class Reader:
    """An opened file whose header has been checked."""

    read: Callable[[], Cloud]
    count: Callable[[], int] | None = None
    chunks: Callable[[int], Iterator[Cloud]] | None = None
    """Yields at least one cloud. This and `count` are there only if the file can be read in bounded memory."""


@dataclass(frozen=True, eq=False)
class Target:
    """What a writer is asked for."""

    name: str
    format: Format
    widen: bool
    bounds: np.ndarray | None
    """(2, 3) minimum and maximum of all chunks, or None if the cloud at hand is all there is."""
    sample: np.ndarray | None = None
    """(M, 3) points from all chunks."""


class Writer(ABC):
    """Writes one file, and keeps a list of what it could not hold."""

    precision: Precision
    keeps_layout = False
    """Whether the file is written back as it was read, and not converted."""
    holds: tuple[str, ...] = ()
    """Which of "faces", "grid", "viewpoint", "CRS" and the layout's extras a conversion keeps."""

    def __init__(self) -> None:
        self.dropped: list[str] = []
        self.notes: list[str] = []
        self.skipped = 0
        """Rows that the format could not hold."""

    def note(self, text: str) -> None:
        """Add a note, once however many chunks give cause for it."""
        if text not in self.notes:
            self.notes.append(text)

    def note_rounding(self, name: str, values: np.ndarray) -> None:
        """Say so if integers that are about to be stored as float64 are too long for it."""
        if values.dtype.kind in "iu" and max(int(values.max(initial=0)), -int(values.min(initial=0))) > 2**53:
            self.note(f"{name} lost its last digits, as the format has no 64-bit integers")

    def flag(self, cloud: Cloud, mask: np.ndarray) -> Cloud:
        """The cloud with the rows of an (N,) mask marked as outliers."""
        return cloud.with_outliers(mask)

    @abstractmethod
    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        """Write `clouds`, which begin with `first` and all have its fields."""


def reusable[L: Layout](cloud: Cloud, kind: type[L]) -> L | None:
    """The cloud's layout, if it is of this kind and still describes the cloud."""
    layout = cloud.layout
    fits = isinstance(layout, kind) and cloud.stored is not None and set(layout.names) <= set(cloud.fields)
    return layout if fits else None  # type: ignore[return-value]


def only(clouds: Iterator[Cloud]) -> Cloud:
    """The one chunk of a file that is not read in chunks."""
    cloud = next(clouds)
    if next(clouds, None) is not None:
        raise InputError("this file is written back whole, not in chunks")
    return cloud


def check_count(promised: int, found: int, what: str = "points") -> None:
    """Refuse a file that does not hold what its header says."""
    if found != promised:
        cause = "cut short" if found < promised else "wrong count"
        raise InputError(f"{cause}: the header promises {promised:,} {what}, and the file holds {max(found, 0):,}")


def check_whole(size: int, what: str = "this file") -> None:
    """Refuse more bytes than are read in one piece."""
    if size > MAX_WHOLE_BYTES:
        raise InputError(
            f"{what} takes {size / 2**30:.1f} GiB, and the limit for one that cannot be read in chunks is "
            f"{MAX_WHOLE_BYTES / 2**30:g} GiB; LAS, LAZ, binary PLY and delimited text have no limit"
        )


def check_columns(count: int) -> None:
    """Refuse rows that are too long to be points. Each column is a field, with a cost of its own."""
    if count > MAX_COLUMNS:
        raise InputError(f"a row has more than {MAX_COLUMNS:,} values, which is the limit for a point; is it a raster?")


def read_whole(path: Path) -> bytes:
    """All bytes of a file that is within the limit."""
    check_whole(path.stat().st_size)
    return path.read_bytes()


def spans(count: int, rows: int) -> Iterator[tuple[int, int]]:
    """The start and length of each chunk. An empty file has one empty chunk."""
    return ((start, min(rows, count - start)) for start in range(0, max(count, 1), rows))


class FileError(InputError):
    """An error that already names its file."""


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Put the path in front of the errors raised inside."""
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{path}: {error}") from error
