"""Wavefront OBJ. Every line but the vertices' positions passes through."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..cloud import NORMALS, Cloud, Layout
from ..errors import InputError
from .arrays import column_name, ranges
from .attributes import COLOURS, added_fields, full_colour, portable, select
from .base import Reader, Target, Writer, check_columns, only, read_whole, reusable
from .faces import triangulate
from .lines import LineRewriter, LineWriter
from .options import ReadOptions
from .table import PAD, Cells, Syntax, Table, newline_of, parse, read_axes, render, split

_SYNTAX = Syntax(comments=True)
_NAMES = {1: ("w",), 3: COLOURS, 4: (*COLOURS, "alpha")}
_EXTRAS = {b"vt": "texture coordinates", b"usemtl": "materials", b"g": "groups", b"l": "lines", b"vn": "normals"}


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjLayout(Layout):
    table: Table
    newline: bytes


def reader(path: Path, options: ReadOptions) -> Reader:
    return Reader(lambda: _read(read_whole(path)))


def _split(text: bytes) -> Cells:
    """The cells, with a byte order mark and each backslash that continues a line taken for white space."""
    if not text.startswith(BOM_UTF8) and b"\\" not in text:
        return split(text, _SYNTAX)
    blanked = re.sub(rb"\A\xef\xbb\xbf|(?<=\s)\\\r?\n", lambda match: b" " * len(match[0]), text)
    cells = split(blanked, _SYNTAX)
    return replace(cells, data=np.concatenate([cells.data[:PAD], np.frombuffer(text, np.uint8), cells.data[-1:]]))


def _read(text: bytes) -> Cloud:
    cells = _split(text)
    lines = cells.lines_of([b"v", b"f", b"p", *_EXTRAS])
    rows = lines[b"v"]
    if not len(rows):
        raise InputError("not an OBJ file, or an empty one: no line starts with 'v'")
    unfinished = rows[-1] == len(cells.first) - 1 and len(rows) > 1
    width = max(4, int(cells.widths[rows[:-1] if unfinished else rows].min()))
    check_columns(width)
    cells.check_widths(rows, width, at_least=True)
    cells.check_widths(lines[b"f"], 4, at_least=True)
    first = cells.first[rows]
    names = _NAMES.get(width - 4) or [column_name(index) for index in range(3, width - 1)]
    columns = {name: first + index for index, name in enumerate(names, 4)}
    faces, normals = _faces(cells, lines)
    if normals is not None:
        cells.check_widths(normals, 4, at_least=True)
        columns |= {name: cells.first[normals] + index for index, name in enumerate(NORMALS, 1)}
    table = Table(cells, rows, first[:, None] + np.arange(1, 4), columns, twins=normals)
    points, decimals, _ = read_axes(cells, table.axes)
    extras = [name for word, name in _EXTRAS.items() if len(lines[word]) and (word != b"vn" or normals is None)]
    layout = ObjLayout(
        table=table,
        newline=newline_of(text),
        names=tuple(columns),
        decimals=decimals,
        extras=(*extras, *["colours of some vertices"] * bool(cells.widths[rows].max() > width)),
        indexed=bool(len(lines[b"l"]) or len(lines[b"p"])),
    )
    return Cloud(points, table.fields(), faces=faces, layout=layout, stored=np.arange(len(rows)))


def _faces(cells: Cells, lines: dict[bytes, np.ndarray]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The triangles, and the lines of the normals if normal i belongs to vertex i."""
    counts = cells.widths[lines[b"f"]] - 1
    corners, at = ranges(cells.first[lines[b"f"]] + 1, counts), np.repeat(lines[b"f"], counts)
    starts, ends = cells.starts[corners], cells.ends[corners]
    slashes = np.append(np.flatnonzero(cells.data == ord("/")), [len(cells.data)] * 2)
    following = np.searchsorted(slashes, starts)

    def indices(word: bytes, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Counted from 0. A negative one counts back from its own line."""
        parts = replace(cells, starts=starts, ends=ends, first=np.searchsorted(corners, cells.first))
        values = parse(parts, np.arange(len(starts))).values
        return np.where(values < 0, values + np.searchsorted(lines[word], at), values - 1)

    vertices = indices(b"v", starts, np.minimum(ends, slashes[following]))
    faces = triangulate(vertices, counts, len(lines[b"v"]))
    if len(lines[b"vn"]) != len(lines[b"v"]):
        return faces, None
    normals = indices(b"vn", np.minimum(ends, slashes[following + 1] + 1), ends)
    return faces, lines[b"vn"] if ((normals == vertices) | np.isnan(normals)).all() else None


def writer(cloud: Cloud, target: Target) -> Writer:
    layout = reusable(cloud, ObjLayout)
    return ObjRewriter(cloud, target, layout) if layout else ObjConverter(cloud, target)


class ObjRewriter(LineRewriter[ObjLayout]):
    """The file as it was, with the cloud's values. New normals go at the end, unless it has others."""

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        added, newline = added_fields(first), self.layout.newline
        normals = {} if "normals" in self.layout.extras else select(added, NORMALS)
        self.dropped += [name for name in added if name not in normals]
        with path.open("wb") as file:
            file.writelines(self.layout.table.rewrite(only(clouds), self.precision))
            if normals:
                file.write(newline)
                lines = render(list(normals.values()), _SYNTAX, prefix=b"vn ")
                file.writelines(block.replace(b"\n", newline) for block in lines)


class ObjConverter(LineWriter):
    """A new file with colours from 0 to 1, normals and faces."""

    holds = ("faces",)

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        fields = portable(first)
        colours, normals = select(fields, COLOURS), select(fields, NORMALS)
        self.dropped += [name for name in fields if name not in colours | normals]
        full = full_colour(colours) if colours else 1
        with path.open("wb") as file:
            for cloud in clouds:
                fields = portable(cloud)
                channels = [(fields[name] / full).astype(np.float32) for name in colours]
                file.writelines(render([*cloud.points.T, *channels], _SYNTAX, self.precision, b"v "))
                if normals:
                    file.writelines(render([fields[name] for name in normals], _SYNTAX, prefix=b"vn "))
            if first.faces is not None:
                file.writelines(_face_lines(first.faces + 1, bool(normals)))


def _face_lines(faces: np.ndarray, normals: bool) -> Iterator[bytes]:
    if not normals:
        return render(list(faces.T), _SYNTAX, prefix=b"f ")
    corners = faces.astype(np.bytes_)
    return render(list(np.strings.add(np.strings.add(corners, b"//"), corners).T), _SYNTAX, prefix=b"f ")
