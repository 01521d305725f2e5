"""Telling the rows of a text file from its comments, blank lines, totals and counts."""

from dataclasses import dataclass

import numpy as np

from ..base import check_count
from ..table import Cells, list_lengths
from .dialect import SHEET_ERRORS, TOTALS

_DOS_END = 0x1A
_TOTALS = np.array(sorted(TOTALS))


@dataclass(frozen=True, eq=False)
class Lines:
    rows: np.ndarray
    counts: np.ndarray
    """Lines that say how many rows follow, as in a PTS file of several scans."""


def classify(cells: Cells, width: int | None, counted: bool) -> Lines:
    """Sort the lines, and refuse a row that does not have `width` cells."""
    lines = np.flatnonzero(cells.widths)
    starts = cells.starts[cells.first[lines]]
    lead = cells.data[starts]
    comment = (lead == ord("#")) | (lead == ord("%"))
    if comment.any():
        comment &= ~np.isin(lines, np.concatenate(list(cells.lines_of(SHEET_ERRORS).values())))
    comment |= (lead == ord("/")) & (cells.data.take(starts + 1, mode="clip") == ord("/"))
    labelled = np.flatnonzero(lead > ord("9"))
    labelled = labelled[cells.ends[cells.first[lines[labelled]]] - starts[labelled] <= _TOTALS.itemsize]
    labels = cells.strings(cells.first[lines[labelled]])
    comment[labelled] |= _TOTALS.take(_TOTALS.searchsorted(labels), mode="clip") == labels  # np.isin would sort them
    filled = cells.widths[lines]
    if cells.syntax.delimiter:
        filled = np.add.reduceat(cells.ends > cells.starts, cells.first, dtype=np.int64)[lines]
    is_count = (filled == 1) & ~comment & counted
    rows = lines[(filled > 0) & ~comment & ~is_count & (lead != _DOS_END)]
    if width:
        cells.check_widths(rows, width, why="; rows of unequal length are not read")
    return Lines(rows, lines[is_count])


class CountLines:
    """The rows that each count line promises, and the rows found after it."""

    def __init__(self, promised: int | None) -> None:
        self.promised, self.found = [promised], [0]

    def add(self, cells: Cells, lines: Lines) -> None:
        runs = np.diff([0, *np.searchsorted(lines.rows, lines.counts), len(lines.rows)]).tolist()
        self.found[-1] += runs[0]
        self.found += runs[1:]
        self.promised += list_lengths(cells, cells.first[lines.counts]).tolist()

    def check(self) -> None:
        for promised, found in zip(self.promised, self.found, strict=True):
            if promised is not None:
                check_count(promised, found)
