"""Finding the lines and cells of a text. It stays bytes, so whatever is not a number passes through in any encoding."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...errors import InputError

PAD = 32
"""Spaces in front of the text, so that a window that ends at any cell can reach this far back."""
_SPACE, _QUOTE, _HASH = b' "#'
_BLOCK = 1 << 18
_SHORT = 64


@dataclass(frozen=True)
class Syntax:
    delimiter: bytes | None = None
    """None for any run of white space."""
    decimal: bytes = b"."
    comments: bool = False
    """Whether # starts a comment anywhere in a line."""


@dataclass(frozen=True, eq=False)
class Widths:
    """How the cells of a text are shared among its L lines."""

    first: np.ndarray
    """(L,) each line's first cell."""
    widths: np.ndarray
    """(L,) each line's number of cells."""
    line_number: int
    """The number of the first line in its file."""

    def check_widths(
        self, lines: np.ndarray, expected: int | np.ndarray, at_least: bool = False, why: str = ""
    ) -> None:
        """Refuse lines that have another number of cells."""
        widths, expected = self.widths[lines], np.broadcast_to(expected, lines.shape)
        wrong = np.flatnonzero(widths < expected if at_least else widths != expected)
        if len(wrong):
            row = wrong[0]
            cut = lines[row] == len(self.first) - 1 and widths[row] < expected[row]
            raise InputError(
                f"{'cut short: ' if cut else ''}line {lines[row] + self.line_number:,} has {widths[row]} values "
                f"where {expected[row]} are expected{'' if cut else why}"
            )


@dataclass(frozen=True, eq=False)
class Cells(Widths):
    """A text of L lines and T cells."""

    data: np.ndarray
    """uint8: `PAD` spaces, the text, and one line end."""
    syntax: Syntax
    starts: np.ndarray
    """(T,) where each cell's content starts in `data`, white space and quotes aside."""
    ends: np.ndarray
    lines: np.ndarray
    """(L + 1,) where each line starts in `data`."""

    def text(self, cell: int) -> str:
        """The start of one cell, for a message."""
        return self.data[self.starts[cell] : self.ends[cell]][:40].tobytes().decode(errors="replace")

    def line_of(self, cell: int) -> int:
        """The number in the file of the line that a cell is on."""
        return int(np.searchsorted(self.first, cell, "right")) - 1 + self.line_number

    def strings(self, cells: np.ndarray) -> np.ndarray:
        """(M,) cells as an array of bytes: of one width, or as objects where a few long ones would waste memory."""
        starts, lengths = self.starts[cells], self.ends[cells] - self.starts[cells]
        width = int(lengths.max(initial=1))
        if width > _SHORT and width > 4 * lengths.mean():
            texts = (self.data[start : start + length].tobytes() for start, length in zip(starts, lengths, strict=True))
            return np.fromiter(texts, object, len(cells))
        matrix = np.empty((len(cells), width), np.uint8)
        inside = starts + width <= len(self.data)
        matrix[inside] = sliding_window_view(self.data, width)[starts[inside]]
        matrix[~inside] = self.data.take(starts[~inside, None] + np.arange(width), mode="clip")
        matrix *= np.arange(width) < lengths[:, None]
        return matrix.view(f"S{width}").ravel()

    def lines_of(self, words: list[bytes]) -> dict[bytes, np.ndarray]:
        """For each word of up to 8 bytes, the lines whose first cell it is."""
        lines = np.flatnonzero(self.widths)
        starts, ends = self.starts[self.first[lines]], self.ends[self.first[lines]]
        last_bytes = np.ndarray(len(self.data) - 7, "<u8", self.data, strides=(1,))[ends - 8]
        keys = last_bytes >> (64 - 8 * np.minimum(ends - starts, 8)).astype(np.uint64)
        return {word: lines[keys == int.from_bytes(word, "little")] for word in words}


def newline_of(text: bytes) -> bytes:
    """The first line end in a text."""
    match = re.search(rb"\r{0,8}\n|\r", text)
    return match[0] if match else b"\n"


def split(text: bytes, syntax: Syntax, line_number: int = 1) -> Cells:
    """Split a text whose lines end in LF, CRLF or CR. What follows the last line end is a line too."""
    newline = b"\n" if b"\n" in text else b"\r"
    data = np.frombuffer(b"".join([b" " * PAD, text, newline]), np.uint8)
    index_type = np.int32 if len(data) < 2**31 - PAD else np.int64
    parts, start, count = [], 0, 0
    while start <= len(text):  # In blocks that stay in the cache, each with the byte before it.
        end = text.find(newline, start + _BLOCK) + 1 or len(text) + 1
        block = data[PAD + start - 1 : PAD + end]
        starts, ends, lines, first, widths = _split_block(block, newline, syntax)
        shifts = (PAD + start - 1,) * 3 + (count, 0)
        arrays = (starts, ends, lines[1:], first, widths)
        parts.append([np.add(array, shift, dtype=index_type) for array, shift in zip(arrays, shifts, strict=True)])
        start, count = end, count + len(starts)
    starts, ends, lines, first, widths = map(np.concatenate, zip(*parts, strict=True))
    return Cells(first, widths, line_number, data, syntax, starts, ends, np.insert(lines, 0, PAD))


def _split_block(data: np.ndarray, newline: bytes, syntax: Syntax) -> tuple[np.ndarray, ...]:
    """The arrays of `Cells` for whole lines that follow one byte of white space."""
    breaks = data == ord(newline)
    breaks[0] = False
    lines = np.concatenate([[1], np.flatnonzero(breaks) + 1])
    quotes = not syntax.comments and (data == _QUOTE).any()
    if syntax.delimiter is None:
        filled = data > _SPACE
        edges = np.flatnonzero(filled[1:] != filled[:-1]) + 1
        starts, ends = edges[0::2], edges[1::2]
        if quotes:
            starts, ends = starts[~_quoted(data, lines, starts)], ends[~_quoted(data, lines, ends)]
    else:
        ends = np.flatnonzero(breaks | (data == ord(syntax.delimiter)))
        if quotes:
            ends = ends[breaks[ends] | ~_quoted(data, lines, ends)]
        starts = np.concatenate([[1], ends[:-1] + 1])
    first = _first_cells(starts, lines)
    widths = np.diff(first)
    if syntax.delimiter is not None or quotes:
        _trim(data, starts, ends)
    if syntax.comments and (data == _HASH).any():
        marks = np.flatnonzero(data[starts] == _HASH)
        marked = np.searchsorted(first, marks, "right") - 1
        np.minimum.at(widths, marked, marks - first[marked])
    return starts, ends, lines, first[:-1], widths


def _first_cells(starts: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each line start, the number of cells before it. Most texts have as many cells in each line."""
    width, spare = divmod(len(starts), len(lines) - 1)
    if width and not spare and (starts[::width] >= lines[:-1]).all() and (starts[width - 1 :: width] < lines[1:]).all():
        return np.arange(len(lines)) * width
    return np.searchsorted(starts, lines)


def _quoted(data: np.ndarray, lines: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Which places lie between two quotes of their line. A line with an odd number of quotes has no quoted part."""
    quotes = np.flatnonzero(data == _QUOTE)
    before = np.searchsorted(quotes, lines)
    line = np.searchsorted(lines, places, "right") - 1
    return ((np.searchsorted(quotes, places) - before[line]) % 2 == 1) & (np.diff(before)[line] % 2 == 0)


def _trim(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Shrink the cells past white space, and then past a pair of quotes."""
    for edge, look, step in ((ends, -1, -1), (starts, 0, 1)):
        active = np.flatnonzero(data[edge + look] <= _SPACE)
        for _ in range(_SHORT):
            if not len(active := active[starts[active] < ends[active]]):
                break
            edge[active] += step
            active = active[data[edge[active] + look] <= _SPACE]
        else:  # A search costs more than a few steps, and less than many.
            filled = np.concatenate([[-1], np.flatnonzero(data > _SPACE), [len(data)]])
            nearest = filled[np.searchsorted(filled, edge[active]) + look] - look
            edge[active] = nearest.clip(starts[active], ends[active])
    opened = np.flatnonzero(data[starts] == _QUOTE)
    quoted = opened[(ends[opened] - starts[opened] > 1) & (data[ends[opened] - 1] == _QUOTE)]
    starts[quoted] += 1
    ends[quoted] -= 1
