"""Reading PCD."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...cloud import Cloud, Layout
from ..base import Reader, check_count, read_whole
from ..options import ReadOptions
from ..records import axis_names, points_of
from ..table import Syntax, Table, read_axes, split
from .compression import decompress
from .header import PcdHeader, parse_header


@dataclass(frozen=True, eq=False, kw_only=True)
class PcdLayout(Layout):
    header: PcdHeader
    axes: tuple[str, ...]
    table: Table | None = None
    """ASCII: all that follows the header."""
    after: bytes = b""
    """Binary: what follows the points. PCL pads its files."""


def reader(path: Path, options: ReadOptions) -> Reader:
    return Reader(lambda: _read(read_whole(path)))


def _read(data: bytes) -> Cloud:
    header = parse_header(data)
    names, start = header.dtype.names or (), sum(map(len, header.lines))
    axes = axis_names(name for name in names if not header.dtype[name].shape)
    layout = PcdLayout(header=header, axes=axes, names=tuple(n for n in names if n not in (*axes, *header.padding)))
    cloud = _read_ascii(layout, data[start:]) if header.encoding == "ascii" else _read_binary(layout, data, start)
    grid = (header.height, header.count // header.height) if header.height > 1 else None
    return replace(cloud, grid=grid, viewpoint=header.pose[:3])


def _dtypes(header: PcdHeader) -> list[np.dtype]:
    """The record with its padding, and without: some writers leave it out of ASCII and compressed data."""
    names = [name for name in header.dtype.names or () if name not in header.padding]
    return [header.dtype, np.dtype([(name, header.dtype[name]) for name in names])]


def _read_binary(layout: PcdLayout, data: bytes, start: int) -> Cloud:
    header = layout.header
    if header.encoding == "binary":
        check_count(header.count, min(header.count, (len(data) - start) // header.dtype.itemsize))
        records = np.frombuffer(bytearray(memoryview(data)[start:]), header.dtype, header.count)
        after = data[start + records.nbytes :]
        note = f"{len(after):,} bytes after the points that the header promises were not read"
        layout = replace(layout, after=after, notes=(note,) * bool(after.strip(b"\0\r\n")))
    else:
        records = decompress(data[start:], header.count, _dtypes(header))
    layout = replace(layout, single=all(header.dtype[axis] == np.float32 for axis in layout.axes))
    fields = {name: records[name] for name in layout.names}
    return Cloud(points_of(records, layout.axes), fields, layout=layout, stored=records)


def _read_ascii(layout: PcdLayout, text: bytes) -> Cloud:
    header = layout.header
    cells = split(text, Syntax(comments=True), len(header.lines) + 1)
    rows = np.flatnonzero(cells.widths)
    check_count(header.count, len(rows))
    padded, bare = _dtypes(header)
    dtype = bare if _width(bare) in cells.widths[rows[:1]] else padded
    cells.check_widths(rows, _width(dtype))
    first, columns = cells.first[rows], {}
    for name in dtype.names or ():
        shape = dtype[name].shape
        columns[name] = first[:, None] + np.arange(shape[0] * bool(len(rows))) if shape else first
        first = first + int(np.prod(shape))
    axes = np.column_stack([columns[axis] for axis in layout.axes])
    dtypes = {name: dtype[name].base for name in layout.names}
    table = Table(cells, rows, axes, {name: columns[name] for name in layout.names}, dtypes)
    points, decimals, _ = read_axes(cells, axes)
    layout = replace(layout, table=table, decimals=decimals)
    return Cloud(points, table.fields(), layout=layout, stored=np.arange(len(points)))


def _width(dtype: np.dtype) -> int:
    return sum(int(np.prod(dtype[name].shape)) for name in dtype.names or ())
