"""The header of a PLY file."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..arrays import unique_names
from ..base import check_columns
from ..table import newline_of

_CLASSIC = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_CLASSIC |= {"f4": "float", "f8": "double"}
_CODES = {name: code for code, name in _CLASSIC.items()} | {np.dtype(c).name: c for c in (*_CLASSIC, "i8", "u8", "f2")}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_MAX_BYTES = 1 << 22


@dataclass(frozen=True)
class Property:
    name: str
    dtype: np.dtype
    length: np.dtype | None
    """The type of a list's length, or None for a scalar."""
    line: int


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    line: int
    properties: list[Property] = field(default_factory=list)

    @property
    def lists(self) -> list[Property]:
        return [prop for prop in self.properties if prop.length]

    @property
    def scalars(self) -> dict[str, Property]:
        return {prop.name: prop for prop in self.properties if not prop.length}

    @property
    def rows(self) -> str:
        """What its rows are called in a message."""
        return {"vertex": "points", "face": "faces"}.get(self.name, f"rows of {self.name!r}")


@dataclass(frozen=True)
class PlyHeader:
    lines: list[bytes]
    """As they are in the file, each with its line end."""
    order: str
    """The byte order, or "=" for ASCII."""
    elements: list[Element]
    vertex: Element
    commented: bool

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))

    def edited(self, count: int, widened: tuple[str, ...], added: Mapping[str, np.ndarray]) -> bytes:
        """The header with another number of vertices, some of their properties as doubles, and more after them."""
        lines, vertex = list(self.lines), self.vertex
        if count != vertex.count:
            lines[vertex.line] = re.sub(rb"\d+", b"%d" % count, lines[vertex.line])
            width = rb"^(obj_info\s+num_cols\s+)%d\b" % vertex.count  # Where PCL has it if there is no camera.
            lines = [re.sub(width, rb"\g<1>%d" % count, line) for line in lines]
        for name in widened:
            line = vertex.scalars[name].line
            lines[line] = re.sub(rb"(\S+\s+)\S+", rb"\1double", lines[line], count=1)
        last = vertex.properties[-1].line
        lines[last] += declare(added, newline_of(lines[last]))
        return b"".join(lines)


def declare(fields: Mapping[str, np.ndarray], newline: bytes = b"\n") -> bytes:
    """The property lines of (N,) fields."""
    return b"".join(f"property {_CLASSIC[v.dtype.str[1:]]} {name}".encode() + newline for name, v in fields.items())


def read_header(path: Path) -> PlyHeader:
    lines = _header_lines(path)
    order, elements, commented = None, list[Element](), False
    for number, line in enumerate(lines[1:-1], 1):
        check_columns(len(elements[-1].properties) if elements else 0)
        keyword, *words = line.decode(errors="replace").split() or [""]
        try:
            if keyword == "format":
                order = _ORDERS[words[0].lower()]
            elif keyword == "element":
                elements.append(_element(words, number))
            elif keyword == "property":
                elements[-1].properties.append(_property(words, order or "=", elements[-1], number))
            else:
                commented |= bool(keyword)
        except LookupError, ValueError:
            text = line.strip()[:60].decode(errors="replace")
            raise InputError(f"line {number + 1} of the PLY header is not understood: {text!r}") from None
    vertex = next((element for element in elements if element.name.lower() == "vertex"), None)
    if order is None or vertex is None:
        raise InputError(f"the PLY header has no {'format line' if order is None else 'vertex element'}")
    return PlyHeader(lines, order, elements, vertex, commented)


def _header_lines(path: Path) -> list[bytes]:
    with path.open("rb") as file:
        head = file.read(_MAX_BYTES)
    if not re.match(rb"(?i)ply\s", head.removeprefix(BOM_UTF8)):
        raise InputError("not a PLY file, which starts with the line 'ply'")
    # After a header of CR lines, an LF is the first byte of the data.
    ending = rb"\r" if newline_of(head) == b"\r" else rb"\r?\n"
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*(%s|\n|\r(?!\Z))" % ending, head)
    if end is None:
        raise InputError("cut short: the PLY header has no end_header line")
    return head[: end.end()].splitlines(keepends=True)


def _element(words: list[str], line: int) -> Element:
    name, count = words
    if int(count) < 0:
        raise ValueError(count)
    return Element(name, int(count), line)


def _property(words: list[str], order: str, element: Element, line: int) -> Property:
    length = np.dtype(order + _CODES[words[1]]) if words[0] == "list" else None
    kind, *name = words[2:] if length else words
    if not name or (length and length.kind == "f"):
        raise ValueError(words)
    names = unique_names([*(prop.name for prop in element.properties), " ".join(name)])
    return Property(names[-1], np.dtype(order + _CODES[kind]), length, line)
