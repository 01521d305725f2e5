"""Numbers in lines of text, parsed and replaced in whole arrays. Every text format is built on this."""

from .cells import PAD, Cells, Syntax, Widths, newline_of, split
from .numbers import NotANumberError, Numbers, list_lengths, most_decimals, parse
from .render import labels, render, spell
from .rewrite import Table, read_axes, read_column

__all__ = [
    "PAD",
    "Cells",
    "NotANumberError",
    "Numbers",
    "Syntax",
    "Table",
    "Widths",
    "labels",
    "list_lengths",
    "most_decimals",
    "newline_of",
    "parse",
    "read_axes",
    "read_column",
    "render",
    "spell",
    "split",
]
