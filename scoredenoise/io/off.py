"""OFF, with the normals, colours and texture coordinates of its variants."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..cloud import NORMALS, Cloud, Layout
from ..errors import InputError
from .arrays import column_name, ranges
from .attributes import COLOURS, added_fields, portable, select
from .base import Reader, Target, Writer, check_columns, check_count, only, read_whole, reusable
from .colour import EightBitColour
from .faces import triangulate
from .lines import LineRewriter, LineWriter
from .options import ReadOptions
from .records import write_counted
from .table import Cells, Syntax, Table, list_lengths, parse, read_axes, render, split

_SYNTAX = Syntax(comments=True)
_GAP = rb"(?:\s|#[^\r\n]*[\r\n])*"
# ModelNet's files have no line end between the keyword and the counts.
_HEADER = re.compile(
    rb"(?:%s)?%s((?:ST)?C?N?)OFF%s(\d{1,20})[ \t]+(\d{1,20})(?!\d)[^\r\n]*(?:\r*\n|\r)" % (BOM_UTF8, _GAP, _GAP)
)


@dataclass(frozen=True, eq=False, kw_only=True)
class OffLayout(Layout):
    header: re.Match[bytes]
    table: Table


def reader(path: Path, options: ReadOptions) -> Reader:
    return Reader(lambda: _read(read_whole(path)))


def _read(text: bytes) -> Cloud:
    header = _HEADER.match(text[: 1 << 20])
    if header is None:
        raise InputError("not an ASCII OFF file, which starts with 'OFF' and the numbers of vertices and faces")
    cells = split(text[header.end() :], _SYNTAX, len(header[0].splitlines()) + 1)
    lines, count = np.flatnonzero(cells.widths), int(header[2])
    rows, face_rows = lines[:count], lines[count:]
    check_count(count, len(rows))
    check_count(int(header[3]), len(face_rows), "faces")
    width = max(3, int(cells.widths[rows[:1]].sum()))
    check_columns(width)
    cells.check_widths(rows, width)
    first, names = cells.first[rows], _names(header[1], width)
    table = Table(cells, rows, first[:, None] + np.arange(3), {name: first + i for i, name in enumerate(names, 3)})
    points, decimals, _ = read_axes(cells, table.axes)
    faces, coloured = _faces(cells, face_rows, count)
    extras = ("face colours",) * coloured + ("comments",) * (b"#" in text)
    layout = OffLayout(header=header, table=table, names=names, decimals=decimals, extras=extras)
    fields = {name: _bytes_if_colour(name, values) for name, values in table.fields().items()}
    return Cloud(points, fields, faces=faces, layout=layout, stored=np.arange(count))


def _names(prefix: bytes, width: int) -> tuple[str, ...]:
    normals, texture = NORMALS * (b"N" in prefix), ("s", "t") * (b"ST" in prefix)
    room = width - 3 - len(normals) - len(texture)
    colours = (*COLOURS, "alpha")[:room] if b"C" in prefix and room >= 3 else ()
    names = (*normals, *colours, *texture)[: width - 3]
    return names + tuple(column_name(index) for index in range(3 + len(names), width))


def _bytes_if_colour(name: str, values: np.ndarray) -> np.ndarray:
    is_bytes = name in (*COLOURS, "alpha") and values.dtype.kind == "i" and (values == values % 256).all()
    return values.astype(np.uint8) if is_bytes else values


def _faces(cells: Cells, rows: np.ndarray, vertices: int) -> tuple[np.ndarray | None, bool]:
    """The triangles, and whether a colour follows any face."""
    counts = list_lengths(cells, cells.first[rows])
    cells.check_widths(rows, counts + 1, at_least=True)
    corners = parse(cells, ranges(cells.first[rows] + 1, counts)).values
    return triangulate(corners, counts, vertices), bool((cells.widths[rows] > counts + 1).any())


def writer(cloud: Cloud, target: Target) -> Writer:
    layout = reusable(cloud, OffLayout)
    return OffRewriter(cloud, target, layout) if layout else OffConverter(cloud, target)


class OffRewriter(LineRewriter[OffLayout]):
    """The file as it was, with the cloud's values. Plain OFF takes normals, and becomes NOFF."""

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        header, added = self.layout.header, added_fields(first)
        normals = {} if self.layout.names else select(added, NORMALS)
        self.dropped += [name for name in added if name not in normals]
        text = header[0]
        with path.open("wb") as file:
            file.write(text[: header.end(1)] + b"N" * bool(normals) + text[header.end(1) : header.start(2)])
            file.write(b"%d" % len(first) + text[header.end(2) :])
            file.writelines(self.layout.table.rewrite(only(clouds), self.precision, list(normals.values())))


class OffConverter(LineWriter):
    """A new file with normals, colours and faces."""

    holds = ("faces",)

    def save(self, path: Path, first: Cloud, clouds: Iterator[Cloud]) -> None:
        fields = portable(first)
        normals, colours, colour = select(fields, NORMALS), select(fields, COLOURS), EightBitColour(self)
        alpha = bool(colours) and "alpha" in fields and fields["alpha"].dtype == np.uint8
        self.dropped += [name for name in fields if name not in [*normals, *colours, *["alpha"] * alpha]]
        keyword = b"C" * bool(colours) + b"N" * bool(normals) + b"OFF"
        faces = np.empty((0, 3), int) if first.faces is None else first.faces

        def body(cloud: Cloud) -> Iterator[bytes]:
            fields = portable(cloud)
            columns = [*cloud.points.T, *select(fields, NORMALS).values(), *colour.channels(fields)]
            opacity = fields["alpha"] if alpha else np.full(len(cloud), 255)
            return render(columns + [opacity] * bool(colours), _SYNTAX, self.precision)

        with path.open("w+b") as file:
            write_counted(file, lambda count: b"%s\n%d %d 0\n" % (keyword, count, len(faces)), clouds, body)
            file.writelines(render(list(faces.T), _SYNTAX, prefix=b"3 "))
