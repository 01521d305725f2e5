"""An E57 file's tree as plain data: a dict, a list, a str, the bytes of an image, a `Number` or a `Records`.

pye57's own reader and writer know only some fields, narrow colours to 8 bits and coordinates to float32.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...extras import require
from ..base import check_whole

_BLOCK = 1 << 16
_INTEGERS = (np.uint8, np.uint16, np.int32, np.int64)
# The binding takes C's `long` for 32 bits on every system, so wider integers travel as `long long`.
_BUFFERS = {"uint8": "B", "uint16": "H", "int32": "q", "int64": "q", "float32": "f", "float64": "d"}


@dataclass(frozen=True)
class Number:
    """A number, or the definition of a column. An integer with a `scale` stands for value * scale + offset."""

    dtype: np.dtype
    value: float
    low: float
    high: float
    scale: float | None = None
    offset: float = 0.0

    @classmethod
    def of(cls, dtype: Any, value: float = 0) -> Number:
        """One with the range of a NumPy type."""
        dtype = np.dtype(dtype)
        if dtype.kind == "f":
            dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
            return cls(dtype, float(value), float(np.finfo(dtype).min), float(np.finfo(dtype).max))
        return cls.integer(int(value), int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))

    @classmethod
    def integer(cls, value: int, low: int, high: int) -> Number:
        """One in the narrowest type that holds its range."""
        dtype = next(t for t in _INTEGERS if np.iinfo(t).min <= low and high <= np.iinfo(t).max)
        return cls(np.dtype(dtype), value, low, high)

    def meaning(self, raw: Any = None) -> Any:
        """What this number, or raw values of its column, stand for."""
        raw = self.value if raw is None else raw
        return raw if self.scale is None else raw * self.scale + self.offset

    def holding(self, raw: np.ndarray) -> Number:
        """The same definition, with limits that include these values."""
        low, high = (end.reduce(raw).item() for end in (np.fmin, np.fmax)) if len(raw) else (self.low, self.high)
        if self.dtype.kind == "f" and not np.isfinite([low, high]).all():
            return Number.of(self.dtype)
        return replace(self, low=min(low, self.low), high=max(high, self.high))


@dataclass(frozen=True, eq=False)
class Records:
    """A compressed vector, such as a scan's points."""

    prototype: Mapping[str, Number]
    chunks: Iterable[Mapping[str, np.ndarray]]
    """Raw (N,) columns. Those that were read are one chunk."""


@dataclass(frozen=True, eq=False)
class Document:
    root: dict[str, Any]
    namespaces: dict[str, str]
    lost: tuple[str, ...]
    """What the library could not read."""


def library() -> Any:
    return require("pye57", "e57").libe57


@contextmanager
def _opened(path: Path, mode: str, failure: str) -> Iterator[Any]:
    libe57 = library()
    try:
        file = libe57.ImageFile(os.fsencode(path), mode)
        try:
            yield file
        except BaseException:
            file.cancel()
            raise
        file.close()
    except (libe57.E57Exception, UnicodeDecodeError, RecursionError) as error:  # A message quotes the file's name.
        text = error.object.decode(errors="replace") if isinstance(error, UnicodeDecodeError) else str(error)
        raise InputError(f"{failure}: {text.strip().splitlines()[0]}") from error


def load(path: Path) -> Document:
    """All that a file holds."""
    with _opened(path, "r", "damaged E57 data") as file:
        loader = _Loader(file)
        namespaces = {file.extensionsPrefix(i): file.extensionsUri(i) for i in range(file.extensionsCount())}
        return Document(loader.load(file.root()), namespaces, tuple(dict.fromkeys(loader.lost)))


class _Loader:
    def __init__(self, file: Any) -> None:
        self.file, self.libe57, self.lost, self.blob_bytes = file, library(), list[str](), 0

    def load(self, node: Any) -> Any:
        """None for what cannot be read."""
        libe57 = self.libe57
        if isinstance(node, libe57.StructureNode | libe57.VectorNode):
            children = (node[index] for index in range(node.childCount()))
            found = {child.elementName(): value for child in children if (value := self.load(child)) is not None}
            return found if isinstance(node, libe57.StructureNode) else list(found.values())
        if isinstance(node, libe57.StringNode):
            return node.value()
        if isinstance(node, libe57.FloatNode):
            dtype = np.dtype(np.float32 if node.precision() == libe57.E57_SINGLE else np.float64)
            return Number(dtype, node.value(), node.minimum(), node.maximum())
        if isinstance(node, libe57.IntegerNode):
            return Number.integer(node.value(), node.minimum(), node.maximum())
        if isinstance(node, libe57.ScaledIntegerNode):
            number = Number.integer(node.rawValue(), node.minimum(), node.maximum())
            return replace(number, scale=node.scale(), offset=node.offset())
        try:
            return self._blob(node) if isinstance(node, libe57.BlobNode) else self._records(node)
        except libe57.E57Exception:
            if node.elementName() == "points":
                raise
            self.lost.append(f"{node.pathName()} (unreadable)")
            return None

    def _blob(self, node: Any) -> np.ndarray:
        self.blob_bytes += node.byteCount()
        check_whole(self.blob_bytes, "its set of images")
        data = np.empty(max(node.byteCount(), 0), np.uint8)
        node.read(data, 0, len(data))
        return data

    def _records(self, node: Any) -> Records:
        fields, count = self.load(self.libe57.StructureNode(node.prototype())), node.childCount()
        prototype = {name: field for name, field in fields.items() if isinstance(field, Number)}
        self.lost += [name for name in fields if name not in prototype]
        check_whole(count * len(prototype) * 4, f"a scan of {count:,} points")
        columns = {name: np.empty(max(count, 0), field.dtype) for name, field in prototype.items()}
        if count and prototype:
            arrays, buffers = _buffers(self.file, prototype)
            source, found = node.reader(buffers), 0
            try:
                while found < count and (rows := min(source.read(), count - found)):
                    for name, values in columns.items():
                        values[found : found + rows] = arrays[name][:rows]
                    found += rows
            finally:
                source.close()
            if found != count:
                raise InputError(f"cut short: a scan promises {count:,} points, and holds {found:,}")
        return Records(prototype, [columns])


def _buffers(file: Any, prototype: Mapping[str, Number]) -> tuple[dict[str, np.ndarray], Any]:
    libe57 = library()
    arrays = {name: np.empty(_BLOCK, _BUFFERS[field.dtype.name]) for name, field in prototype.items()}
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file, name, values, _BLOCK, True, False))
    return arrays, buffers


class Branch:
    """A structure or vector of a file that is being written."""

    def __init__(self, file: Any, node: Any, spare: dict[str, str]) -> None:
        self._file, self._node, self._spare, self._libe57 = file, node, spare, library()

    def add(self, name: str | None, value: Any) -> Branch:
        """Write a child with all that it holds. The children of a vector have no name."""
        if name and ":" in name and (prefix := name.partition(":")[0]) in self._spare:
            self._file.extensionsAdd(prefix, self._spare.pop(prefix))
        node = self._make(value)
        self._node.append(node) if name is None else self._node.set(name, node)
        branch = Branch(self._file, node, self._spare)
        if isinstance(value, dict):
            branch.update(value)
        elif isinstance(value, list | Iterator):
            for child in value:
                branch.add(None, child)
        elif isinstance(value, np.ndarray):
            node.write(value, 0, len(value))
        elif isinstance(value, Records):
            self._fill(node, value)
        return branch

    def update(self, children: Mapping[str, Any]) -> None:
        for name, value in children.items():
            self.add(name, value)

    def _make(self, value: Any) -> Any:
        libe57, file = self._libe57, self._file
        if isinstance(value, dict):
            return libe57.StructureNode(file)
        if isinstance(value, list | Iterator):
            return libe57.VectorNode(file, True)
        if isinstance(value, str):
            return libe57.StringNode(file, value)
        if isinstance(value, np.ndarray):
            return libe57.BlobNode(file, len(value))
        if isinstance(value, Records):
            Branch(file, prototype := libe57.StructureNode(file), self._spare).update(value.prototype)
            return libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True))
        limits, number = (value.low, value.high), min(max(value.value, value.low), value.high)
        if value.dtype.kind == "f":
            precision = libe57.E57_SINGLE if value.dtype == np.float32 else libe57.E57_DOUBLE
            return libe57.FloatNode(file, number, precision, *limits)
        if value.scale is None:
            return libe57.IntegerNode(file, number, *limits)
        return libe57.ScaledIntegerNode(file, number, *limits, value.scale, value.offset)

    def _fill(self, node: Any, records: Records) -> None:
        arrays, buffers = _buffers(self._file, records.prototype)
        sink = node.writer(buffers)
        try:
            for columns in records.chunks:
                for start in range(0, count := len(next(iter(columns.values()))), _BLOCK):
                    rows = min(_BLOCK, count - start)
                    for name, values in arrays.items():
                        values[:rows] = columns[name][start : start + rows]
                    sink.write(rows)
        finally:
            sink.close()


@contextmanager
def create(path: Path, namespaces: Mapping[str, str], spare: Mapping[str, str]) -> Iterator[Branch]:
    """The root of a new file. A `spare` namespace is declared once a name has its prefix."""
    with _opened(path, "w", "it could not be written") as file:
        for prefix, uri in namespaces.items():
            file.extensionsAdd(prefix, uri)
        yield Branch(file, file.root(), {prefix: uri for prefix, uri in spare.items() if prefix not in namespaces})
