"""Reading a file twice, in pieces if it is large."""

from collections.abc import Iterator
from pathlib import Path

from .. import io
from ..cloud import Cloud
from ..errors import InputError
from ..io.options import ReadOptions
from ..progress import Progress
from .workspace import stamp

_MAX_ROWS = 400_000


class Chunks:
    """A file's rows. One that fits a tile is read only once, and so is a mesh, whose faces tie all rows together."""

    def __init__(self, path: Path, reading: ReadOptions, tile_points: int, progress: Progress) -> None:
        self._source = io.open_source(path, reading)
        self._path, self._stamp, self._progress = path, stamp(path), progress
        self._rows = min(tile_points, _MAX_ROWS)
        self.count = self._source.count
        streams = self._source.streams and self.count > tile_points
        self.first = next(iter(self._source.chunks(self._rows))) if streams else self._source.read()
        if streams and self.first.faces is not None:
            self.first = self._source.read()

    def read(self, stage: str) -> Iterator[Cloud]:
        """Every chunk, in order."""
        if len(self.first) == self.count:
            yield self.first
            return
        done = 0
        self._check_unchanged()
        for chunk in self._source.chunks(self._rows):
            yield chunk
            done += len(chunk)
            self._progress(stage, done, self.count)
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        if stamp(self._path) != self._stamp:
            raise InputError(f"{self._path}: changed while it was being denoised")
