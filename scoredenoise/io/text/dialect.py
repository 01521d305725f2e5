"""Working out a text file's delimiter, decimal mark and first row from its first lines."""

import re
from codecs import BOM_UTF8
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ..base import MAX_COLUMNS, check_columns
from ..options import ReadOptions
from ..table import Syntax, split
from ..table.numbers import LONGEST_NUMBER, MISSING

DELIMITERS = {"semicolon": b";", "tab": b"\t", "comma": b",", "pipe": b"|", "space": None}
DECIMALS = {"point": b".", "comma": b","}
SHEET_ERRORS = [b"#N/A", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NUM!", b"#NAME?"]
"""Cells that start like a comment and are none."""
_TOTALS = (
    "total,totals,subtotal,grand total,sum,average,summe,gesamt,gesamtergebnis,ergebnis,mittelwert,"
    "somme,total général,moyenne,suma,total general,promedio,totale,totaal,итого,合计,总计,合計"
)
TOTALS = frozenset(
    (spelt + colon).encode()
    for word in _TOTALS.split(",")
    for spelt in (word, word.capitalize(), word.title(), word.upper())
    for colon in ("", ":")
)
"""First cells that mark a spreadsheet's row of sums, which is no point."""
_NUMBER = rb"(?i)[+-]?((\d+(%s\d*)?|%s\d+)(e[+-]?\d+)?|nan|inf|infinity)"
_NUMBERS = {mark: re.compile(_NUMBER % ((re.escape(mark),) * 2)) for mark in DECIMALS.values()}
_RASTER = re.compile(rb"(?i)\s*(n(cols|rows)[ \t]+\d+\s+n(rows|cols)\s|north:[^\n]*\n\s*south:|DSAA\s)")
"""How the grids of ESRI, GRASS and Surfer start."""
_JUDGED_LINES = 40
_SAMPLE_ROWS = 300


@dataclass(frozen=True)
class Dialect:
    syntax: Syntax
    preamble: list[bytes]
    """The lines in front of the first row, each with its line end. A byte order mark is an item of its own."""
    sample: list[list[bytes]]
    """The cells of the first rows."""

    @property
    def width(self) -> int:
        return len(self.sample[0])


def is_number(cell: bytes, syntax: Syntax) -> bool:
    return len(cell) <= LONGEST_NUMBER and _NUMBERS[syntax.decimal].fullmatch(cell) is not None


def is_comment(line: bytes) -> bool:
    return line.lstrip().startswith((b"#", b"//", b"%")) and not line.lstrip().startswith(tuple(SHEET_ERRORS))


def cells_of(lines: list[bytes], syntax: Syntax) -> list[list[bytes]]:
    """The cells of a few lines, up to one more than a row may have."""
    cells = split(b"\n".join(line.rstrip(b"\r\n") for line in lines) + b"\n", syntax)
    data, spans = cells.data.tobytes(), np.column_stack([cells.starts, cells.ends])
    return [
        [data[start:end] for start, end in spans[first : first + min(width, MAX_COLUMNS + 1)].tolist()]
        for first, width in zip(cells.first[:-1], cells.widths, strict=False)
    ]


def sniff(head: bytes, options: ReadOptions) -> Dialect:
    """The dialect under which the first lines hold the most numbers in rows of equal length."""
    if b"\0" in head:
        raise InputError("not a text file: it holds binary data, or is UTF-16 without a byte order mark")
    if _RASTER.match(head.removeprefix(BOM_UTF8)):
        raise InputError("it is a raster of heights, not a list of points; gdal_translate -of XYZ makes one of it")
    mark = [BOM_UTF8] * head.startswith(BOM_UTF8)
    lines = re.findall(rb"[^\r\n]*(?:\r{0,8}\n|\r)|[^\r\n]+", head.removeprefix(BOM_UTF8))
    filled = [index for index, line in enumerate(lines) if line.strip() and not is_comment(line)]
    judged = [lines[index] for index in filled[:: len(filled) // _JUDGED_LINES + 1] + filled[-1:]]
    syntax = max(_candidates(options), key=lambda syntax: _rank(judged, syntax))
    width = _usual_width(cells_of(judged, syntax), syntax)
    if width is None:
        if empty := _without_rows(mark + lines, options):
            return empty
        example = judged[-1].strip()[:60].decode(errors="replace") if judged else ""
        raise InputError(
            f"found no rows of three or more numbers (a line reads {example!r}); numbers must be plain, "
            "and --delimiter and --decimal say how they are written"
        )
    check_columns(width)
    rows = cells_of([lines[index] for index in filled[: _SAMPLE_ROWS + 200]], syntax)
    start = _first_row(rows, width, syntax)
    sample = [row for row in rows[start:] if len(row) == width and any(row) and row[0] not in TOTALS][:_SAMPLE_ROWS]
    if not sample:
        raise InputError(f"found no rows of {width} values in its first {len(rows)} lines")
    return Dialect(syntax, mark + lines[: filled[start]], sample)


def _without_rows(lines: list[bytes], options: ReadOptions) -> Dialect | None:
    """The dialect of a cloud of no points: a count of 0, or a header alone. Its sample is a row of zeros."""
    last = b"".join(lines).removeprefix(BOM_UTF8).strip().lower().splitlines()[-1:]
    for syntax in _candidates(options) if last else ():
        cells = cells_of([last[0].lstrip(b"#/ ")], syntax)[0]
        if {b"x", b"y", b"z"} <= set(cells) or (cells == [b"0"] and syntax.delimiter is None):
            check_columns(len(cells))
            return Dialect(syntax, lines, [[b"0"] * max(len(cells), 3)])
    return None


def _candidates(options: ReadOptions) -> list[Syntax]:
    choices = []
    for name, given, known in (("delimiter", options.delimiter, DELIMITERS), ("decimal", options.decimal, DECIMALS)):
        if given is not None and given not in known:
            raise InputError(f"--{name} is one of {', '.join(known)}, not {given!r}")
        choices.append([value for key, value in known.items() if given in (None, key)])
    return [Syntax(delimiter, decimal or b".") for delimiter in choices[0] for decimal in choices[1]]


def _count_numbers(row: list[bytes], syntax: Syntax) -> int:
    return sum(is_number(cell, syntax) for cell in row)


def _usual_width(rows: list[list[bytes]], syntax: Syntax) -> int | None:
    widths = Counter(len(row) for row in rows if _count_numbers(row, syntax) >= 3 and row[0] not in TOTALS)
    return widths.most_common(1)[0][0] if widths else None


def _rank(lines: list[bytes], syntax: Syntax) -> tuple[int, int]:
    """Many rows that read well, and then few cells in them that are words."""
    rows = cells_of(lines, syntax)
    width = _usual_width(rows, syntax)
    good = [row for row in rows if len(row) == width and _count_numbers(row, syntax) >= 3]
    return len(good), -sum(bool(cell) and not is_number(cell, syntax) for row in good for cell in row)


def _first_row(rows: list[list[bytes]], width: int, syntax: Syntax) -> int:
    """The first line that is mostly numbers. A damaged row counts, so that it is reported and not taken for a title."""
    usual = max(_count_numbers(row, syntax) for row in rows[-5:])
    for index, row in enumerate(rows):
        numbers = _count_numbers(row, syntax)
        words = sum(cell.lower() not in MISSING for cell in row) - numbers
        if _is_index_header(row, rows[index + 1 : index + 2]):
            continue
        if (numbers >= 2 and not words) or (len(row) == width and numbers >= max(2, usual - 1)):
            return index
    return len(rows)


def _is_index_header(row: list[bytes], following: list[list[bytes]]) -> bool:
    """pandas heads unnamed columns with 0,1,2, which is no point among rows of decimals."""
    named = row[1:] if row[:1] == [b""] else row
    counting = len(named) >= 3 and named == [b"%d" % index for index in range(len(named))]
    return counting and any(all(b"." in cell for cell in other[-len(named) :][:3]) for other in following)
