"""Reading a file, whole or in chunks."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..cloud import Cloud
from ..errors import InputError
from .base import Reader, blaming
from .formats import FORMATS, Format, PathLike, format_of
from .options import ReadOptions


class Source:
    """A file that has been recognised and can be read any number of times."""

    def __init__(self, path: PathLike, options: ReadOptions) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"{path}: {'not a file' if self.path.exists() else 'no such file'}")
        self.format = format_of(path)
        with blaming(self.path):
            _check_signature(self.path, self.format)
            self._reader: Reader = self.format.load().reader(self.path, options)

    @property
    def streams(self) -> bool:
        """Whether `chunks` needs only the memory of one chunk."""
        return self._reader.chunks is not None

    @cached_property
    def count(self) -> int:
        """The number of rows."""
        if self._reader.count is None:
            return len(self.read())
        with blaming(self.path):
            return self._reader.count()

    def read(self) -> Cloud:
        """The whole cloud. A file that does not stream is parsed once, and gives the same cloud each time."""
        return self._read() if self.streams else self._whole

    def chunks(self, rows: int = 1_000_000) -> Iterator[Cloud]:
        """Clouds of up to about `rows` rows, in file order; at least one, and only one if the file does not stream."""
        if self._reader.chunks is None:
            yield self.read()
            return
        with blaming(self.path):
            yield from self._reader.chunks(rows)

    @cached_property
    def _whole(self) -> Cloud:
        return self._read()

    def _read(self) -> Cloud:
        with blaming(self.path):
            return self._reader.read()


def _check_signature(path: Path, named: Format) -> None:
    with path.open("rb") as file:
        head = file.read(4096).removeprefix(BOM_UTF8)
    if not head:
        raise InputError("the file is empty")
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and named.module not in ("text", "lidar_bin"):
        raise InputError(f"it is UTF-16 text, which {named.name} cannot be; save it as UTF-8")
    found = [entry for entry in FORMATS if entry.signature and re.match(entry.signature, head)]
    if found and named not in found:
        raise InputError(f"it holds {found[0].name} and not {named.name}; rename it to end in {found[0].suffixes[0]}")


def open_source(path: PathLike, options: ReadOptions | None = None, **settings: Any) -> Source:
    """Open a file to read it in chunks. Keywords are those of `ReadOptions`."""
    return Source(path, replace(options or ReadOptions(), **settings))


def read(path: PathLike, options: ReadOptions | None = None, **settings: Any) -> Cloud:
    """Read a cloud in the format that the extension names. Keywords are those of `ReadOptions`."""
    return open_source(path, options, **settings).read()


def read_mesh(path: PathLike) -> tuple[np.ndarray, np.ndarray]:
    """Read (V, 3) float64 vertices and (F, 3) int64 triangles."""
    cloud = read(path)
    if cloud.faces is None:
        raise InputError(f"{path}: not a mesh, as it has no faces")
    return cloud.points, cloud.faces
