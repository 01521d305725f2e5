"""The fast twin of `split` and `parse`, for a large text of nothing but numbers and white space."""

import numpy as np

from ...jit import njit
from ..precision import MAX_DIGITS
from .cells import Syntax, Widths, split
from .numbers import NotANumberError, parse

_SPACE, _MINUS, _POINT, _ZERO, _NINE = b" -.09"
_POWERS = 10.0 ** np.arange(MAX_DIGITS + 1)
_ODD_SHARE = 50
"""One cell in this many may be other than a plain decimal, as those of a header are."""


def all_numbers(text: bytes) -> tuple[Widths, np.ndarray] | None:
    """The lines, and (T,) float64 for their cells. None if some cell is no number, or many are not plain decimals."""
    data, newline = np.frombuffer(text, np.uint8), ord("\n" if b"\n" in text else "\r")
    cells, lines = _count(data, newline)
    values, first = np.empty(cells), np.zeros(lines + 1, np.int64)
    odd = np.empty((cells // _ODD_SHARE, 3), np.int64)
    found = _fill(data, newline, values, first, odd)
    if found < 0:
        return None
    others = split(b"\n".join(text[start:end] for _, start, end in odd[:found].tolist()), Syntax())
    try:
        values[odd[:found, 0]] = parse(others, np.arange(found)).values
    except NotANumberError:
        return None
    return Widths(first=first[:-1], widths=np.diff(first), line_number=1), values


@njit(nogil=True)
def _count(data: np.ndarray, newline: int) -> tuple[int, int]:
    cells, lines = 0, 1
    for i in range(len(data)):
        lines += data[i] == newline
    for i in range(len(data) - 1):
        cells += (data[i] <= _SPACE) & (data[i + 1] > _SPACE)
    return cells + (len(data) > 0 and data[0] > _SPACE), lines


@njit(nogil=True)
def _fill(data: np.ndarray, newline: int, values: np.ndarray, first: np.ndarray, odd: np.ndarray) -> int:
    """Gives how many rows of `odd` got the number, start and end of a cell that it left, or -1 if they ran out."""
    one, size = np.uint64(1), np.uint64(len(data))  # Unsigned indices spare a test for negative ones.
    i, cell, line, found = np.uint64(0), 0, 0, 0
    while i < size:
        if data[i] <= _SPACE:
            if data[i] == newline:
                line += 1
                first[line] = cell
            i += one
            continue
        start, negative = i, data[i] == _MINUS
        i += np.uint64(negative)
        mantissa, digits, decimals = 0, 0, 0
        while i < size and _ZERO <= data[i] <= _NINE:
            mantissa, digits, i = mantissa * 10 + data[i] - _ZERO, digits + 1, i + one
        if i < size and data[i] == _POINT:
            i += one
            while i < size and _ZERO <= data[i] <= _NINE:
                mantissa, decimals, i = mantissa * 10 + data[i] - _ZERO, decimals + 1, i + one
        if 0 < digits + decimals <= MAX_DIGITS and (i == size or data[i] <= _SPACE):
            value = mantissa / _POWERS[decimals]
            values[cell] = -value if negative else value
        elif found == len(odd):
            return -1
        else:
            while i < size and data[i] > _SPACE:
                i += one
            odd[found, 0], odd[found, 1], odd[found, 2] = cell, start, i
            found += 1
        cell += 1
    first[line + 1] = cell
    return found
