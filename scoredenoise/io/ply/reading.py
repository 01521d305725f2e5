"""Reading PLY."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...cloud import Cloud, Layout
from ...errors import InputError
from ..arrays import ranges
from ..base import Reader, check_count, check_whole, read_whole, spans
from ..faces import triangulate, unstrip
from ..options import ReadOptions
from ..records import axis_names, points_of
from ..table import Cells, Syntax, Table, list_lengths, parse, read_axes, split
from .camera import Viewport, ascii_viewport, binary_viewport, is_camera
from .header import Element, PlyHeader, Property, read_header
from .lists import locate, padded

_CORNERS = ("vertex_indices", "vertex_index")
_MESHES = {"face": triangulate, "tristrips": unstrip}


@dataclass(frozen=True, eq=False, kw_only=True)
class PlyLayout(Layout):
    header: PlyHeader
    axes: tuple[str, ...]
    table: Table | None = None
    """ASCII: all that follows the header."""
    before: bytes = b""
    """Binary: the elements in front of the vertices."""
    after: bytes = b""
    after_start: int = 0
    """Binary: where `after` is in the file."""
    viewport: Viewport


def reader(path: Path, options: ReadOptions) -> Reader:
    header = read_header(path)
    if header.order == "=":
        return Reader(lambda: _read_ascii(header, read_whole(path)[header.size :]))
    if header.vertex.lists:
        check_whole(path.stat().st_size)
    layout, faces, vertices = _walk_binary(path, header)

    def chunks(rows: int) -> Iterator[Cloud]:
        for start, count in spans(header.vertex.count, rows):
            records = vertices(start, count)
            fields = {name: records[name] for name in layout.names}
            yield Cloud(points_of(records, layout.axes), fields, faces=faces, layout=layout, stored=records)

    whole = Reader(lambda: next(chunks(header.vertex.count + 1)))
    return whole if header.vertex.lists else replace(whole, count=lambda: header.vertex.count, chunks=chunks)


def _layout(header: PlyHeader, **parts: Any) -> PlyLayout:
    vertex = header.vertex
    axes = axis_names(vertex.scalars)
    others = [element for element in header.elements if element is not vertex and element.count]
    extras = [prop.name for prop in vertex.lists] + ["comments"] * header.commented
    for element in others:
        beside_corners = [f"face {prop.name}" for prop in element.properties if prop.name not in _CORNERS]
        extras += beside_corners if element.name in _MESHES else [f"element {element.name}"]
    return PlyLayout(
        header=header,
        axes=axes,
        names=tuple(name for name in vertex.scalars if name not in axes),
        extras=tuple(extras),
        indexed=any(prop.length or "vertex" in prop.name for element in others for prop in element.properties),
        **parts,
    )


def _faces(element: Element, vertices: int, items: Callable[[Property], tuple]) -> np.ndarray | None:
    corners = next((prop for prop in element.lists if prop.name in _CORNERS), None)
    if element.name not in _MESHES or corners is None or not element.count:
        return None
    indices, counts = items(corners)
    return _MESHES[element.name](indices, counts, vertices)


def _walk_binary(path: Path, header: PlyHeader) -> tuple[PlyLayout, np.ndarray | None, Callable]:
    """Check every element against the file's size, and read all but the vertices."""
    data = np.memmap(path, np.uint8, "r").view(np.ndarray)
    located, position, faces, viewport = {}, header.size, None, Viewport()
    for element in header.elements:
        located[element.line] = rows = locate(element, data, position)
        position = rows.end
        if is_camera(element):
            viewport = binary_viewport(element, data[rows.start : rows.end], rows.start, header.vertex.count)
        if faces is None:
            faces = _faces(element, header.vertex.count, partial(rows.items, data))
    rows, spare = located[header.vertex.line], len(data) - position
    check_whole(len(data) - (rows.end - rows.start), "what it holds besides vertices")
    layout = _layout(
        header,
        before=data[header.size : rows.start].tobytes(),
        after=data[rows.end :].tobytes(),
        after_start=rows.end,
        viewport=viewport,
        notes=(f"{spare:,} bytes after the last element that the header declares were not read",) * (spare > 2),
    )
    layout = replace(layout, single=all(header.vertex.scalars[axis].dtype.str[1:] == "f4" for axis in layout.axes))
    if header.vertex.lists:
        records = padded(header.vertex, data, rows)
        return layout, faces, lambda start, count: records
    dtype = np.dtype([(prop.name, prop.dtype) for prop in header.vertex.properties])

    def vertices(start: int, count: int) -> np.ndarray:
        records = np.fromfile(path, dtype, count, offset=rows.start + start * dtype.itemsize)
        if len(records) < count:
            check_count(header.vertex.count, start + len(records))
        return records

    return layout, faces, vertices


def _read_ascii(header: PlyHeader, text: bytes) -> Cloud:
    cells = split(text, Syntax(), len(header.lines) + 1)
    lines, faces, vertex, viewport = np.flatnonzero(cells.widths), None, header.vertex, Viewport()
    for element in filter(lambda element: element.properties, header.elements):
        rows, lines = lines[: element.count], lines[element.count :]
        check_count(element.count, len(rows), element.rows)
        columns = _ascii_columns(element, cells, rows)
        if element is vertex:
            vertex_rows, vertex_columns = rows, columns
        elif is_camera(element):
            viewport = ascii_viewport(cells, columns, vertex.count)
        elif faces is None:
            faces = _faces(element, vertex.count, partial(_ascii_items, cells, columns))
    layout = _layout(header, viewport=viewport)
    if len(lines):
        raise InputError(f"wrong count: {len(lines):,} lines follow the rows that the header promises")
    axes = np.column_stack([vertex_columns[axis] for axis in layout.axes])
    dtypes = {name: vertex.scalars[name].dtype for name in layout.names}
    table = Table(cells, vertex_rows, axes, {name: vertex_columns[name] for name in layout.names}, dtypes)
    points, decimals, _ = read_axes(cells, axes)
    layout = replace(layout, table=table, decimals=decimals)
    return Cloud(points, table.fields(), faces=faces, layout=layout, stored=np.arange(len(points)))


def _ascii_columns(element: Element, cells: Cells, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The (N,) cells at which each property starts."""
    first, columns = cells.first[rows], {}
    offsets = np.zeros(len(rows), np.int64)
    for prop in element.properties:
        columns[prop.name] = first + offsets
        offsets += 1
        if prop.length:
            cells.check_widths(rows, offsets, at_least=True)
            offsets += list_lengths(cells, columns[prop.name])
    cells.check_widths(rows, offsets)
    return columns


def _ascii_items(cells: Cells, columns: dict[str, np.ndarray], prop: Property) -> tuple[np.ndarray, np.ndarray]:
    lengths = list_lengths(cells, columns[prop.name])
    return parse(cells, ranges(columns[prop.name] + 1, lengths)).values, lengths
